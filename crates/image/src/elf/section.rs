//! Sections and segments, and the load address that a section takes from its segment.

use std::borrow::Cow;
use std::ops::Range;

use super::{Encoding, abi};
use crate::{LoadAddress, RunAddress};

#[derive(Clone, Debug, Default)]
pub struct Section<'a> {
    pub index: usize,
    pub name: &'a [u8],
    pub kind: abi::SectionType,
    pub flags: abi::SectionFlags,
    pub run_address: RunAddress,
    pub load_address: LoadAddress,
    pub offset: u64,
    pub size: u64,
    pub link: u32,
    pub info: u32,
    pub alignment: u64,
    pub entry_size: u64,
    /// As stored in the file; empty for `SHT_NOBITS`.
    pub data: &'a [u8],
}

impl<'a> Section<'a> {
    pub fn name_text(&self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.name)
    }

    pub fn has(&self, flag: abi::SectionFlags) -> bool {
        self.flags.0 & flag.0 != 0
    }

    pub fn is_allocated(&self) -> bool {
        self.has(abi::SHF_ALLOC)
    }

    pub fn is_writable(&self) -> bool {
        self.has(abi::SHF_WRITE)
    }

    pub fn is_code(&self) -> bool {
        self.has(abi::SHF_EXECINSTR)
    }

    pub fn has_contents(&self) -> bool {
        self.kind != abi::SHT_NOBITS && self.kind != abi::SHT_NULL
    }

    pub fn is_relocations(&self) -> bool {
        matches!(self.kind, abi::SHT_REL | abi::SHT_RELA)
    }

    /// Whether a flasher writes it.
    pub fn is_loaded(&self) -> bool {
        self.is_allocated() && self.has_contents()
    }

    /// `.tbss` describes each thread's block, and shares its addresses with whatever follows it.
    pub fn is_thread_bss(&self) -> bool {
        self.has(abi::SHF_TLS) && self.kind == abi::SHT_NOBITS
    }

    /// Whether it takes up addresses in the running program.
    pub fn occupies_memory(&self) -> bool {
        self.is_allocated() && self.size > 0 && !self.is_thread_bss()
    }

    pub fn run_range(&self) -> Range<RunAddress> {
        self.run_address..self.run_address + self.size
    }

    pub fn load_range(&self) -> Range<LoadAddress> {
        self.load_address..self.load_address + self.size
    }

    /// Whether start-up code must copy it before use.
    pub fn needs_copy(&self) -> bool {
        self.is_loaded() && self.run_address.0 != self.load_address.0
    }
}

#[derive(Clone, Debug, Default)]
pub struct Segment<'a> {
    pub kind: abi::ProgramType,
    pub flags: u32,
    pub offset: u64,
    pub run_address: RunAddress,
    pub load_address: LoadAddress,
    pub memory_size: u64,
    pub alignment: u64,
    pub data: &'a [u8],
}

impl Segment<'_> {
    /// Whether the section lies within the segment, in the file and in memory. An empty section at the very end counts.
    pub fn spans(&self, section: &Section) -> bool {
        let suits = match self.kind {
            abi::PT_PHDR => false,
            abi::PT_TLS => section.has(abi::SHF_TLS),
            abi::PT_LOAD | abi::PT_GNU_RELRO => section.is_allocated(),
            abi::PT_DYNAMIC | abi::PT_GNU_EH_FRAME | abi::PT_GNU_STACK if !section.is_allocated() => false,
            _ => !section.has(abi::SHF_TLS),
        };
        let size = if section.is_thread_bss() && self.kind != abi::PT_TLS { 0 } else { section.size };
        let within = |start: u64, base: u64, length: u64| {
            start.checked_sub(base).and_then(|offset| offset.checked_add(size)).is_some_and(|end| end <= length)
        };
        suits
            && (!section.has_contents() || within(section.offset, self.offset, self.data.len() as u64))
            && (!section.is_allocated() || within(section.run_address.0, self.run_address.0, self.memory_size))
    }
}

pub(super) fn assign_load_addresses(sections: &mut [Section], segments: &[Segment], encoding: Encoding) {
    // Some linkers leave every physical address zero. Several segments cannot all be stored there.
    let loads = segments.iter().filter(|segment| segment.kind == abi::PT_LOAD && segment.memory_size > 0);
    if segments.iter().all(|segment| segment.load_address.0 == 0) && loads.count() > 1 {
        return;
    }
    for section in sections.iter_mut().filter(|section| section.is_allocated()) {
        let kind = if section.has(abi::SHF_TLS) { abi::PT_TLS } else { abi::PT_LOAD };
        if let Some(segment) = segments.iter().find(|segment| segment.kind == kind && segment.spans(section)) {
            let offset = match section.has_contents() {
                true => section.offset - segment.offset,
                false => section.run_address - segment.run_address,
            };
            section.load_address = LoadAddress((segment.load_address + offset).0 & encoding.address_mask());
        }
    }
}
