//! `objdump -d`: what holds for a whole file's disassembly, and the sections that it covers.

use barelink_diag::Result;
use barelink_image::elf::abi;
use barelink_image::{SourceLines, Symbol};
use barelink_isa::{Disassembler, InstructionSet};

use super::Objdump;
use super::labels::Labels;
use super::source::Annotator;
use super::walk::{Decoder, Walk};
use crate::gnu::inputs::parse_machine;
use crate::gnu::names::RelocationNames;
use crate::gnu::options::usage;
use crate::gnu::view;

pub struct Settings<'e> {
    pub labels: Labels<'e>,
    pub symbols: &'e [Symbol<'e>],
    pub has_labels: bool,
    /// Present if relocations are to be shown.
    pub relocation_names: Option<RelocationNames>,
    /// For code that no mapping symbol describes.
    pub default_set: InstructionSet,
    pub forces_thumb: bool,
    global_pointer: Option<u64>,
    /// BE-32 code, whose instructions are stored big-endian like its data.
    pub swaps_code: bool,
    pub decodes_data: bool,
    pub shows_bytes: bool,
    pub shows_zeros: bool,
    pub is_wide: bool,
}

impl Settings<'_> {
    pub fn is_arm(&self) -> bool {
        self.default_set == InstructionSet::Arm
    }

    pub fn disassembler(&self, set: InstructionSet) -> Disassembler {
        let mut disassembler = Disassembler::new(set);
        disassembler.global_pointer = self.global_pointer;
        disassembler
    }
}

impl<'e> Objdump<'e, '_> {
    pub(super) fn print_disassembly(&mut self, with_relocations: bool) -> Result<()> {
        let (elf, line) = (self.elf, self.line);
        let settings = self.settings(with_relocations)?;
        let lines = SourceLines::new(elf);
        let (text, numbers) = (line.has("source"), line.has("line-numbers"));
        let mut annotator = (text || numbers).then(|| Annotator::new(elf, &lines, text, numbers));
        let mut decoder = Decoder::new(&settings);
        let tables = view::relocation_tables(elf);
        let takes_any_section = line.has("disassemble-all") || line.has("section");
        // Borrowed again, for no longer than `lines` lives.
        let mut file = Objdump { out: self.out, addresses: self.addresses.clone(), ..*self };
        for (_, section) in file.chosen_sections().into_iter().filter(|(_, it)| it.is_code() || takes_any_section) {
            Walk::new(&mut file, &settings, annotator.as_mut(), &mut decoder, section, tables[section.index])?
                .print()?;
        }
        Ok(())
    }

    fn settings(&self, with_relocations: bool) -> Result<Settings<'e>> {
        let (elf, line, header) = (self.elf, self.line, &self.elf.header);
        let named = line.last("architecture");
        let is_named_64 = self.input.format.is_some() && named.is_some_and(|name| name.text() != "riscv:rv32");
        let default_set = match named.map_or(Ok(header.machine), parse_machine)? {
            abi::EM_ARM => InstructionSet::Arm,
            abi::EM_RISCV if header.encoding.is_64 || is_named_64 => InstructionSet::RiscV64,
            abi::EM_RISCV => InstructionSet::RiscV32,
            _ => return Err(usage(format!("`{}` is not marked as ARM or RISC-V code", elf.name)).help("add `-m ARCH`")),
        };
        let mut forces_thumb = false;
        for option in line.all("disassembler-options") {
            for word in option.text().split(',') {
                match word {
                    "force-thumb" => forces_thumb = default_set == InstructionSet::Arm,
                    "no-force-thumb" => forces_thumb = false,
                    _ => return Err(option.invalid("force-thumb or no-force-thumb")),
                }
            }
        }
        let symbols = elf.symbols()?;
        let global_pointer = symbols.iter().rfind(|symbol| symbol.name == b"__global_pointer$" && symbol.is_defined());
        let labels = Labels::new(elf, symbols);
        let raw_choice = line.options.iter().rfind(|option| option.name.ends_with("show-raw-insn"));
        Ok(Settings {
            has_labels: !labels.is_empty(),
            labels,
            symbols,
            relocation_names: with_relocations.then(|| RelocationNames::for_objdump(header.machine)),
            default_set,
            forces_thumb,
            global_pointer: global_pointer.map(|symbol| symbol.value),
            swaps_code: header.has_big_endian_code(),
            decodes_data: line.has("disassemble-all"),
            shows_bytes: raw_choice.is_none_or(|option| option.name == "show-raw-insn"),
            shows_zeros: line.has("disassemble-zeroes"),
            is_wide: line.has("wide"),
        })
    }
}
