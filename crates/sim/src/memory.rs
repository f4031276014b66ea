//! RAM and ROM that remember which bits were never written.
//!
//! Pages exist only once written, and clones share them until they are written again, so neither a large memory
//! nor a snapshot costs much.

use std::ops::Range;
use std::rc::Rc;

use crate::bus::mask;
use crate::{Access, Bus, BusError, Fill, Origin, Value};

const PAGE_SIZE: usize = 4096;
/// Room after a page's last byte, so that every access can be made on eight bytes and masked.
const SLACK: usize = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Undefined until written.
    Ram,
    /// Reads as erased flash until a flasher writes it. The core cannot.
    Rom,
}

#[derive(Clone)]
struct Page {
    bits: [u8; PAGE_SIZE + SLACK],
    undefined: [u8; PAGE_SIZE + SLACK],
}

#[derive(Clone)]
struct Region {
    range: Range<u64>,
    kind: Kind,
    /// Grows up to the highest page written.
    pages: Vec<Option<Rc<Page>>>,
}

#[derive(Clone, Default)]
pub struct Memory {
    regions: Vec<Region>,
}

#[inline]
fn eight(bytes: &[u8], at: usize) -> u64 {
    bytes[at..].first_chunk().map_or(0, |chunk| u64::from_le_bytes(*chunk))
}

impl Region {
    /// The page number and the place in the page.
    #[inline]
    fn locate(&self, address: u64) -> (usize, usize) {
        let offset = (address - self.range.start) as usize;
        (offset / PAGE_SIZE, offset % PAGE_SIZE)
    }

    /// How many bytes from `address` on are in its page and in the region.
    #[inline]
    fn room(&self, address: u64) -> usize {
        ((PAGE_SIZE - self.locate(address).1) as u64).min(self.range.end - address) as usize
    }

    /// The bits and the undefined mask of a byte that was never written.
    fn blank(&self) -> (u8, u8) {
        if self.kind == Kind::Ram { (0, 0xff) } else { (0xff, 0) }
    }

    #[cold]
    fn add_page(&mut self, number: usize) {
        let (bits, undefined) = self.blank();
        self.pages.resize(self.pages.len().max(number + 1), None);
        self.pages[number] = Some(Rc::new(Page { bits: [bits; _], undefined: [undefined; _] }));
    }

    #[inline]
    fn page_mut(&mut self, number: usize) -> Option<&mut Page> {
        if self.pages.get(number).is_none_or(Option::is_none) {
            self.add_page(number);
        }
        self.pages[number].as_mut().map(Rc::make_mut)
    }
}

impl Memory {
    /// Where regions overlap, the one mapped first wins.
    pub fn map(&mut self, range: Range<u64>, kind: Kind) {
        self.regions.push(Region { range, kind, pages: Vec::new() });
    }

    #[inline]
    fn region(&self, address: u64) -> Option<&Region> {
        self.regions.iter().find(|region| region.range.contains(&address))
    }

    #[inline]
    fn region_mut(&mut self, address: u64) -> Option<&mut Region> {
        self.regions.iter_mut().find(|region| region.range.contains(&address))
    }

    pub fn kind(&self, address: u64) -> Option<Kind> {
        self.region(address).map(|region| region.kind)
    }

    /// `None` if any of the 1 to 8 bytes is unmapped.
    #[inline]
    pub fn read(&self, address: u64, size: u8) -> Option<Value> {
        let region = self.region(address)?;
        if region.room(address) < size.into() {
            return self.read_across(address, size);
        }
        let (number, at) = region.locate(address);
        let (bits, undefined) = match region.pages.get(number) {
            Some(Some(page)) => (eight(&page.bits, at), eight(&page.undefined, at)),
            _ => (u64::from_le_bytes([region.blank().0; 8]), u64::from_le_bytes([region.blank().1; 8])),
        };
        Some(Value { bits, undefined, origin: Origin::Memory(address as u32) }.moved(|bits| bits & mask(size)))
    }

    #[cold]
    fn read_across(&self, address: u64, size: u8) -> Option<Value> {
        Some(self.read(address, 1)? | self.read(address + 1, size - 1)?.moved(|bits| bits << 8))
    }

    /// Writes as the core does. `false` if any of the bytes is not RAM.
    #[inline]
    pub fn write(&mut self, address: u64, size: u8, value: Value) -> bool {
        let Some(region) = self.region_mut(address).filter(|region| region.kind == Kind::Ram) else { return false };
        if region.room(address) < size.into() {
            return self.write_across(address, size, value);
        }
        let (number, at) = region.locate(address);
        let Some(page) = region.page_mut(number) else { return false };
        for (bytes, new) in [(&mut page.bits, value.bits), (&mut page.undefined, value.undefined)] {
            let merged = eight(bytes, at) & !mask(size) | new & mask(size);
            bytes[at..at + 8].copy_from_slice(&merged.to_le_bytes());
        }
        true
    }

    #[cold]
    fn write_across(&mut self, address: u64, size: u8, value: Value) -> bool {
        self.write(address + 1, size - 1, value.moved(|bits| bits >> 8)) && self.write(address, 1, value)
    }

    /// Writes as a flasher or loader does, to ROM too. `false` on reaching an unmapped byte.
    pub fn write_bytes(&mut self, mut address: u64, mut bytes: &[u8]) -> bool {
        while !bytes.is_empty() {
            let Some(region) = self.region_mut(address) else { return false };
            let (now, rest) = bytes.split_at(region.room(address).min(bytes.len()));
            let (number, at) = region.locate(address);
            let Some(page) = region.page_mut(number) else { return false };
            page.bits[at..at + now.len()].copy_from_slice(now);
            page.undefined[at..at + now.len()].fill(0);
            (address, bytes) = (address + now.len() as u64, rest);
        }
        true
    }

    /// `false` on reaching a byte that is unmapped, undefined or on a page that was never written.
    pub fn read_defined(&self, mut address: u64, mut bytes: &mut [u8]) -> bool {
        while !bytes.is_empty() {
            let Some(region) = self.region(address) else { return false };
            let (now, rest) = bytes.split_at_mut(region.room(address).min(bytes.len()));
            let (number, at) = region.locate(address);
            let Some(Some(page)) = region.pages.get(number) else { return false };
            if page.undefined[at..at + now.len()].iter().fold(0, |all, one| all | one) != 0 {
                return false;
            }
            now.copy_from_slice(&page.bits[at..at + now.len()]);
            (address, bytes) = (address + now.len() as u64, rest);
        }
        true
    }

    /// `false` on reaching an unmapped byte.
    pub fn read_bytes(&self, address: u64, bytes: &mut [u8]) -> bool {
        bytes.iter_mut().enumerate().all(|(index, byte)| {
            self.read(address.wrapping_add(index as u64), 1).map(|value| *byte = value.bits as u8).is_some()
        })
    }
}

impl Bus for Memory {
    fn fetch(&mut self, address: u64) -> Result<u16, BusError> {
        self.read(address, 2).map(|value| value.bits as u16).ok_or(BusError::Fault)
    }

    fn load(&mut self, access: Access) -> Result<Value, BusError> {
        self.read(access.address, access.size).ok_or(BusError::Fault)
    }

    fn store(&mut self, access: Access, value: Value) -> Result<(), BusError> {
        if self.write(access.address, access.size, value) { Ok(()) } else { Err(BusError::Fault) }
    }

    fn is_plain(&self, _range: Range<u64>, _is_store: bool) -> bool {
        true
    }

    fn load_block(&mut self, address: u64, _size: u8, bytes: &mut [u8]) -> bool {
        self.read_defined(address, bytes)
    }

    fn store_block(&mut self, Fill { address, bytes, .. }: Fill) -> bool {
        let fits = |region: &Region| region.kind == Kind::Ram && region.range.end - address >= bytes.len() as u64;
        self.region(address).is_some_and(fits) && self.write_bytes(address, bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accesses_cross_pages_and_snapshots_stay_apart() {
        let mut memory = Memory::default();
        memory.map(0..0x2000, Kind::Ram);
        memory.map(0x2000..0x2004, Kind::Rom);
        assert!(memory.write(0xffe, 4, Value::known(0x1122_3344)));
        let snapshot = memory.clone();
        assert!(memory.write(0xfff, 1, Value::known(0x55)));
        let read = |memory: &Memory, address| memory.read(address, 8).map(|value| (value.bits, value.undefined));
        assert_eq!(read(&snapshot, 0xffd), Some((0x11_2233_4400, 0xffff_ff00_0000_00ff)));
        assert_eq!(read(&memory, 0xffd), Some((0x11_2255_4400, 0xffff_ff00_0000_00ff)));

        assert!(!memory.write(0x1fff, 2, Value::known(0)) && memory.write_bytes(0x1fff, &[1, 2]));
        assert_eq!(read(&memory, 0x1ffc), Some((0xffff_ff02_0100_0000, 0xff_ffff)));
        assert_eq!(read(&memory, 0x1ffd), None);
    }
}
