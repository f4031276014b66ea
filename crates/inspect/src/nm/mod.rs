//! `nm`: a file's symbols, each with a letter for its kind.

mod sources;

use std::cmp::Ordering;
use std::ffi::OsString;
use std::process::ExitCode;

use barelink_diag::{Result, Severity, say};
use barelink_image::elf::{Place, abi};
use barelink_image::{Elf, Symbol, sorting};

use crate::gnu::options::CommandLine;
use crate::gnu::{Input, Inputs, Printer, view};
use sources::Sources;

const HELP: &str = "\
Usage: nm [OPTIONS] [FILE...]
Lists the symbols of objects, programs and archives.

  -a, --debug-syms            also list the symbols of files and sections
      --special-syms          also list mapping symbols and assembler labels
  -g, --extern-only           only global symbols
  -u, --undefined-only        only undefined symbols
  -U, --defined-only          only defined symbols
  -W, --no-weak               no weak symbols
  -n, -v, --numeric-sort      sort by address
      --size-sort             sort by size, and leave out symbols without one
  -p, --no-sort               keep the order of the file
  -r, --reverse-sort          sort the other way
  -S, --print-size            print sizes too
  -l, --line-numbers          print the source file and line
  -A, -o, --print-file-name   start each line with the file's name
  -C, --demangle[=STYLE]      decode C++ and Rust names
      --no-demangle           leave names as they are (the default)
  -t, --radix=RADIX           d, o or x (the default)
  -f, --format=FORMAT         bsd (the default), posix, sysv or just-symbols
  -B, --format-bsd            the same as --format=bsd
  -P, --portability           the same as --format=posix
  -j, --just-symbols          the same as --format=just-symbols
      --quiet                 say nothing about files without symbols
      --target=FORMAT         the format of the files
  -h, -H, --help              print this text
  -V, --version               print the version
";

#[derive(Clone, Copy, Default, PartialEq)]
enum Style {
    #[default]
    Bsd,
    Posix,
    SystemV,
    JustSymbols,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Order {
    #[default]
    Name,
    Address,
    Size,
    File,
}

#[derive(Default)]
struct Nm {
    style: Style,
    order: Order,
    radix: u32,
    /// Whether to list only defined symbols, or only undefined ones.
    defined: Option<bool>,
    debugging: bool,
    special: bool,
    only_global: bool,
    no_weak: bool,
    reverse: bool,
    sizes: bool,
    lines: bool,
    file_names: bool,
    demangle: bool,
    quiet: bool,
    has_several_files: bool,
}

/// A symbol to print.
#[derive(Clone, Copy)]
struct Row<'e> {
    /// What it is sorted by, before its name.
    key: u64,
    name: &'e [u8],
    size: u64,
    symbol: &'e Symbol<'e>,
}

pub fn run(args: &[OsString]) -> Result<ExitCode> {
    let Some(line) = CommandLine::parse("nm", HELP, args)? else { return Ok(ExitCode::SUCCESS) };
    let mut nm =
        Nm { radix: 16, demangle: line.demangles(), has_several_files: line.operands.len() > 1, ..Nm::default() };
    for option in &line.options {
        match (option.name, option.bytes().first().map(u8::to_ascii_lowercase)) {
            ("debug-syms", _) => nm.debugging = true,
            ("special-syms", _) => nm.special = true,
            ("extern-only", _) => nm.only_global = true,
            ("undefined-only", _) => nm.defined = Some(false),
            ("defined-only", _) => nm.defined = Some(true),
            ("no-weak", _) => nm.no_weak = true,
            ("numeric-sort", _) => nm.order = Order::Address,
            ("size-sort", _) => nm.order = Order::Size,
            ("no-sort", _) => nm.order = Order::File,
            ("reverse-sort", _) => nm.reverse = true,
            ("print-size", _) => nm.sizes = true,
            ("line-numbers", _) => nm.lines = true,
            ("print-file-name", _) => nm.file_names = true,
            ("quiet", _) => nm.quiet = true,
            ("radix", Some(b'o')) => nm.radix = 8,
            ("radix", Some(b'd')) => nm.radix = 10,
            ("radix", Some(b'x')) => nm.radix = 16,
            ("radix", _) => return Err(option.invalid("d, o or x")),
            ("format-bsd", _) | ("format", Some(b'b')) => nm.style = Style::Bsd,
            ("portability", _) | ("format", Some(b'p')) => nm.style = Style::Posix,
            ("just-symbols", _) | ("format", Some(b'j')) => nm.style = Style::JustSymbols,
            ("format", Some(b's')) => nm.style = Style::SystemV,
            ("format", _) => return Err(option.invalid("bsd, posix, sysv or just-symbols")),
            _ => {}
        }
    }
    let mut inputs = Inputs::new(line.last("target"))?;
    inputs.foreign_member = Severity::Warning;
    if nm.has_several_files && nm.style == Style::Bsd {
        inputs.announce_archive = |out, path| out.bytes("\n").bytes(path).bytes(":").end_line();
    }
    inputs.print_each(&line.operands, |out, input| nm.print(out, input));
    inputs.finish()
}

impl Nm {
    fn print(&self, out: &mut Printer, input: &Input) -> Result<()> {
        let elf = input.elf;
        let symbols = elf.symbols()?.get(1..).unwrap_or_default();
        let full_name = match input.member {
            Some(member) => [input.path_bytes(), b"[", member.name(), b"]"].concat(),
            None => input.path_bytes().to_vec(),
        };
        self.print_heading(out, input, &full_name);
        if symbols.is_empty() && !self.quiet {
            out.flush();
            say([b"nm: ", input.name(), b": no symbols\n"].concat());
        }
        let prefix = match self.style {
            _ if !self.file_names => Vec::new(),
            Style::JustSymbols => Vec::new(),
            Style::Posix => [&full_name[..], b": "].concat(),
            _ if input.member.is_some() => [input.path_bytes(), b":", input.name(), b":"].concat(),
            _ => [input.name(), b":"].concat(),
        };
        let sources = self.lines.then(|| Sources::new(elf, symbols));
        for row in self.rows(elf, symbols) {
            out.bytes(&prefix);
            self.print_row(out, input, &row);
            if let Some(source) = sources.as_ref().and_then(|sources| sources.find(row.symbol)) {
                out.bytes("\t").bytes(source.path).bytes(":").decimal(source.line.into(), 0);
            }
            out.end_line();
        }
        Ok(())
    }

    fn print_heading(&self, out: &mut Printer, input: &Input, full_name: &[u8]) {
        let is_named = !self.file_names && (self.has_several_files || input.member.is_some());
        match self.style {
            Style::Bsd if is_named => out.bytes("\n").bytes(input.name()).bytes(":").end_line(),
            Style::Posix if is_named => out.bytes(full_name).bytes(":").end_line(),
            Style::SystemV => {
                let title = if self.defined == Some(false) { "Undefined symbols" } else { "Symbols" };
                put!(out, "\n\n{title} from ");
                let gap = " ".repeat(input.address_width() - 8);
                out.bytes(full_name);
                putln!(out, ":\n\nName{:18}Value   {gap}Class        Type         Size     {gap}Line  Section\n", "");
            }
            _ => {}
        }
    }

    fn is_listed(&self, elf: &Elf, symbol: &Symbol) -> bool {
        self.defined.is_none_or(|wanted| symbol.is_defined() == wanted)
            && (self.debugging || !view::is_debugging_symbol(symbol))
            && (self.special || !view::is_special_symbol(elf, view::symbol_name(elf, symbol)))
            && !(self.only_global && symbol.is_local())
            && !(self.no_weak && symbol.is_weak())
            && !(self.order == Order::Size && matches!(symbol.place, Place::Undefined | Place::Absolute))
    }

    fn rows<'e>(&self, elf: &'e Elf, symbols: &'e [Symbol]) -> Vec<Row<'e>> {
        let row = |symbol: &'e Symbol<'e>| {
            let name = view::symbol_name(elf, symbol);
            let key = match self.order {
                Order::Address | Order::Size if symbol.is_defined() => view::symbol_value(elf, symbol),
                _ => 0,
            };
            Row { key, name, size: symbol.size, symbol }
        };
        let mut rows: Vec<Row> = symbols.iter().filter(|symbol| self.is_listed(elf, symbol)).map(row).collect();
        if self.order == Order::Size {
            rows.retain(|row| row.size > 0);
            rows.sort_by_key(|row| row.key);
            rows.iter_mut().for_each(|row| row.key = row.size);
        }
        let defined_last = |one: &Row, other: &Row| match self.order {
            Order::Address => one.symbol.is_defined().cmp(&other.symbol.is_defined()),
            _ => Ordering::Equal,
        };
        let compare = |one: &Row, other: &Row| {
            one.key.cmp(&other.key).then_with(|| defined_last(one, other)).then_with(|| one.name.cmp(other.name))
        };
        match (self.order, self.reverse) {
            (Order::File, _) => {}
            (Order::Name, false) => sorting::by_text(&mut rows, |row| row.name),
            (_, false) => rows.sort_by(compare),
            (_, true) => rows.sort_by(|one, other| compare(other, one)),
        }
        rows
    }

    fn print_row(&self, out: &mut Printer, input: &Input, row: &Row) {
        let (elf, symbol) = (input.elf, row.symbol);
        let width = if self.style == Style::Posix { 0 } else { input.address_width() };
        let number = |out: &mut Printer, value: u64, is_shown: bool| match self.radix {
            _ if !is_shown => drop(out.spaces(width)),
            8 => put!(out, "{value:0width$o}"),
            10 => put!(out, "{:0width$}", value as i64),
            _ => drop(out.hex(value, width)),
        };
        let name = if self.demangle { view::demangled(row.name) } else { row.name.into() };
        let (letter, value) = (letter(elf, symbol), view::symbol_value(elf, symbol));
        let has_size = symbol.is_defined() && row.size > 0;
        match self.style {
            Style::Bsd => {
                number(
                    out,
                    if self.order == Order::Size && !self.sizes { row.size } else { value },
                    symbol.is_defined(),
                );
                if self.sizes && has_size {
                    number(out.bytes(" "), row.size, true);
                }
                out.bytes([b' ', letter, b' ']).bytes(name);
            }
            Style::Posix if !symbol.is_defined() => drop(out.bytes(name).bytes([b' ', letter]).spaces(9)),
            Style::Posix => {
                number(out.bytes(name).bytes([b' ', letter, b' ']), value, true);
                number(out.bytes(" "), row.size, has_size);
            }
            Style::SystemV => {
                let is_section = symbol.kind == abi::STT_SECTION;
                number(out.padded(name, 20).bytes("|"), value, symbol.is_defined());
                let kind = if is_section { "".into() } else { crate::readelf::symbol_kind(symbol.kind) };
                put!(out, "|   {}  |{kind:>18}|", char::from(letter));
                number(out, row.size, row.size > 0);
                out.bytes("|     |").bytes(if is_section { b"" } else { view::place_name(elf, symbol.place) });
            }
            Style::JustSymbols => drop(out.bytes(name)),
        }
    }
}

fn letter(elf: &Elf, symbol: &Symbol) -> u8 {
    let is_object = matches!(symbol.kind, abi::STT_OBJECT | abi::STT_COMMON);
    let letter = match symbol.place {
        Place::Common => return b'C',
        Place::Undefined if !symbol.is_weak() => return b'U',
        Place::Undefined => return if is_object { b'v' } else { b'w' },
        _ if symbol.kind == abi::STT_GNU_IFUNC => return b'i',
        _ if symbol.is_weak() => return if is_object { b'V' } else { b'W' },
        _ if symbol.binding == abi::STB_GNU_UNIQUE => return b'u',
        Place::Absolute => b'a',
        Place::Section(index) => match &elf.sections[index as usize] {
            section if section.is_code() => b't',
            section if section.is_loaded() && section.is_writable() => b'd',
            section if section.is_loaded() => b'r',
            section if !section.has_contents() => b'b',
            section if view::is_debugging(section) => b'N',
            section if !section.is_writable() => b'n',
            _ => b'?',
        },
    };
    if symbol.is_local() { letter } else { letter.to_ascii_uppercase() }
}
