//! `objdump -t`, `-r` and `-s`.

use barelink_diag::Result;
use barelink_image::elf::{Place, Relocation, abi};
use barelink_image::{Section, Symbol, hex};

use super::Objdump;
use crate::gnu::names::RelocationNames;
use crate::gnu::view;

impl Objdump<'_, '_> {
    pub(super) fn print_symbols(&mut self) -> Result<()> {
        let (elf, width) = (self.elf, self.input.address_width());
        let symbols = elf.symbols()?.get(1..).unwrap_or_default();
        putln!(self.out, "SYMBOL TABLE:{}", if symbols.is_empty() { "\nno symbols" } else { "" });
        let chooses = self.line.has("section");
        for symbol in symbols {
            let (name, place) = (view::symbol_name(elf, symbol), view::place_name(elf, symbol.place));
            if view::is_special_symbol(elf, name) || chooses && !self.is_chosen(place) {
                continue;
            }
            let out = self.out.hex(view::symbol_value(elf, symbol), width).bytes(flag_letters(symbol)).bytes(place);
            // A common symbol's value is its alignment.
            out.bytes("\t").hex(if symbol.place == Place::Common { symbol.value } else { symbol.size }, width);
            match symbol.other {
                known @ 0..=3 => out.bytes([" ", " .internal ", " .hidden ", " .protected "][usize::from(known)]),
                other => out.bytes(" 0x").hex(other.into(), 2).bytes(" "),
            };
            self.print_symbol_name(name);
            self.out.end_line();
        }
        putln!(self.out, "\n");
        Ok(())
    }

    pub(super) fn print_relocations(&mut self) -> Result<()> {
        let (elf, width) = (self.elf, self.input.address_width());
        let (tables, names) = (view::relocation_tables(elf), RelocationNames::for_objdump(elf.header.machine));
        for (_, section) in self.chosen_sections() {
            let Some(table) = tables[section.index] else { continue };
            self.out.bytes("RELOCATION RECORDS FOR [").name(section.name).bytes("]:");
            if table.size == 0 {
                putln!(self.out, " (none)\n");
                continue;
            }
            putln!(self.out, "\n{:width$} TYPE              VALUE", "OFFSET");
            for relocation in elf.relocations(table) {
                let offset = self.offset_in(section, &relocation);
                let [prefix, name] = names.get(relocation.kind).unwrap_or(["", "*unknown*"]);
                self.out.hex(offset, width).bytes(" ").bytes(prefix).padded(name, 16 - prefix.len()).bytes("  ");
                self.print_relocation_target(table, &relocation, width)?;
                self.out.end_line();
            }
            putln!(self.out, "\n");
        }
        Ok(())
    }

    /// A linked file's relocations hold addresses.
    pub(super) fn offset_in(&self, section: &Section, relocation: &Relocation) -> u64 {
        relocation.offset.wrapping_sub(if self.elf.header.kind == abi::ET_REL { 0 } else { section.run_address.0 })
    }

    /// The symbol and the addend, which has at least `width` digits.
    pub(super) fn print_relocation_target(
        &mut self,
        table: &Section,
        relocation: &Relocation,
        width: usize,
    ) -> Result<()> {
        let symbol = view::relocation_symbol(self.elf, self.elf.symbols()?, table, relocation)?;
        self.print_symbol_name(if relocation.symbol == 0 { b"*ABS*" } else { view::symbol_name(self.elf, symbol) });
        if let Some(addend) = relocation.addend.filter(|&addend| addend != 0) {
            self.out.bytes(if addend < 0 { "-0x" } else { "+0x" }).hex(addend.unsigned_abs(), width);
        }
        Ok(())
    }

    pub(super) fn print_contents(&mut self) {
        for (_, section) in self.chosen_sections() {
            let part = self.chosen_part(section, section.data.len());
            if part.is_empty() {
                continue;
            }
            self.out.bytes("Contents of section ").name(section.name).bytes(":").end_line();
            let start = section.run_address + part.start as u64;
            let width = hex::length((start + (part.len() as u64 - 1)).0).max(4);
            for (index, row) in section.data[part].chunks(16).enumerate() {
                let out = self.out.bytes(" ").hex((start + 16 * index as u64).0, width).bytes(" ");
                out.hex_groups(row).bytes("  ").printable(row).spaces(16 - row.len()).end_line();
            }
        }
    }
}

/// The seven columns of flags, with a space on each side.
fn flag_letters(symbol: &Symbol) -> [u8; 9] {
    let mut letters = [b' '; 9];
    match symbol.binding {
        abi::STB_LOCAL => letters[1] = b'l',
        abi::STB_GLOBAL if !matches!(symbol.place, Place::Undefined | Place::Common) => letters[1] = b'g',
        abi::STB_GNU_UNIQUE => letters[1] = b'u',
        abi::STB_WEAK => letters[2] = b'w',
        _ => {}
    }
    match symbol.kind {
        abi::STT_GNU_IFUNC => letters[5] = b'i',
        abi::STT_SECTION => letters[6] = b'd',
        abi::STT_FILE => [letters[6], letters[7]] = *b"df",
        abi::STT_FUNC => letters[7] = b'F',
        abi::STT_OBJECT | abi::STT_COMMON => letters[7] = b'O',
        _ => {}
    }
    letters
}
