//! The bytes that a flasher writes, by load address. Every output format and loader takes this.

use std::borrow::Cow;
use std::ops::Range;

use crate::elf::abi;
use crate::{Elf, LoadAddress, RunAddress};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chunk<'a> {
    /// The section that the bytes come from, for messages.
    pub name: Cow<'a, str>,
    pub address: LoadAddress,
    pub bytes: Cow<'a, [u8]>,
}

impl Chunk<'_> {
    pub fn end(&self) -> LoadAddress {
        LoadAddress(self.address.0.saturating_add(self.bytes.len() as u64))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LoadImage<'a> {
    chunks: Vec<Chunk<'a>>,
    pub entry: RunAddress,
}

impl<'a> LoadImage<'a> {
    pub fn new(mut chunks: Vec<Chunk<'a>>, entry: RunAddress) -> Self {
        chunks.retain(|chunk| !chunk.bytes.is_empty());
        chunks.sort_by_key(|chunk| chunk.address);
        Self { chunks, entry }
    }

    /// One chunk for each loaded section, or for each segment of a file without section headers.
    pub fn from_elf(elf: &Elf<'a>) -> Self {
        let chunk = |name, address, bytes| Chunk { name, address, bytes: Cow::Borrowed(bytes) };
        let chunks = if elf.sections.is_empty() {
            let loads = elf.segments.iter().enumerate().filter(|(_, segment)| segment.kind == abi::PT_LOAD);
            loads.map(|(index, load)| chunk(format!("segment {index}").into(), load.load_address, load.data)).collect()
        } else {
            let loaded = elf.sections.iter().filter(|section| section.is_loaded());
            loaded.map(|section| chunk(section.name_text(), section.load_address, section.data)).collect()
        };
        Self::new(chunks, elf.header.entry)
    }

    /// In address order; none is empty.
    pub fn chunks(&self) -> &[Chunk<'a>] {
        &self.chunks
    }

    pub fn into_chunks(self) -> Vec<Chunk<'a>> {
        self.chunks
    }

    /// From the lowest address to the highest, gaps included.
    pub fn span(&self) -> Option<Range<LoadAddress>> {
        Some(self.chunks.first()?.address..self.chunks.iter().map(Chunk::end).max()?)
    }

    /// The neighbours with the widest gap between them.
    pub fn widest_gap(&self) -> Option<(&Chunk<'a>, &Chunk<'a>)> {
        let gaps = self.chunks.array_windows().filter(|[below, above]| below.end() < above.address);
        gaps.map(|[below, above]| (below, above)).max_by_key(|(below, above)| above.address - below.end())
    }

    /// The byte stored at an address.
    pub fn byte_mut(&mut self, address: LoadAddress) -> Option<&mut u8> {
        let chunk = self.chunks.iter_mut().rfind(|chunk| (chunk.address..chunk.end()).contains(&address))?;
        Some(&mut chunk.bytes.to_mut()[(address - chunk.address) as usize])
    }

    /// Sets the word that makes the first eight add up to zero, without which an LPC's boot ROM will not start the
    /// image. Returns its address and value; `None`, with nothing changed, if the image lacks those words.
    pub fn set_lpc_checksum(&mut self) -> Option<(LoadAddress, u32)> {
        let start = self.span()?.start;
        let bytes: Vec<u8> = (0..32).map(|at| self.byte_mut(start + at).copied()).collect::<Option<_>>()?;
        let mut words: Vec<u32> = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        // An ARM7's first word is an unconditional instruction. A Cortex-M's is a stack pointer, never that high.
        let slot = if words[0] >> 28 == 0xe { 5 } else { 7 };
        words[slot] = 0;
        let checksum = words.into_iter().fold(0, u32::wrapping_sub);
        let address = start + 4 * slot as u64;
        for (at, byte) in (0..).zip(checksum.to_le_bytes()) {
            *self.byte_mut(address + at)? = byte;
        }
        Some((address, checksum))
    }

    /// Joins chunks that lie at most `max_gap` bytes apart, with `fill` between them.
    #[must_use]
    pub fn joined(&self, max_gap: u64, fill: u8) -> Self {
        let mut runs: Vec<Chunk> = Vec::new();
        for chunk in &self.chunks {
            match runs.last_mut() {
                Some(run) if chunk.address.0.saturating_sub(run.end().0) <= max_gap => {
                    let start = (chunk.address - run.address) as usize;
                    let (bytes, end) = (run.bytes.to_mut(), start + chunk.bytes.len());
                    bytes.resize(bytes.len().max(end), fill);
                    bytes[start..end].copy_from_slice(&chunk.bytes);
                }
                _ => runs.push(chunk.clone()),
            }
        }
        Self { chunks: runs, entry: self.entry }
    }
}
