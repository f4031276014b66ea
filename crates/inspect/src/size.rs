//! `size`: the sizes of a file's code, data and zeroed memory.

use std::ffi::OsString;
use std::process::ExitCode;

use barelink_diag::Result;
use barelink_image::elf::Place;

use crate::gnu::options::CommandLine;
use crate::gnu::{Input, Inputs, Printer, view};

const HELP: &str = "\
Usage: size [OPTIONS] [FILE...]
Prints the sizes of the sections of objects, programs and archives.

  -B, --format-berkeley  text, data and bss; read-only data counts as text (the default)
  -G, --format-gnu       text, data and bss; read-only data counts as data
  -A, --format-sysv      each section
      --format=STYLE     berkeley, gnu or sysv
  -o, --octal            octal numbers
  -d, --decimal          decimal numbers (the default)
  -x, --hex              hexadecimal numbers
      --radix=N          8, 10 or 16
  -t, --totals           add the totals of all files
      --common           count common symbols as bss
      --target=FORMAT    read the files as binary, ihex or srec
  -h, -H, --help         print this text
  -v, -V, --version      print the version
";

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Berkeley,
    Gnu,
    SystemV,
}

struct Size {
    style: Style,
    radix: u32,
    counts_common: bool,
    /// Text, data and bss so far; `None` until the heading is printed.
    totals: Option<[u64; 3]>,
}

pub fn run(args: &[OsString]) -> Result<ExitCode> {
    let Some(line) = CommandLine::parse("size", HELP, args)? else { return Ok(ExitCode::SUCCESS) };
    let mut size = Size { style: Style::Berkeley, radix: 10, counts_common: line.has("common"), totals: None };
    for option in &line.options {
        match (option.name, option.text()) {
            ("octal", _) | ("radix", "8") => size.radix = 8,
            ("decimal", _) | ("radix", "10") => size.radix = 10,
            ("hex", _) | ("radix", "16") => size.radix = 16,
            ("radix", _) => return Err(option.invalid("8, 10 or 16")),
            (name, value) if name.starts_with("format") => {
                size.style = match name.strip_prefix("format-").unwrap_or(value).as_bytes() {
                    [b'b' | b'B', ..] => Style::Berkeley,
                    [b'g' | b'G', ..] => Style::Gnu,
                    [b's' | b'S', ..] => Style::SystemV,
                    _ => return Err(option.invalid("berkeley, gnu or sysv")),
                }
            }
            _ => {}
        }
    }
    let mut inputs = Inputs::new(line.last("target"))?;
    inputs.print_each(&line.operands, |out, input| size.print(out, input));
    if line.has("totals") && size.style != Style::SystemV {
        size.print_sums(&mut inputs.out, size.totals.unwrap_or_default());
        putln!(inputs.out, "(TOTALS)");
    }
    inputs.finish()
}

impl Size {
    fn number(&self, value: u64) -> String {
        match self.radix {
            8 => format!("0{value:o}"),
            16 => format!("{value:#x}"),
            _ => value.to_string(),
        }
    }

    fn print(&mut self, out: &mut Printer, input: &Input) -> Result<()> {
        let symbols = if self.counts_common { input.elf.symbols()? } else { &[] };
        let common = sum(symbols.iter().filter(|symbol| symbol.place == Place::Common).map(|symbol| symbol.size));
        if self.style == Style::SystemV {
            self.print_sections(out, input, common);
            return Ok(());
        }
        let mut sums = [0, 0, common];
        for section in view::sections(input.elf).filter(|section| section.is_allocated()) {
            let is_text = section.is_code() || self.style == Style::Berkeley && !section.is_writable();
            let column = if is_text { 0 } else { 2 - usize::from(section.has_contents()) };
            sums[column] = sums[column].wrapping_add(section.size);
        }
        match self.style {
            _ if self.totals.is_some() => {}
            Style::Gnu => putln!(out, "      text       data        bss      total filename"),
            _ if self.radix == 8 => putln!(out, "   text\t   data\t    bss\t    oct\t    hex\tfilename"),
            _ => putln!(out, "   text\t   data\t    bss\t    dec\t    hex\tfilename"),
        }
        for (total, part) in self.totals.get_or_insert_default().iter_mut().zip(sums) {
            *total = total.wrapping_add(part);
        }
        self.print_sums(out, sums);
        out.bytes(input.name());
        print_archive(out, input);
        out.end_line();
        Ok(())
    }

    fn print_sums(&self, out: &mut Printer, sums: [u64; 3]) {
        let ([text, data, bss], total) = (sums.map(|part| self.number(part)), sum(sums));
        match (self.style, self.radix) {
            (Style::Gnu, _) => put!(out, "{text:>10} {data:>10} {bss:>10} {:>10} ", self.number(total)),
            (_, 8) => put!(out, "{text:>7}\t{data:>7}\t{bss:>7}\t{total:7o}\t{total:7x}\t"),
            _ => put!(out, "{text:>7}\t{data:>7}\t{bss:>7}\t{total:7}\t{total:7x}\t"),
        }
    }

    fn print_sections(&self, out: &mut Printer, input: &Input, common: u64) {
        // GNU leaves out a section that has no flags at all.
        let listed = view::sections(input.elf).filter(|it| it.has_contents() || it.is_allocated() || !it.is_writable());
        let mut rows: Vec<_> = listed.map(|section| (section.name, section.size, section.run_address.0)).collect();
        if self.counts_common {
            rows.push((b"*COM*", common, 0));
        }
        let total = self.number(sum(rows.iter().map(|row| row.1)));
        let name_width = rows.iter().map(|row| row.0.len()).max().unwrap_or(0);
        let size_width = total.len().max("size".len());
        let address_width = self.number(rows.iter().map(|row| row.2).max().unwrap_or(0)).len().max("addr".len());
        out.bytes(input.name()).bytes("  ");
        print_archive(out, input);
        putln!(out, ":\n{:name_width$}   {:>size_width$}   {:>address_width$}", "section", "size", "addr");
        for (name, size, address) in rows {
            out.padded(name, name_width);
            putln!(out, "   {:>size_width$}   {:>address_width$}", self.number(size), self.number(address));
        }
        putln!(out, "{:name_width$}   {total:>size_width$}\n\n", "Total");
    }
}

fn print_archive(out: &mut Printer, input: &Input) {
    if input.member.is_some() {
        out.bytes(" (ex ").bytes(input.path_bytes()).bytes(")");
    }
}

fn sum(sizes: impl IntoIterator<Item = u64>) -> u64 {
    sizes.into_iter().fold(0, u64::wrapping_add)
}
