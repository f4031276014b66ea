//! `objdump -S` and `-l`: the source lines that come before an instruction.

use barelink_image::dwarf::AddressSpace;
use barelink_image::{Elf, InputFile, SourceLine, SourceLines};
use foldhash::HashMap;

use crate::gnu::Printer;

/// The lines shown before one that the listing jumps ahead to.
const CONTEXT: u32 = 5;

pub struct Annotator<'e> {
    lines: &'e SourceLines<'e>,
    space: AddressSpace,
    shows_text: bool,
    shows_numbers: bool,
    previous: Option<SourceLine<'e>>,
    /// A file that cannot be read has no lines.
    files: HashMap<&'e str, SourceFile>,
}

#[derive(Default)]
struct SourceFile {
    text: Option<InputFile>,
    line_starts: Vec<usize>,
    last_shown: u32,
    furthest_shown: u32,
}

impl<'e> Annotator<'e> {
    pub fn new(elf: &Elf, lines: &'e SourceLines<'e>, shows_text: bool, shows_numbers: bool) -> Self {
        let space = AddressSpace::new(elf);
        Self { lines, space, shows_text, shows_numbers, previous: None, files: HashMap::default() }
    }

    /// `function` is the name of the function that starts here, if one does.
    pub fn print(&mut self, out: &mut Printer, section: usize, address: u64, function: Option<&[u8]>) {
        if let Some(name) = function.filter(|_| self.shows_numbers) {
            out.name(name).bytes("():").end_line();
        }
        let Some(source) = self.lines.find(self.space.address(section, address)) else { return };
        if self.previous.replace(source) == Some(source) {
            return;
        }
        if self.shows_numbers {
            out.name(source.path.as_bytes()).bytes(":").decimal(source.line.into(), 0).end_line();
        }
        if self.shows_text {
            self.files.entry(source.path).or_insert_with(|| SourceFile::read(source.path)).show(out, source.line);
        }
    }
}

impl SourceFile {
    fn read(path: &str) -> Self {
        // The path comes from the firmware, and a pipe or device might never end.
        let text = std::path::Path::new(path).is_file().then(|| InputFile::open(path.as_ref()).ok()).flatten();
        let bytes = text.as_deref().unwrap_or_default();
        let after_breaks = memchr::memchr_iter(b'\n', bytes).map(|at| at + 1);
        let line_starts = std::iter::once(0).chain(after_breaks).filter(|&start| start < bytes.len()).collect();
        Self { text, line_starts, ..Self::default() }
    }

    fn show(&mut self, out: &mut Printer, line: u32) {
        if std::mem::replace(&mut self.last_shown, line) == line {
            return;
        }
        let first = line.saturating_sub(CONTEXT).max(self.furthest_shown.saturating_add(1)).min(line);
        for &start in self.line_starts.iter().take(line as usize).skip(first as usize - 1) {
            let rest = &self.text.as_deref().unwrap_or_default()[start..];
            out.bytes(&rest[..memchr::memchr2(b'\r', b'\n', rest).unwrap_or(rest.len())]).end_line();
        }
        self.furthest_shown = self.furthest_shown.max(line);
    }
}
