//! `objdump`: headers, symbols, relocations, contents and disassembly.

mod disassembly;
mod headers;
mod labels;
mod source;
mod tables;
mod walk;

use std::ffi::OsString;
use std::ops::Range;
use std::process::ExitCode;

use barelink_diag::catalog::image::IMAGE_REQUEST;
use barelink_diag::{Diagnostic, Result};
use barelink_image::{Elf, Section};

use crate::gnu::options::{CommandLine, usage};
use crate::gnu::{Input, Inputs, Printer, view};

const HELP: &str = "\
Usage: objdump OPTIONS [FILE...]
Prints the parts of objects, programs and archives.

  -a, --archive-headers              the header of each archive member
  -f, --file-headers                 the architecture and the entry point
  -p, --private-headers              the program headers and the ELF flags
  -h, --section-headers, --headers   the sections
  -t, --syms                         the symbols
  -r, --reloc                        the relocations; with -d, beside their instructions
  -x, --all-headers                  all of the above
  -s, --full-contents                the bytes of the sections
  -d, --disassemble[=SYMBOL]         the instructions of the code sections, or of one function
  -D, --disassemble-all              the same for all sections
  -S, --source                       instructions with their source lines
  -l, --line-numbers                 with -d, add file names and line numbers

  -j, --section=NAME                 only this section
      --start-address=ADDRESS        with -d or -s, start here
      --stop-address=ADDRESS         with -d or -s, stop here
  -C, --demangle[=STYLE]             decode C++ and Rust names
  -w, --wide                         keep each entry on one line
  -z, --disassemble-zeroes           do not skip runs of zeros
      --show-raw-insn                print each instruction's bytes (the default)
      --no-show-raw-insn
  -b, --target=FORMAT                read the files as binary, ihex or srec
  -m, --architecture=ARCH            arm, riscv:rv32 or riscv:rv64, for such files
      --adjust-vma=N                 add N to the addresses of such files
  -M, --disassembler-options=LIST    force-thumb or no-force-thumb
  -H, --help                         print this text
  -v, -V, --version                  print the version
";

const ACTIONS: &str = "archive-headers file-headers private-headers section-headers syms reloc all-headers \
    full-contents disassemble disassemble-all source";

/// Prints one file.
struct Objdump<'o, 'a> {
    out: &'o mut Printer,
    line: &'o CommandLine,
    input: &'o Input<'o, 'a>,
    elf: &'o Elf<'a>,
    addresses: Range<u64>,
    demangles: bool,
}

pub fn run(args: &[OsString]) -> Result<ExitCode> {
    let Some(line) = CommandLine::parse("objdump", HELP, args)? else { return Ok(ExitCode::SUCCESS) };
    if !ACTIONS.split(' ').any(|action| line.has(action)) {
        return Err(usage("objdump needs an option that says what to print").help("try `objdump -h -d FILE`"));
    }
    let addresses = line.number("start-address")?.unwrap_or(0)..line.number("stop-address")?.unwrap_or(u64::MAX);
    let shift = line.number("adjust-vma")?;
    let mut inputs = Inputs::new(line.last("target"))?;
    inputs.announce_archive = |out, path| out.bytes("In archive ").name(path).bytes(":").end_line();
    let mut has_found_section = !line.has("section");
    inputs.print_each(&line.operands, |out, input| {
        let moved = shift.map(|shift| moved(input, shift)).transpose()?;
        let (elf, demangles) = (moved.as_ref().unwrap_or(input.elf), line.demangles());
        let mut file = Objdump { out, line: &line, input, elf, addresses: addresses.clone(), demangles };
        has_found_section |= !file.chosen_sections().is_empty();
        file.print()
    });
    let code = inputs.finish()?;
    if !has_found_section && code == ExitCode::SUCCESS {
        return Err(Diagnostic::error(&IMAGE_REQUEST, "no input has a section that `-j` names"));
    }
    Ok(code)
}

fn moved<'a>(input: &Input<'_, 'a>, shift: u64) -> Result<Elf<'a>> {
    if input.format.is_none() {
        return Err(usage("objdump supports `--adjust-vma` only for binary, ihex and srec files"));
    }
    let mut sections = input.elf.sections.clone();
    for section in &mut sections {
        (section.run_address, section.load_address) = (section.run_address + shift, section.load_address + shift);
    }
    Ok(Elf::from_sections(&input.elf.name, input.elf.header.clone(), sections))
}

impl<'o, 'a> Objdump<'o, 'a> {
    fn print(&mut self) -> Result<()> {
        let line = self.line;
        let wants = |part| line.has(part) || line.has("all-headers");
        let disassembles = ["disassemble", "disassemble-all", "source"].iter().any(|action| line.has(action));
        self.out.bytes("\n").name(self.input.name());
        putln!(self.out, ":     file format {}", self.input.target().name());
        if wants("archive-headers") {
            self.print_member_header();
        }
        if wants("file-headers") {
            self.print_file_header()?;
        }
        if wants("private-headers") {
            self.print_private_headers();
        }
        self.out.end_line();
        if wants("section-headers") {
            self.print_section_headers();
        }
        if wants("syms") {
            self.print_symbols()?;
        }
        if wants("reloc") && !disassembles {
            self.print_relocations()?;
        }
        if line.has("full-contents") {
            self.print_contents();
        }
        if disassembles { self.print_disassembly(wants("reloc")) } else { Ok(()) }
    }

    fn is_chosen(&self, name: &[u8]) -> bool {
        !self.line.has("section") || self.line.all("section").any(|option| option.bytes() == name)
    }

    /// The sections that `-j` selects, each with its number in the list of all.
    fn chosen_sections(&self) -> Vec<(usize, &'o Section<'a>)> {
        view::sections(self.elf).enumerate().filter(|(_, section)| self.is_chosen(section.name)).collect()
    }

    /// The offsets in `length` bytes of a section that `--start-address` and `--stop-address` leave.
    fn chosen_part(&self, section: &Section, length: usize) -> Range<usize> {
        let offset = |address: u64| address.saturating_sub(section.run_address.0).min(length as u64) as usize;
        offset(self.addresses.start)..offset(self.addresses.end)
    }

    fn print_symbol_name(&mut self, name: &[u8]) {
        self.out.name(&if self.demangles { view::demangled(name) } else { name.into() });
    }
}
