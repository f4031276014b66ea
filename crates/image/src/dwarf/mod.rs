//! What DWARF says about addresses: source lines, and where functions and variables are declared or inlined.
//!
//! Debug data only adds detail to an answer, so a unit that cannot be read is left out rather than reported.

mod declarations;
mod inlined;
mod lines;

use std::borrow::Cow;

use gimli::{EndianSlice, RunTimeEndian};

use crate::elf::abi;
use crate::{Elf, RunAddress, Section};
pub use declarations::{Declaration, Declarations};
pub use inlined::inlined_copies;
pub use lines::{SourceLine, SourceLines};

type Reader<'f> = EndianSlice<'f, RunTimeEndian>;

/// Gives the sections of an object file distinct addresses, since all of them start at 0. Lookups in a relocatable
/// file take these addresses.
pub struct AddressSpace(Vec<u64>);

impl AddressSpace {
    pub fn new(elf: &Elf) -> Self {
        let sections = if elf.header.kind == abi::ET_REL { &elf.sections[..] } else { &[] };
        // Address 0 is left to discarded code.
        let mut next = 0x1000u64;
        let place = |section: &Section| {
            let base = if section.is_allocated() { next } else { 0 };
            next = next.max(base.wrapping_add(section.size) | 7).wrapping_add(1);
            base
        };
        Self(sections.iter().map(place).collect())
    }

    /// The address to look up for a symbol's value in a section.
    pub fn address(&self, section: usize, value: u64) -> RunAddress {
        RunAddress(value) + self.0.get(section).copied().unwrap_or(0)
    }
}

/// Calls `read` with the file's debug data.
fn with_dwarf<T>(elf: &Elf, read: impl FnOnce(&gimli::Dwarf<Reader>) -> T) -> T {
    use gimli::SectionId::*;
    let space = AddressSpace::new(elf);
    let Ok(sections) = gimli::DwarfSections::load(|id| {
        let section = elf.section(id.name()).filter(|_| !matches!(id, DebugLoc | DebugLocLists | DebugMacro));
        Ok::<_, std::convert::Infallible>(
            section.and_then(|section| relocated(elf, section, &space)).unwrap_or_default(),
        )
    });
    let endian = if elf.header.encoding.big_endian { RunTimeEndian::Big } else { RunTimeEndian::Little };
    read(&sections.borrow(|section| EndianSlice::new(section, endian)))
}

/// A debug section's contents, with an object file's relocations applied.
fn relocated<'f, 'a>(elf: &'f Elf<'a>, section: &Section<'a>, space: &AddressSpace) -> Option<Cow<'f, [u8]>> {
    let mut contents = Cow::Borrowed(elf.contents(section).ok()?);
    let is_its_table = |table: &&Section| table.is_relocations() && table.info as usize == section.index;
    let Some(table) = elf.sections.iter().find(is_its_table).filter(|_| elf.header.kind == abi::ET_REL) else {
        return Some(contents);
    };
    let (symbols, encoding) = (elf.symbols().ok()?, elf.header.encoding);
    for relocation in elf.relocations(table) {
        let symbol = symbols.get(relocation.symbol as usize)?;
        let target = space.address(symbol.section_index().unwrap_or(0), symbol.address().0);
        let value = (target + relocation.addend.unwrap_or(0) as u64).0;
        // The new field is `keep` times the old one, plus `sign` times the value.
        let (bits, keep, sign): (usize, u64, i64) = match (elf.header.machine, abi::RelocationType(relocation.kind)) {
            (abi::EM_ARM, abi::R_ARM_ABS32) => (32, 1, 1),
            (abi::EM_RISCV, abi::R_RISCV_32) => (32, 0, 1),
            (abi::EM_RISCV, abi::R_RISCV_64) => (64, 0, 1),
            (abi::EM_RISCV, abi::R_RISCV_SET6) => (6, 0, 1),
            (abi::EM_RISCV, abi::R_RISCV_SUB6) => (6, 1, -1),
            (abi::EM_RISCV, abi::RelocationType(add @ 33..=36)) => (8 << (add - abi::R_RISCV_ADD8.0), 1, 1),
            (abi::EM_RISCV, abi::RelocationType(sub @ 37..=40)) => (8 << (sub - abi::R_RISCV_SUB8.0), 1, -1),
            (abi::EM_RISCV, abi::RelocationType(set @ 54..=56)) => (8 << (set - abi::R_RISCV_SET8.0), 0, 1),
            _ => continue,
        };
        let field = contents.to_mut().get_mut(relocation.offset as usize..)?.get_mut(..bits.div_ceil(8))?;
        let (old, mask) = (encoding.number(field), u64::MAX >> (64 - bits));
        let new = (old * keep).wrapping_add(value.wrapping_mul(sign as u64));
        encoding.store(field, old & !mask | new & mask);
    }
    Some(contents)
}

/// The full path of a file in a unit's line table.
fn file_path(unit: gimli::UnitRef<Reader>, index: u64) -> Option<String> {
    let header = unit.line_program.as_ref()?.header();
    let file = header.file(index)?;
    let directory = file.directory(header).filter(|_| file.directory_index() != 0 || header.version() >= 5);
    let parts = [unit.comp_dir, directory.and_then(|name| unit.attr_string(name).ok())];
    let mut path = String::new();
    for part in parts.into_iter().flatten().chain([unit.attr_string(file.path_name()).ok()?]) {
        let part = part.to_string_lossy();
        if part.starts_with(['/', '\\']) || part.get(1..2) == Some(":") {
            path.clear();
        } else if !path.is_empty() {
            path.push('/');
        }
        path.push_str(&part);
    }
    Some(path)
}

/// The files of all units, each turned into a path when it is first named.
#[derive(Default)]
struct Paths {
    all: Vec<String>,
    /// For each file of the current unit, its index in `all`.
    of_unit: Vec<Option<u32>>,
}

impl Paths {
    fn start_unit(&mut self, unit: gimli::UnitRef<Reader>) {
        self.of_unit.clear();
        self.of_unit.resize(unit.line_program.as_ref().map_or(0, |lines| lines.header().file_names().len() + 1), None);
    }

    fn index(&mut self, unit: gimli::UnitRef<Reader>, file: u64) -> Option<u32> {
        let known = self.of_unit.get_mut(file as usize)?;
        if known.is_none() {
            self.all.push(file_path(unit, file)?);
            *known = Some(self.all.len() as u32 - 1);
        }
        *known
    }
}

/// Calls `visit` with each unit that can be read.
fn for_each_unit<'d>(dwarf: &gimli::Dwarf<Reader<'d>>, mut visit: impl FnMut(gimli::UnitRef<Reader<'d>>)) {
    let mut headers = dwarf.units();
    while let Ok(Some(header)) = headers.next() {
        if let Ok(unit) = dwarf.unit(header) {
            visit(unit.unit_ref(dwarf));
        }
    }
}
