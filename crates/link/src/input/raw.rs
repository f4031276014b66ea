//! Symbols and relocations, decoded from the mapped file each time they are needed: that is cheaper than the page
//! faults of a copy.

use barelink_image::Encoding;
use barelink_image::elf::abi;

use crate::bytes::Bytes;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RawSite {
    Undefined,
    Absolute,
    Common,
    /// An ELF section index.
    Section(u32),
}

#[derive(Clone, Copy)]
pub struct RawSymbol {
    pub name_offset: u32,
    /// Without the Thumb bit.
    pub value: u64,
    pub size: u64,
    pub site: RawSite,
    pub kind: abi::SymbolType,
    pub binding: u8,
    pub other: u8,
    pub thumb: bool,
}

impl RawSymbol {
    pub fn is_weak(&self) -> bool {
        self.binding == 2
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u64,
    pub kind: u32,
    pub symbol: u32,
    /// Zero where the format keeps it in the section's bytes.
    pub addend: i64,
}

#[derive(Clone, Copy, Default)]
pub struct Relocations {
    pub bytes: Bytes,
    pub encoding: Encoding,
    pub explicit_addends: bool,
}

#[inline(always)]
pub fn half_at(bytes: &[u8], at: usize, big_endian: bool) -> u16 {
    let field = [bytes[at], bytes[at + 1]];
    if big_endian { u16::from_be_bytes(field) } else { u16::from_le_bytes(field) }
}

#[inline(always)]
pub fn word_at(bytes: &[u8], at: usize, big_endian: bool) -> u32 {
    let mut field = [0; 4];
    field.copy_from_slice(&bytes[at..at + 4]);
    if big_endian { u32::from_be_bytes(field) } else { u32::from_le_bytes(field) }
}

/// Every 64-bit target is little-endian.
#[inline(always)]
pub(super) fn double_at(bytes: &[u8], at: usize) -> u64 {
    let mut field = [0; 8];
    field.copy_from_slice(&bytes[at..at + 8]);
    u64::from_le_bytes(field)
}

impl Relocations {
    #[inline(always)]
    fn entry_size(&self) -> usize {
        self.encoding.word_size() * (2 + usize::from(self.explicit_addends))
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<Relocation> {
        let size = self.entry_size();
        Some(self.decode(self.bytes.get(index * size..(index + 1) * size)?))
    }

    #[inline(always)]
    pub fn iter(self) -> impl Iterator<Item = Relocation> + Clone {
        let (mut rest, size) = (self.bytes, self.entry_size());
        std::iter::from_fn(
            #[inline(always)]
            move || Some(self.decode(rest.split_off(..size)?)),
        )
    }

    #[inline(always)]
    fn decode(&self, entry: &[u8]) -> Relocation {
        let Encoding { is_64, big_endian } = self.encoding;
        if is_64 {
            let info = double_at(entry, 8);
            let addend = if self.explicit_addends { double_at(entry, 16) as i64 } else { 0 };
            return Relocation { offset: double_at(entry, 0), kind: info as u32, symbol: (info >> 32) as u32, addend };
        }
        let info = word_at(entry, 4, big_endian);
        let addend = if self.explicit_addends { (word_at(entry, 8, big_endian) as i32).into() } else { 0 };
        Relocation { offset: word_at(entry, 0, big_endian).into(), kind: info & 0xff, symbol: info >> 8, addend }
    }
}
