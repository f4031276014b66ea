//! The script's memory regions, and the unloaded ELF note that carries them to later commands.
//!
//! The section `.note.barelink` holds one note of owner `barelink` and type 1. In the file's byte order, its
//! descriptor is a `u32` version and a `u32` count, then for each region: origin and length as `u64`, the byte lengths
//! of the name and the attributes as `u32`, and those two UTF-8 strings. A later version may only append to that, so
//! every release reads every note.

use barelink_diag::Result;

use crate::elf::write::Encoder;
use crate::{Elf, Encoding};

/// The note's section, of type `SHT_NOTE`, with no flags.
pub const NOTE_SECTION: &str = ".note.barelink";
pub const NOTE_ALIGNMENT: u64 = 4;
const OWNER: &[u8] = b"barelink\0";
const NOTE_TYPE: u32 = 1;
const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    pub name: String,
    pub origin: u64,
    pub length: u64,
    /// As between the script's parentheses, such as `rx` or `w!rx`; may be empty.
    pub attributes: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Medium {
    Flash,
    Ram,
}

impl Region {
    /// What its name says that it is. That counts before its attributes: scripts write `FLASH (rwx)` and `ITCM (rx)`.
    pub fn named_medium(&self) -> Option<Medium> {
        const FLASH: [&str; 13] =
            ["flash", "rom", "fram", "mram", "rram", "nvm", "nvram", "program", "param", "otp", "uicr", "fuse", "qspi"];
        let name = self.name.to_ascii_lowercase();
        let mentions = |words: &[&str]| words.iter().any(|word| name.contains(word));
        // `CCMRAM` and `DTCMRAM` are not MRAM, nor is `INSTRRAM` RRAM.
        if mentions(&FLASH) && !mentions(&["cmram", "instrram"]) {
            return Some(Medium::Flash);
        }
        mentions(&["ram", "tcm", "ccm", "ddr"]).then_some(Medium::Ram)
    }

    /// `None` if its attributes allow nothing.
    pub fn is_writable(&self) -> Option<bool> {
        let allowed = self.attributes.split('!').next().filter(|allowed| !allowed.is_empty())?;
        Some(allowed.contains(['w', 'W']))
    }

    pub fn end(&self) -> u64 {
        self.origin.saturating_add(self.length)
    }

    /// Regions hold both run and load addresses.
    pub fn contains(&self, address: u64) -> bool {
        (self.origin..self.end()).contains(&address)
    }
}

/// The contents of [`NOTE_SECTION`].
pub fn encode(regions: &[Region], encoding: Encoding) -> Vec<u8> {
    let mut descriptor = Encoder::new(encoding);
    descriptor.number(4, VERSION);
    descriptor.number(4, regions.len() as u64);
    for region in regions {
        descriptor.number(8, region.origin);
        descriptor.number(8, region.length);
        descriptor.number(4, region.name.len() as u64);
        descriptor.number(4, region.attributes.len() as u64);
        descriptor.bytes.extend(region.name.bytes().chain(region.attributes.bytes()));
    }
    let mut note = Encoder::new(encoding);
    for field in [OWNER.len() as u32, descriptor.bytes.len() as u32, NOTE_TYPE] {
        note.number(4, field);
    }
    for part in [OWNER, &descriptor.bytes] {
        note.bytes.extend_from_slice(part);
        note.align(NOTE_ALIGNMENT as usize);
    }
    note.bytes
}

/// The regions in a file's note; none if another linker made it.
pub fn read(elf: &Elf) -> Result<Vec<Region>> {
    let Some(section) = elf.section(NOTE_SECTION) else { return Ok(Vec::new()) };
    decode(section.data, elf.header.encoding)
        .ok_or_else(|| elf.damaged(section.offset, "the note with the memory regions is invalid"))
}

fn decode(note: &[u8], encoding: Encoding) -> Option<Vec<Region>> {
    let number = |rest: &mut &[u8], size: usize| Some(encoding.number(rest.split_off(..size)?));
    let text = |rest: &mut &[u8], size: u64| String::from_utf8(rest.split_off(..size as usize)?.to_vec()).ok();
    let rest = &mut note.get(8..)?;
    if number(rest, 4)? != u64::from(NOTE_TYPE) || !rest.split_off(..12)?.starts_with(OWNER) {
        return None;
    }
    let (_version, count) = (number(rest, 4)?, number(rest, 4)?);
    (0..count)
        .map(|_| {
            let (origin, length) = (number(rest, 8)?, number(rest, 8)?);
            let (name_size, attributes_size) = (number(rest, 4)?, number(rest, 4)?);
            Some(Region { name: text(rest, name_size)?, origin, length, attributes: text(rest, attributes_size)? })
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Released files hold these bytes, so they must always read.
    const VERSION_1: &[u8] = b"\x09\0\0\0\x27\0\0\0\x01\0\0\0barelink\0\0\0\0\x01\0\0\0\x01\0\0\0\
        \0\0\0\x08\0\0\0\0\0\0\x01\0\0\0\0\0\x05\0\0\0\x02\0\0\0FLASHrx\0";

    #[test]
    fn version_1_is_written_and_read() {
        let flash = [Region { name: "FLASH".into(), origin: 0x0800_0000, length: 0x1_0000, attributes: "rx".into() }];
        assert_eq!(encode(&flash, Encoding::default()), VERSION_1);
        assert_eq!(decode(VERSION_1, Encoding::default()).unwrap(), flash);
        for length in 0..VERSION_1.len() - 1 {
            assert_eq!(decode(&VERSION_1[..length], Encoding::default()), None);
        }
    }
}
