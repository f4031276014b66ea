//! `readelf -s`, `-r`, `-x` and `-p`: symbols, relocations and the contents of sections.

use std::borrow::Cow;

use barelink_diag::catalog::image::IMAGE_REQUEST;
use barelink_diag::{Diagnostic, Result};
use barelink_image::elf::{Place, Relocation, abi};
use barelink_image::{Section, Symbol};

use super::layout::c_hex;
use super::{Readelf, clipped};
use crate::gnu::names::RelocationNames;
use crate::gnu::options::{CommandLine, Given};
use crate::gnu::view;

pub fn symbol_kind(kind: abi::SymbolType) -> Cow<'static, str> {
    match kind.0 {
        known @ 0..=6 => ["NOTYPE", "OBJECT", "FUNC", "SECTION", "FILE", "COMMON", "TLS"][usize::from(known)].into(),
        10 => "IFUNC".into(),
        other => reserved(other),
    }
}

fn reserved(number: u8) -> Cow<'static, str> {
    let range = match number {
        10..=12 => "OS specific",
        13.. => "processor specific",
        _ => "unknown",
    };
    format!("<{range}>: {number}").into()
}

fn entries(count: usize) -> String {
    format!("contains {count} {}:", if count == 1 { "entry" } else { "entries" })
}

impl Readelf<'_, '_> {
    fn print_symbol_name(&mut self, symbol: &Symbol, width: usize) {
        let name = view::symbol_name(self.elf, symbol);
        self.print_name(&if self.demangles { view::demangled(name) } else { name.into() }, width);
    }

    pub(super) fn print_symbols(&mut self) -> Result<()> {
        let elf = self.elf;
        if elf.sections.is_empty() {
            putln!(self.out, "\nDynamic symbol information is not available for displaying symbols.");
        }
        for table in elf.sections.iter().filter(|section| matches!(section.kind, abi::SHT_SYMTAB | abi::SHT_DYNSYM)) {
            let symbols = elf.read_symbols(table)?;
            self.out.bytes("\nSymbol table '").name(table.name);
            let gap = if self.is_64() { 10 } else { 2 };
            putln!(self.out, "' {}", entries(symbols.len()));
            putln!(self.out, "   Num:    Value{:gap$}Size Type    Bind   Vis      Ndx Name", "");
            for (index, symbol) in symbols.iter().enumerate() {
                self.print_symbol(index, symbol);
            }
        }
        Ok(())
    }

    fn print_symbol(&mut self, index: usize, symbol: &Symbol) {
        let (header, out) = (&self.elf.header, &mut *self.out);
        out.decimal(index as u64, 6).bytes(": ").hex(symbol.value, 2 * header.encoding.word_size()).bytes(" ");
        if symbol.size <= 99_999 {
            out.decimal(symbol.size, 5)
        } else {
            out.bytes("0x").hex(symbol.size, 0)
        };
        let binding = match symbol.binding {
            abi::STB_LOCAL => "LOCAL".into(),
            abi::STB_GLOBAL => "GLOBAL".into(),
            abi::STB_WEAK => "WEAK".into(),
            abi::STB_GNU_UNIQUE if header.os_abi == abi::ELFOSABI_GNU => "UNIQUE".into(),
            other => reserved(other.0),
        };
        out.bytes(" ").padded(&*symbol_kind(symbol.kind), 7).bytes(" ").padded(&*binding, 6);
        out.bytes([" DEFAULT", " INTERNAL", " HIDDEN ", " PROTECTED"][usize::from(symbol.other & 3)]);
        match symbol.other & !3 {
            0 => {}
            0x80 if header.machine == abi::EM_RISCV => put!(out, " [VARIANT_CC] "),
            other => put!(out, " [<other>: {other:x}] "),
        }
        match symbol.place {
            Place::Undefined => out.bytes("  UND "),
            Place::Absolute => out.bytes("  ABS "),
            Place::Common => out.bytes("  COM "),
            Place::Section(index) => out.bytes(" ").decimal(index.into(), 4).bytes(" "),
        };
        self.print_symbol_name(symbol, 21);
        self.out.end_line();
    }

    pub(super) fn print_relocations(&mut self) -> Result<()> {
        let elf = self.elf;
        let mut tables = elf.sections.iter().filter(|section| section.is_relocations() && section.size > 0).peekable();
        if tables.peek().is_none() {
            putln!(self.out, "\nThere are no relocations in this file.");
        }
        let names = RelocationNames::new(elf.header.machine);
        for table in tables {
            let symbols: Cow<[Symbol]> = match elf.sections.get(table.link as usize) {
                Some(dynamic) if dynamic.kind == abi::SHT_DYNSYM => elf.read_symbols(dynamic)?.into(),
                _ => elf.symbols()?.into(),
            };
            let heading = match (self.is_64(), self.is_wide) {
                (false, false) => " Offset     Info    Type            Sym.Value  Sym. Name",
                (false, true) => " Offset     Info    Type                Sym. Value  Symbol's Name",
                (true, false) => "  Offset          Info           Type           Sym. Value    Sym. Name",
                (true, true) => {
                    "    Offset             Info             Type               Symbol's Value  Symbol's Name"
                }
            };
            let relocations = elf.relocations(table);
            self.out.bytes("\nRelocation section '").name(clipped(table.name));
            putln!(self.out, "' at offset {} {}", c_hex(table.offset), entries(relocations.len()));
            putln!(self.out, "{heading}{}", if table.kind == abi::SHT_RELA { " + Addend" } else { "" });
            for relocation in relocations {
                let symbol = match relocation.symbol {
                    0 => None,
                    _ => Some(view::relocation_symbol(elf, &symbols, table, &relocation)?),
                };
                self.print_relocation(&relocation, symbol, &names);
            }
        }
        Ok(())
    }

    fn print_relocation(&mut self, relocation: &Relocation, symbol: Option<&Symbol>, names: &RelocationNames) {
        let (width, kind_bits) = match (self.is_64(), self.is_wide) {
            (false, _) => (8, 8),
            (true, false) => (12, 32),
            (true, true) => (16, 32),
        };
        let info = u64::from(relocation.symbol) << kind_bits | u64::from(relocation.kind);
        self.out.hex(relocation.offset, width).bytes("  ").hex(info, width).bytes(" ");
        match names.get(relocation.kind) {
            Some([prefix, name]) => {
                self.out.bytes(prefix);
                self.print_column(name, if self.is_wide { 22 } else { 17 } - prefix.len());
            }
            None => put!(self.out, "unrecognized: {:<7x}", relocation.kind),
        }
        let (value_width, gap) = if self.is_64() { (16, 1) } else { (8, 3) };
        if let Some(symbol) = symbol {
            self.out.bytes(" ").hex(symbol.value, value_width).spaces(gap);
            match view::symbol_name(self.elf, symbol) {
                [] => drop(self.out.bytes("<null>")),
                _ => self.print_symbol_name(symbol, 22),
            }
        }
        if let Some(addend) = relocation.addend {
            match symbol {
                Some(_) => self.out.bytes(if addend < 0 { " - " } else { " + " }),
                None => self.out.spaces(value_width + 4).bytes(if addend < 0 { "-" } else { "" }),
            };
            self.out.hex(addend.unsigned_abs(), 0);
        }
        self.out.end_line();
    }

    pub(super) fn print_dumps(&mut self, line: &CommandLine) {
        let elf = self.elf;
        let names = |option: &Given, section: &Section| match option.number(option.bytes()) {
            Ok(index) => index == section.index as u64,
            Err(_) => option.bytes() == section.name,
        };
        for option in line.all("hex-dump").chain(line.all("string-dump")) {
            if !elf.sections.iter().any(|section| names(option, section)) {
                Diagnostic::warning(&IMAGE_REQUEST, format!("`{}` has no section `{}`", elf.name, option.text()))
                    .emit();
            }
        }
        for section in &elf.sections {
            let [hex, strings] = ["hex-dump", "string-dump"].map(|dump| line.all(dump).any(|it| names(it, section)));
            if (hex || strings) && section.data.is_empty() {
                self.out.bytes("Section '").name(section.name).bytes("' has no data to dump.").end_line();
                continue;
            }
            if hex {
                self.print_hex_dump(section);
            }
            if strings {
                self.print_string_dump(section);
            }
        }
    }

    fn has_relocations(&self, section: &Section) -> bool {
        self.elf.sections.iter().any(|table| table.is_relocations() && table.info as usize == section.index)
    }

    fn print_hex_dump(&mut self, section: &Section) {
        self.out.bytes("\nHex dump of section '").name(section.name).bytes("':").end_line();
        if self.has_relocations(section) {
            putln!(
                self.out,
                " NOTE: This section has relocations against it, but these have NOT been applied to this dump."
            );
        }
        for (index, row) in section.data.chunks(16).enumerate() {
            self.out.bytes("  0x").hex((section.run_address + 16 * index as u64).0, 8).bytes(" ");
            self.out.hex_groups(row).bytes(" ").printable(row).end_line();
        }
        self.out.end_line();
    }

    fn print_string_dump(&mut self, section: &Section) {
        self.out.bytes("\nString dump of section '").name(section.name).bytes("':").end_line();
        if self.has_relocations(section) {
            putln!(
                self.out,
                "  Note: This section has relocations against it, but these have NOT been applied to this dump."
            );
        }
        let (data, mut at, mut continues, mut has_any) = (section.data, 0, false, false);
        while let Some(skipped) = data[at..].iter().position(|byte| matches!(byte, b' '..=b'~')) {
            at += skipped;
            let length = memchr::memchr2(0, b'\n', &data[at..]).unwrap_or(data.len() - at);
            if continues {
                put!(self.out, "{:12}", "")
            } else {
                put!(self.out, "  [{at:6x}]  ")
            }
            let ends_line = data.get(at + length) == Some(&b'\n');
            self.out.name(&data[at..at + length]).bytes(if ends_line { "\\n" } else { "" }).end_line();
            at = data.len().min(at + length + 1);
            (continues, has_any) = (ends_line && data.get(at).is_some_and(|&next| next != 0), true);
        }
        putln!(self.out, "{}", if has_any { "" } else { "  No strings found in this section." });
    }
}
