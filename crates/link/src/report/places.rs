//! Says where an offset in an input section is, in the user's terms: a source line, a function, a script rule.

use std::ops::Range;
use std::path::Path;

use barelink_diag::{Diagnostic, Excerpt, demangle};
use barelink_image::dwarf::{AddressSpace, Declarations};
use barelink_image::elf::abi;
use barelink_image::{Elf, InputFile, SourceLines};
use barelink_script::Span;
use barelink_script::matcher::Matcher;

use crate::bytes::{Map, keep};
use crate::ids::{FileId, SectionId};
use crate::input::{Object, RawSymbol};
use crate::load::Loaded;
use crate::script::Rule;
use crate::symbols::Definition;

/// A longer line is generated text, which would only bury the message.
const MAX_QUOTED_LINE: usize = 400;

/// Whether the symbol is one that a programmer named.
pub fn is_named(file: &Object, symbol: &RawSymbol) -> bool {
    !matches!(symbol.kind, abi::STT_SECTION | abi::STT_FILE)
        && !matches!(file.symbol_name(symbol), [] | [b'$', ..] | [b'.', b'L', ..])
}

/// `uart::send` for `uart::send(char const*)`.
pub fn without_parameters(name: &str) -> &str {
    name.split('(').next().unwrap_or(name)
}

fn symbols_in(file: &Object, id: SectionId) -> impl Iterator<Item = RawSymbol> {
    let own = file.symbols().map(|entry| entry.1);
    own.filter(move |symbol| Definition::of(file, symbol).section() == Some(id) && is_named(file, symbol))
}

/// The function or variable that holds `offset`.
fn holder(file: &Object, id: SectionId, offset: u64) -> Option<RawSymbol> {
    // A label in assembly has no size.
    let holds =
        |symbol: &RawSymbol| symbol.value <= offset && (symbol.size == 0 || offset - symbol.value < symbol.size);
    symbols_in(file, id).filter(holds).max_by_key(|symbol| (symbol.size > 0, symbol.value, !symbol.is_weak()))
}

/// The function or variable that has the section to itself.
pub fn sole_symbol(loaded: &Loaded, id: SectionId) -> Option<String> {
    let file = loaded.inputs.file_of(id);
    let first =
        symbols_in(file, id).next().filter(|first| symbols_in(file, id).all(|other| other.value == first.value))?;
    Some(demangle(file.symbol_name(&holder(file, id, first.value)?)).into_owned())
}

/// The first of the `wanted` rules that matches a section.
pub fn matching_rule(loaded: &Loaded, id: SectionId, wanted: impl Fn(&Rule) -> bool) -> Option<Span> {
    let rules: Vec<_> = loaded.script.rules.iter().filter(|rule| wanted(rule)).map(|rule| rule.syntax).collect();
    let (matcher, section) = (Matcher::new(rules.clone()), &loaded.inputs.sections[id]);
    let file = matcher.for_file(loaded.inputs.file_of(id).name.for_patterns());
    Some(rules[file.find(section.name, section.flags.0.into(), |_| true).first?.rule as usize].span)
}

pub struct Place {
    /// A path and a line.
    pub source: Option<(String, u32)>,
    pub symbol: Option<String>,
    /// `file.o:(.text+0x10)`.
    pub in_object: String,
}

struct DebugData {
    elf: &'static Elf<'static>,
    space: AddressSpace,
    lines: SourceLines<'static>,
    declarations: Option<Declarations>,
}

/// Reads each object's debug data once, when a place in it is first asked for.
pub struct Places<'p> {
    loaded: &'p Loaded,
    files: Map<FileId, Option<DebugData>>,
}

impl<'p> Places<'p> {
    pub fn new(loaded: &'p Loaded) -> Self {
        Self { loaded, files: Map::default() }
    }

    /// The statement at `offset`, or in data the variable.
    pub fn of_use(&mut self, id: SectionId, offset: u64) -> Place {
        self.find(id, offset, !self.loaded.inputs.sections[id].is_code())
    }

    pub fn of_definition(&mut self, file: FileId, definition: Definition) -> Place {
        match definition.section() {
            Some(id) => Place { symbol: None, ..self.find(id, definition.value, true) },
            None => Place { source: None, symbol: None, in_object: self.loaded.inputs.files[file].name.to_string() },
        }
    }

    fn find(&mut self, id: SectionId, offset: u64, prefers_declaration: bool) -> Place {
        let (inputs, file) = (&self.loaded.inputs, self.loaded.inputs.file_of(id));
        let holder = holder(file, id, offset);
        let debug = self.files.entry(inputs.sections[id].file).or_insert_with(|| {
            let elf = keep(Elf::parse(file.name.to_string(), file.data).ok()?);
            Some(DebugData { elf, space: AddressSpace::new(elf), lines: SourceLines::new(elf), declarations: None })
        });
        let source = debug.as_mut().filter(|_| inputs.sections[id].is_allocated()).and_then(|debug| {
            let index = (0..debug.elf.sections.len()).find(|&index| file.section(index as u32) == Some(id))?;
            let declared = holder.filter(|_| prefers_declaration).and_then(|holder| {
                let all = debug.declarations.get_or_insert_with(|| Declarations::read(debug.elf));
                all.at(debug.space.address(index, holder.value)).map(|found| found.source).find(|found| found.line > 0)
            });
            let found = declared.or_else(|| debug.lines.find(debug.space.address(index, offset)))?;
            Some((found.path.to_owned(), found.line))
        });
        let symbol = holder.map(|holder| demangle(file.symbol_name(&holder)).into_owned());
        Place { source, symbol, in_object: inputs.describe(id, offset) }
    }
}

impl Place {
    /// Adds the place to `diagnostic`, quoting its line if the source is at hand. `what` is such as "used".
    pub fn show(&self, diagnostic: Diagnostic, what: &str, name: &str) -> Diagnostic {
        let within = self.symbol.as_ref().map_or(String::new(), |symbol| format!("`{symbol}`, "));
        let Some((path, line)) = &self.source else {
            return diagnostic.note(format!("{what} in {within}{}", self.in_object));
        };
        let here = std::env::current_dir().unwrap_or_default();
        let shown = Path::new(path).strip_prefix(here).unwrap_or(path.as_ref()).display().to_string();
        let diagnostic = diagnostic.note(format!("{what} at {shown}:{line}, in {within}{}", self.in_object));
        let file = Path::new(path).is_file().then(|| InputFile::open(path.as_ref()).ok()).flatten();
        let quote =
            |file: InputFile| Some(Excerpt::new(shown, &file, mark(&file, *line, name)?, format!("{what} here")));
        file.and_then(quote).into_iter().fold(diagnostic, Diagnostic::at)
    }
}

/// The bytes of a line that spell `name`, or else all of its text.
fn mark(file: &[u8], line: u32, name: &str) -> Option<Range<usize>> {
    let start = std::iter::once(0).chain(memchr::memchr_iter(b'\n', file).map(|at| at + 1)).nth(line as usize - 1)?;
    let text = file[start..].split(|&byte| byte == b'\n').next()?.trim_ascii_end();
    let word = without_parameters(name).rsplit("::").next().unwrap_or_default().as_bytes();
    let is_letter = |at: usize| text.get(at).is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let stands_alone = |&at: &usize| !word.is_empty() && !is_letter(at.wrapping_sub(1)) && !is_letter(at + word.len());
    let span = memchr::memmem::find_iter(text, word).find(stands_alone).map(|at| at..at + word.len());
    let span = span.unwrap_or(text.len() - text.trim_ascii_start().len()..text.len());
    (1..=MAX_QUOTED_LINE).contains(&text.len()).then_some(start + span.start..start + span.end)
}

#[cfg(test)]
mod tests {
    #[test]
    fn marks_the_whole_word_or_the_whole_line() {
        let file = b"one\r\n  resend(); send();\r\n\n";
        assert_eq!(super::mark(file, 2, "uart::send(int)"), Some(17..21));
        assert_eq!(super::mark(file, 2, "other"), Some(7..24));
        assert_eq!([super::mark(file, 3, "x"), super::mark(file, 9, "x")], [None, None]);
    }
}
