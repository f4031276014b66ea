//! `readelf`: an ELF file's headers and tables, as they are stored.

mod attributes;
mod header;
mod layout;
mod tables;

use std::ffi::OsString;
use std::process::ExitCode;

use barelink_diag::Result;
use barelink_image::Elf;

use crate::gnu::options::{CommandLine, usage};
use crate::gnu::{Inputs, Printer, Target};
pub(crate) use tables::symbol_kind;

const HELP: &str = "\
Usage: readelf OPTIONS FILE...
Prints the headers and tables of ELF files and archives.

  -h, --file-header                   the file header
  -S, --section-headers, --sections   the section headers
  -l, --program-headers, --segments   the program headers
  -e, --headers                       all three
  -s, --syms, --symbols               the symbol tables
  -r, --relocs                        the relocations
  -A, --arch-specific                 the build attributes
  -x, --hex-dump=SECTION              a section's bytes, by name or number
  -p, --string-dump=SECTION           a section's strings, by name or number
  -C, --demangle[=STYLE]              decode C++ and Rust names
  -W, --wide                          let lines grow past 80 columns
  -T, --silent-truncation             shorten names without adding [...]
  -H, --help                          print this text
  -v, --version                       print the version
";

/// Prints one file.
struct Readelf<'r, 'a> {
    out: &'r mut Printer,
    elf: &'r Elf<'a>,
    is_wide: bool,
    marks_truncation: bool,
    demangles: bool,
}

pub fn run(args: &[OsString]) -> Result<ExitCode> {
    let Some(line) = CommandLine::parse("readelf", HELP, args)? else { return Ok(ExitCode::SUCCESS) };
    let is_modifier = |name| matches!(name, "wide" | "silent-truncation" | "demangle");
    if line.operands.is_empty() || line.options.iter().all(|option| is_modifier(option.name)) {
        return Err(usage("readelf needs a file, and an option that says what to print").help("try `readelf -e FILE`"));
    }
    let wants = |part| line.has(part) || line.has("headers");
    let mut inputs = Inputs::new(None)?;
    inputs.target = Some(Target::Elf(Default::default(), Default::default()));
    inputs.print_each(&line.operands, |out, input| {
        if input.member.is_some() || line.operands.len() > 1 {
            out.bytes("\nFile: ").bytes(input.path_bytes());
            if let Some(member) = input.member {
                let [open, close] = if member.is_thin() { ["[", "]"] } else { ["(", ")"] };
                out.bytes(open).bytes(member.name()).bytes(close);
            }
            out.end_line();
        }
        let (is_wide, marks_truncation) = (line.has("wide"), !line.has("silent-truncation"));
        let mut file = Readelf { out, elf: input.elf, is_wide, marks_truncation, demangles: line.demangles() };
        let has_header = wants("file-header");
        if has_header {
            file.print_header();
        }
        if wants("section-headers") {
            file.print_sections(has_header);
        }
        if wants("program-headers") {
            file.print_segments(has_header);
        }
        if line.has("relocs") {
            file.print_relocations()?;
        }
        if line.has("syms") {
            file.print_symbols()?;
        }
        file.print_dumps(&line);
        if line.has("arch-specific") { file.print_attributes() } else { Ok(()) }
    });
    inputs.finish()
}

impl Readelf<'_, '_> {
    fn is_64(&self) -> bool {
        self.elf.header.encoding.is_64
    }

    /// Prints a name, shortened to `width` unless the output is wide. Returns the columns used.
    fn print_name(&mut self, name: &[u8], width: usize) -> usize {
        let start = self.out.buffer.len();
        match name.len() {
            length if self.is_wide || length <= width => self.out.name(name),
            _ if self.marks_truncation => self.out.name(&name[..width - 5]).bytes("[...]"),
            _ => self.out.name(&name[..width]),
        };
        self.out.buffer.len() - start
    }

    /// Prints `text` in a column that it may overflow only in wide output.
    fn print_column(&mut self, text: &str, width: usize) {
        self.out.padded(if self.is_wide { text } else { &text[..text.len().min(width)] }, width);
    }
}

/// As much of a section's name as GNU prints outside the section table.
fn clipped(name: &[u8]) -> &[u8] {
    &name[..name.len().min(256)]
}

/// "is 1 thing" or "are 2 things".
fn count_of(count: usize, thing: &str) -> String {
    if count == 1 { format!("is 1 {thing}") } else { format!("are {count} {thing}s") }
}
