//! A linked program: what lies at an address, and where it is stored.

use std::sync::OnceLock;

use barelink_diag::catalog::image::BAD_ELF;
use barelink_diag::{Diagnostic, Result};

use crate::elf::abi;
use crate::{Elf, LoadAddress, LoadImage, Region, RunAddress, Section, Segment, Symbol, regions};

/// An executable from any linker. It dereferences to its [`Elf`], for the header, sections and symbol table.
pub struct Firmware<'a> {
    pub elf: Elf<'a>,
    /// From barelink's note. Empty for another linker's output, unless the caller knows better.
    pub regions: Vec<Region>,
    /// Indexes of the symbols with a size, and of those without. Both are in address order, with the best name last.
    by_address: OnceLock<(Vec<u32>, Vec<u32>)>,
}

impl<'a> Firmware<'a> {
    /// `name` is what messages call the file.
    pub fn parse(name: impl Into<String>, data: &'a [u8]) -> Result<Self> {
        let mut elf = Elf::parse(name, data)?;
        if !matches!(elf.header.kind, abi::ET_EXEC | abi::ET_DYN) {
            return Err(Diagnostic::error(&BAD_ELF, format!("`{}` is not a linked program", elf.name))
                .help("link it first: an object file has no addresses yet"));
        }
        for section in &mut elf.sections {
            section.load_address = scattered_from(&elf.segments, section).unwrap_or(section.load_address);
        }
        Ok(Self { regions: regions::read(&elf)?, elf, by_address: OnceLock::new() })
    }

    /// Whether Arm's own linker stored the section, which it may have compressed without a trace in the headers.
    pub fn is_scatter_loaded(&self, section: &Section) -> bool {
        scattered_from(&self.segments, section).is_some()
    }

    /// With the Thumb bit, as in the file.
    pub fn entry(&self) -> RunAddress {
        self.header.entry
    }

    /// The sections that take up addresses in the running program, in file order.
    pub fn memory_sections(&self) -> impl Iterator<Item = &Section<'a>> {
        self.elf.sections.iter().filter(|section| section.occupies_memory())
    }

    pub fn section_at(&self, address: RunAddress) -> Option<&Section<'a>> {
        self.memory_sections().find(|section| section.run_range().contains(&address))
    }

    pub fn section_stored_at(&self, address: LoadAddress) -> Option<&Section<'a>> {
        self.memory_sections().find(|section| section.is_loaded() && section.load_range().contains(&address))
    }

    /// The initial contents from `address` to the end of its section; `None` where the file has none.
    pub fn bytes_at(&self, address: RunAddress) -> Option<&'a [u8]> {
        let section = self.section_at(address).filter(|section| section.is_loaded())?;
        section.data.get((address - section.run_address) as usize..)
    }

    /// Where the initial contents of `address` are stored.
    pub fn load_address_of(&self, address: RunAddress) -> Option<LoadAddress> {
        let section = self.section_at(address).filter(|section| section.is_loaded())?;
        Some(section.load_address + (address - section.run_address))
    }

    /// The smallest region that holds a run or load address.
    pub fn region_at(&self, address: u64) -> Option<&Region> {
        self.regions.iter().filter(|region| region.contains(address)).min_by_key(|region| region.length)
    }

    /// What a flasher writes.
    pub fn load_image(&self) -> LoadImage<'a> {
        LoadImage::from_elf(&self.elf)
    }

    /// The defined symbol of this name, a global one if there is one. This scans the table.
    ///
    /// A damaged table has no symbols here; [`Elf::symbols`] reports the damage.
    pub fn symbol(&self, name: &str) -> Option<&Symbol<'a>> {
        let mut globals_first = self.elf.symbols().unwrap_or_default().iter().rev();
        globals_first.find(|symbol| symbol.name == name.as_bytes() && symbol.is_defined() && symbol.is_program_name())
    }

    /// The function or object that covers `address`, or else the nearest label before it in its section.
    pub fn symbol_at<'s>(&'s self, address: RunAddress) -> Option<&'s Symbol<'a>> {
        let symbols = self.elf.symbols().unwrap_or_default();
        let (sized, labels) = self.by_address.get_or_init(|| {
            self.sort_symbols(symbols).into_iter().partition(|&index| symbols[index as usize].size > 0)
        });
        let section = self.section_at(address)?;
        let earlier = |order: &'s [u32]| {
            let count = order.partition_point(|&index| symbols[index as usize].address() <= address);
            let earlier = order[..count].iter().rev().map(|&index| &symbols[index as usize]);
            earlier.take_while(|symbol| symbol.address() >= section.run_address)
        };
        let before = earlier(sized).next();
        before.filter(|symbol| address - symbol.address() < symbol.size).or_else(|| {
            let mut labels = earlier(labels).take_while(|label| before.is_none_or(|it| label.address() > it.address()));
            labels.find(|label| label.section_index() == Some(section.index))
        })
    }

    fn sort_symbols(&self, symbols: &[Symbol]) -> Vec<u32> {
        let in_memory = |symbol: &Symbol| symbol.section_index().is_some_and(|at| self.sections[at].occupies_memory());
        let mut order: Vec<u32> = (0..symbols.len() as u32).collect();
        order.retain(|&index| {
            let symbol = &symbols[index as usize];
            symbol.is_program_name() && symbol.kind != abi::STT_TLS && in_memory(symbol)
        });
        order.sort_by_key(|&index| {
            let symbol = &symbols[index as usize];
            (symbol.address(), symbol.size, symbol.is_function(), !symbol.is_weak(), !symbol.is_local())
        });
        order
    }
}

/// armlink gives a whole load region one segment, whose addresses say nothing of the sections that run elsewhere.
fn scattered_from(segments: &[Segment], section: &Section) -> Option<LoadAddress> {
    let offset_in =
        |segment: &Segment| section.offset.checked_sub(segment.offset).filter(|&at| at < segment.data.len() as u64);
    let is_stored = section.is_loaded() && section.size > 0 && !section.has(abi::SHF_TLS);
    let mut loads = segments.iter().filter(|segment| is_stored && segment.kind == abi::PT_LOAD);
    let (segment, offset) = loads.find_map(|segment| Some((segment, offset_in(segment)?)))?;
    let is_apart =
        section.run_address != segment.run_address + offset && segment.load_address.0 == segment.run_address.0;
    (is_apart && !segments.iter().any(|it| it.kind == abi::PT_LOAD && it.spans(section)))
        .then(|| segment.load_address + offset)
}

impl<'a> std::ops::Deref for Firmware<'a> {
    type Target = Elf<'a>;

    fn deref(&self) -> &Elf<'a> {
        &self.elf
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scatter_loaded_section_is_stored_by_its_offset() {
        let (run_address, load_address) = (RunAddress(0x800_0000), LoadAddress(0x800_0000));
        let (kind, data) = (abi::PT_LOAD, &[0; 0x110][..]);
        let region =
            [Segment { kind, offset: 0x40, run_address, load_address, memory_size: 0x200, data, ..Segment::default() }];
        let section = |address| {
            let (kind, flags, run_address) = (abi::SHT_PROGBITS, abi::SHF_ALLOC, RunAddress(address));
            Section { kind, flags, run_address, offset: 0x140, size: 0x10, ..Section::default() }
        };
        assert_eq!(scattered_from(&region, &section(0x2000_0000)), Some(LoadAddress(0x800_0100)));
        assert_eq!(scattered_from(&region, &section(0x800_0100)), None);
    }
}
