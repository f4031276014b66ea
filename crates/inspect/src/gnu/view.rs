//! An ELF file as `size`, `nm`, `objdump` and `objcopy` see it: without the tables that only describe the file, and
//! with symbols for sections under those sections' names.

use std::borrow::Cow;

use barelink_diag::Result;
use barelink_image::elf::{Place, Relocation, abi};
use barelink_image::{Elf, Section, Symbol};
use barelink_isa::attributes::{Attributes, Vendor};

/// The segment types from 0 to 7.
pub const SEGMENT_KINDS: [&str; 8] = ["NULL", "LOAD", "DYNAMIC", "INTERP", "NOTE", "SHLIB", "PHDR", "TLS"];

/// The sections that the tools list, in file order except that `.dynsym` never follows its names.
pub fn sections<'e, 'a>(elf: &'e Elf<'a>) -> impl Iterator<Item = &'e Section<'a>> {
    let symbol_names = elf.section_of_kind(abi::SHT_SYMTAB).map(|table| table.link as usize);
    let section_names = match elf.header.names_section {
        escape if escape == abi::SHN_XINDEX.0 => elf.sections.first().map_or(0, |first| first.link as usize),
        index => index.into(),
    };
    let listed = elf.sections.iter().filter(move |section| match section.kind {
        abi::SHT_NULL | abi::SHT_SYMTAB | abi::SHT_SYMTAB_SHNDX => false,
        abi::SHT_STRTAB => section.index != section_names && Some(section.index) != symbol_names,
        _ => relocated_section(elf, section).is_none(),
    });
    let mut listed: Vec<_> = listed.collect();
    listed.sort_by_key(|section| match section.kind {
        abi::SHT_DYNSYM => (section.index.min(section.link as usize), 0),
        _ => (section.index, 1),
    });
    listed.into_iter()
}

/// The index of the section that a table of link-time relocations applies to.
pub fn relocated_section(elf: &Elf, table: &Section) -> Option<usize> {
    let kind_of = |index: u32| elf.sections.get(index as usize).map(|section| section.kind);
    let applies = table.is_relocations()
        && !(table.is_allocated() && elf.header.kind != abi::ET_REL)
        && kind_of(table.link) == Some(abi::SHT_SYMTAB)
        && !matches!(kind_of(table.info), None | Some(abi::SHT_NULL | abi::SHT_REL | abi::SHT_RELA));
    applies.then_some(table.info as usize)
}

/// For each section, its table of relocations.
pub fn relocation_tables<'e, 'a>(elf: &'e Elf<'a>) -> Vec<Option<&'e Section<'a>>> {
    let mut tables = vec![None; elf.sections.len()];
    for table in &elf.sections {
        if let Some(target) = relocated_section(elf, table) {
            tables[target] = Some(table);
        }
    }
    tables
}

pub fn is_dwarf(section: &Section) -> bool {
    let prefixes: [&[u8]; 4] = [b".debug", b".zdebug", b".gnu.debuglto_.debug_", b".gnu.linkonce.wi."];
    !section.is_allocated() && prefixes.iter().any(|prefix| section.name.starts_with(prefix))
}

pub fn is_debugging(section: &Section) -> bool {
    let name = section.name;
    is_dwarf(section)
        || !section.is_allocated()
            && (name.starts_with(b".line") || name.starts_with(b".stab") || name == b".gdb_index")
}

/// The power of two of a section's or segment's alignment.
pub fn alignment_power(alignment: u64) -> u32 {
    alignment.checked_next_power_of_two().map_or(64, u64::trailing_zeros)
}

pub fn symbol_name<'n, 'a: 'n>(elf: &Elf<'a>, symbol: &Symbol<'n>) -> &'n [u8] {
    match symbol.section_index() {
        Some(index) if symbol.kind == abi::STT_SECTION && symbol.name.is_empty() => elf.sections[index].name,
        _ => symbol.name,
    }
}

/// The value that the tools print: no Thumb bit, and a common symbol's size.
pub fn symbol_value(elf: &Elf, symbol: &Symbol) -> u64 {
    match symbol.place {
        Place::Common => symbol.size,
        Place::Section(index) if elf.header.kind == abi::ET_REL => {
            (symbol.address() + elf.sections[index as usize].run_address.0).0 & elf.header.encoding.address_mask()
        }
        _ => symbol.address().0,
    }
}

/// Whether it only serves debuggers: a file's or a section's symbol.
pub fn is_debugging_symbol(symbol: &Symbol) -> bool {
    matches!(symbol.kind, abi::STT_FILE | abi::STT_SECTION)
}

/// Whether the listings hide it: mapping symbols, and RISC-V's assembler labels.
pub fn is_special_symbol(elf: &Elf, name: &[u8]) -> bool {
    match elf.header.machine {
        abi::EM_ARM => matches!(name, [b'$', b'a'..=b'z'] | [b'$', b'a'..=b'z', b'.', ..]),
        abi::EM_RISCV => matches!(name, b"" | b"$d" | b"$x") || name.starts_with(b"$xrv") || is_local_label(name),
        _ => false,
    }
}

pub fn is_local_label(name: &[u8]) -> bool {
    name.starts_with(b".L") || name.starts_with(b"..") || name.starts_with(b"_.L_")
}

/// The name of the section or pseudo-section that defines a symbol.
pub fn place_name<'a>(elf: &Elf<'a>, place: Place) -> &'a [u8] {
    match place {
        Place::Undefined => b"*UND*",
        Place::Absolute => b"*ABS*",
        Place::Common => b"*COM*",
        Place::Section(index) => elf.sections[index as usize].name,
    }
}

/// A symbol's name as `-C` prints it.
pub fn demangled(name: &[u8]) -> Cow<'_, [u8]> {
    // GNU drops what LLVM appends to a Rust name, such as `.0`.
    let end = match name {
        [b'_', b'R', ..] => memchr::memchr(b'.', name),
        [b'_', b'Z', ..] => legacy_rust_end(name),
        _ => return name.into(),
    };
    match barelink_diag::demangle(&name[..end.unwrap_or(name.len())]) {
        Cow::Owned(text) if str::from_utf8(name).is_ok() => text.into_bytes().into(),
        _ => name.into(),
    }
}

/// Where a name in Rust's legacy scheme ends: after `17h`, a hash of 16 digits and an `E`.
pub fn legacy_rust_end(name: &[u8]) -> Option<usize> {
    let is_hash = |at: &usize| match name.get(at - 2..at + 18) {
        Some([b'1', b'7', b'h', hash @ .., b'E']) => hash.iter().all(u8::is_ascii_hexdigit),
        _ => false,
    };
    memchr::memrchr_iter(b'h', name).filter(|&at| at > 2 && name.starts_with(b"_ZN")).find(is_hash).map(|at| at + 18)
}

/// The symbol that a relocation in `table` refers to.
pub fn relocation_symbol<'s, 'a>(
    elf: &Elf,
    symbols: &'s [Symbol<'a>],
    table: &Section,
    relocation: &Relocation,
) -> Result<&'s Symbol<'a>> {
    symbols.get(relocation.symbol as usize).ok_or_else(|| {
        elf.damaged(table.offset, format!("a relocation names symbol {}, which does not exist", relocation.symbol))
    })
}

/// The build attributes, if the file has any.
pub fn attributes<'a>(elf: &Elf<'a>) -> Result<Option<(Vendor, Attributes<'a>)>> {
    let (vendor, kind) = match elf.header.machine {
        abi::EM_ARM => (Vendor::Arm, abi::SHT_ARM_ATTRIBUTES),
        abi::EM_RISCV => (Vendor::RiscV, abi::SHT_RISCV_ATTRIBUTES),
        _ => return Ok(None),
    };
    let Some(section) = elf.section_of_kind(kind).filter(|section| section.size > 0) else { return Ok(None) };
    let attributes = Attributes::parse(vendor, section.data, elf.header.encoding.big_endian);
    Ok(Some((vendor, attributes.map_err(|error| elf.damaged(section.offset, error))?)))
}

/// The tags and values of a dynamic section.
pub fn dynamic_entries<'d>(elf: &Elf, data: &'d [u8]) -> impl Iterator<Item = (u64, u64)> + use<'d> {
    let encoding = elf.header.encoding;
    let entries = data.chunks_exact(2 * encoding.word_size()).map(move |entry| entry.split_at(encoding.word_size()));
    entries.map(move |(tag, value)| (encoding.number(tag), encoding.number(value))).take_while(|&(tag, _)| tag != 0)
}
