//! What `--shrink` did to an image, as the unloaded section `.barelink.shrink` tells it to later commands.
//!
//! The section is little-endian on every target: a `u32` version, then three lists, each a `u32` count and its items.
//! A number in an item is a `u64`; a string or a run of bytes is its `u32` length and itself. A later version may only
//! append to that, so every release reads every record.

use barelink_diag::Result;

use crate::{Elf, RunAddress};

pub const SECTION: &str = ".barelink.shrink";
const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ShrinkRecord {
    /// Each technique that ran, and the bytes of flash that it saved.
    pub savings: Vec<(String, i64)>,
    pub folds: Vec<Fold>,
    /// Data that the image holds compressed, as it must be in memory once it is unpacked. Its section is `NOBITS`.
    pub unpacked: Vec<(RunAddress, Vec<u8>)>,
}

/// Code or data that was left out in favour of an equal copy. The names are mangled symbols, or else sections.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fold {
    pub name: String,
    pub into: String,
    /// Where the copy is, and its size.
    pub address: RunAddress,
    pub size: u64,
}

impl ShrinkRecord {
    pub fn encode(&self) -> Vec<u8> {
        fn counted(out: &mut Vec<u8>, bytes: &[u8]) {
            out.extend((bytes.len() as u32).to_le_bytes().iter().chain(bytes));
        }
        let mut out = VERSION.to_le_bytes().to_vec();
        out.extend((self.savings.len() as u32).to_le_bytes());
        for (technique, bytes) in &self.savings {
            counted(&mut out, technique.as_bytes());
            out.extend(bytes.to_le_bytes());
        }
        out.extend((self.folds.len() as u32).to_le_bytes());
        for fold in &self.folds {
            counted(&mut out, fold.name.as_bytes());
            counted(&mut out, fold.into.as_bytes());
            out.extend([fold.address.0, fold.size].map(u64::to_le_bytes).as_flattened());
        }
        out.extend((self.unpacked.len() as u32).to_le_bytes());
        for (address, bytes) in &self.unpacked {
            out.extend(address.0.to_le_bytes());
            counted(&mut out, bytes);
        }
        out
    }

    /// An empty record for a file that was linked without `--shrink`.
    pub fn read(elf: &Elf) -> Result<Self> {
        let Some(section) = elf.section(SECTION) else { return Ok(Self::default()) };
        Reader(section.data).record().ok_or_else(|| elf.damaged(section.offset, "the record of --shrink is invalid"))
    }
}

struct Reader<'r>(&'r [u8]);

impl Reader<'_> {
    fn count(&mut self) -> Option<usize> {
        Some(u32::from_le_bytes(self.0.split_off(..4)?.try_into().ok()?) as usize)
    }

    fn number(&mut self) -> Option<u64> {
        Some(u64::from_le_bytes(self.0.split_off(..8)?.try_into().ok()?))
    }

    fn bytes(&mut self) -> Option<Vec<u8>> {
        let length = self.count()?;
        Some(self.0.split_off(..length)?.to_vec())
    }

    fn text(&mut self) -> Option<String> {
        String::from_utf8(self.bytes()?).ok()
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.count()?).map(|_| item(self)).collect()
    }

    fn record(&mut self) -> Option<ShrinkRecord> {
        let _version = self.count()?;
        Some(ShrinkRecord {
            savings: self.list(|it| Some((it.text()?, it.number()? as i64)))?,
            folds: self.list(|it| {
                Some(Fold { name: it.text()?, into: it.text()?, address: RunAddress(it.number()?), size: it.number()? })
            })?,
            unpacked: self.list(|it| Some((RunAddress(it.number()?), it.bytes()?)))?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Released files hold these bytes, so they must always read.
    const VERSION_1: &[u8] = b"\x01\0\0\0\x01\0\0\0\x04\0\0\0fold\x06\0\0\0\0\0\0\0\
        \x01\0\0\0\x01\0\0\0g\x01\0\0\0f\x10\0\0\0\0\0\0\0\x06\0\0\0\0\0\0\0\
        \x01\0\0\0\0\0\0\x20\0\0\0\0\x02\0\0\0hi";

    #[test]
    fn version_1_is_written_and_read() {
        let record = ShrinkRecord {
            savings: vec![("fold".into(), 6)],
            folds: vec![Fold { name: "g".into(), into: "f".into(), address: RunAddress(0x10), size: 6 }],
            unpacked: vec![(RunAddress(0x2000_0000), b"hi".to_vec())],
        };
        assert_eq!(record.encode(), VERSION_1);
        assert_eq!(Reader(VERSION_1).record(), Some(record));
        assert!((0..VERSION_1.len()).all(|length| Reader(&VERSION_1[..length]).record().is_none()));
    }
}
