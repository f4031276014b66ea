//! How sections change shape on the way to the output.
//!
//! Merging, relaxation and the editing of unwind data all describe their work the same way: the input section is a
//! list of pieces, each kept, removed or shared with a copy elsewhere. Symbols, relocations and debug data then go
//! through the one offset map in [`Shapes::locate`].

mod debug_strings;
mod frames;
mod merge;
mod pool;

pub use debug_strings::MovedStrings;
pub use frames::Frames;
pub use merge::merge;

use crate::ids::{Id, IdVec, SectionId};
use crate::input::{InputSection, Made, Role};

/// The input bytes from `input` up to the next piece.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    pub input: u32,
    /// An offset in this section, or in the section that holds the shared copy.
    pub output: u32,
    /// `KEPT`, `REMOVED` or the index of that section: relaxed code has millions of pieces, so they are packed.
    fate: u32,
}

const KEPT: u32 = u32::MAX;
const REMOVED: u32 = u32::MAX - 1;

impl Piece {
    pub fn kept(input: u32, output: u32) -> Self {
        Self { input, output, fate: KEPT }
    }

    pub fn removed(input: u32, output: u32) -> Self {
        Self { input, output, fate: REMOVED }
    }

    pub fn shared(input: u32, home: SectionId, output: u32) -> Self {
        Self { input, output, fate: home.index() as u32 }
    }

    #[inline]
    pub fn is_kept(&self) -> bool {
        self.fate == KEPT
    }

    /// Where an offset in this piece of section `id` went.
    #[inline(always)]
    pub fn locate(&self, id: SectionId, offset: u64) -> (SectionId, u64) {
        let within = u64::from(self.output).wrapping_add(offset.wrapping_sub(self.input.into()));
        match self.fate {
            KEPT => (id, within),
            REMOVED => (id, self.output.into()),
            home => (SectionId::new(home as usize), within),
        }
    }
}

/// Pieces in input order, with an index that finds one in a step or two.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pieces {
    all: Vec<Piece>,
    /// For each block of input offsets, the piece in which it starts. Empty where the pieces are few.
    by_block: Box<[u32]>,
    block_shift: u8,
}

impl From<Vec<Piece>> for Pieces {
    fn from(all: Vec<Piece>) -> Self {
        let Some(last) = all.last().filter(|_| all.len() > 8) else { return Self { all, ..Self::default() } };
        let block_shift = (last.input / all.len() as u32).max(1).ilog2() as u8 + 1;
        let mut by_block = vec![0; (last.input >> block_shift) as usize + 2].into_boxed_slice();
        // Each piece claims the first block that starts in or after it; the rest inherit from the block before.
        for (index, piece) in (0..).zip(&all) {
            by_block[u64::from(piece.input).div_ceil(1 << block_shift) as usize] = index;
        }
        by_block.iter_mut().fold(0, |before, block| {
            *block = before.max(*block);
            *block
        });
        Self { all, by_block, block_shift }
    }
}

impl Pieces {
    #[inline(always)]
    pub fn at(&self, offset: u64) -> Option<&Piece> {
        let block = usize::try_from(offset >> self.block_shift).unwrap_or(usize::MAX);
        let mut index = self.by_block.get(block).or(self.by_block.last()).map_or(0, |&index| index as usize);
        while self.all.get(index + 1).is_some_and(|next| u64::from(next.input) <= offset) {
            index += 1;
        }
        self.all.get(index)
    }
}

impl std::ops::Deref for Pieces {
    type Target = [Piece];

    fn deref(&self) -> &[Piece] {
        &self.all
    }
}

/// Bytes that the linker appends to a section, such as veneers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trailer {
    pub alignment: u64,
    pub size: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Edit {
    pub size: u64,
    /// In input order, the first at offset zero. Without any, offsets do not change.
    pub pieces: Pieces,
    /// In place of the pieces, for debug strings.
    pub strings: Option<MovedStrings>,
    /// New bytes, in place of the kept pieces.
    pub contents: Option<Vec<u8>>,
    pub trailer: Option<Trailer>,
    /// Nothing is left of the section, not even its alignment.
    pub is_absent: bool,
    /// It was folded: each of its offsets stands for the same one in that section.
    pub same_as: Option<SectionId>,
}

impl Edit {
    pub fn resized(size: u64) -> Self {
        Self { size, ..Self::default() }
    }

    /// A merged section: its pieces are all shared, and it may hold some of the copies.
    fn pooled(pieces: Vec<Piece>, contents: Vec<u8>) -> Self {
        let (size, is_absent) = (contents.len() as u64, contents.is_empty());
        Self { size, pieces: pieces.into(), is_absent, contents: Some(contents), ..Self::default() }
    }

    /// A section of `size` bytes without the `(offset, length)` ranges, which come in order.
    pub fn without(size: u64, ranges: impl IntoIterator<Item = (u32, u32)>) -> Self {
        let ranges = ranges.into_iter();
        let (mut pieces, mut removed) = (Vec::with_capacity(2 * ranges.size_hint().1.unwrap_or(0) + 1), 0);
        pieces.push(Piece::kept(0, 0));
        for (offset, length) in ranges.filter(|range| range.1 > 0) {
            pieces.pop_if(|empty| empty.input == offset);
            pieces.push(Piece::removed(offset, offset - removed));
            removed += length;
            pieces.push(Piece::kept(offset + length, offset + length - removed));
        }
        Self { size: size - u64::from(removed), pieces: pieces.into(), ..Self::default() }
    }

    #[inline(always)]
    pub fn piece_at(&self, offset: u64) -> Option<&Piece> {
        self.pieces.at(offset)
    }

    /// Writes the section's bytes to `out`, which is zeroed and of the new size.
    pub fn copy(&self, input: &[u8], out: &mut [u8]) {
        if let Some(whole) = self.contents.as_deref().or(self.pieces.is_empty().then_some(input)) {
            let length = whole.len().min(out.len());
            return out[..length].copy_from_slice(&whole[..length]);
        }
        for (index, piece) in self.pieces.iter().enumerate().filter(|entry| entry.1.is_kept()) {
            let end = self.pieces.get(index + 1).map_or(input.len(), |next| next.input as usize);
            if let Some(bytes) = input.get(piece.input as usize..end) {
                out[piece.output as usize..][..bytes.len()].copy_from_slice(bytes);
            }
        }
    }
}

/// Threads make the boxes that [`Shapes`] keeps.
type Edits = Vec<Box<Edit>>;

#[derive(Clone)]
pub struct Shapes(IdVec<SectionId, Option<Box<Edit>>>);

impl Shapes {
    pub fn new(sections: usize) -> Self {
        Self(IdVec::filled(None, sections))
    }

    #[inline]
    pub fn edit(&self, id: SectionId) -> Option<&Edit> {
        self.0[id].as_deref()
    }

    /// Takes in a section that was added after the others.
    pub fn admit(&mut self) {
        self.0.push(None);
    }

    pub fn take(&mut self, id: SectionId) -> Option<Box<Edit>> {
        self.0[id].take()
    }

    pub fn set(&mut self, id: SectionId, edit: impl Into<Box<Edit>>) {
        self.0[id] = Some(edit.into());
    }

    #[inline]
    pub fn size(&self, id: SectionId, section: &InputSection) -> u64 {
        self.edit(id).map_or(section.size, |edit| edit.size)
    }

    #[inline]
    pub fn is_absent(&self, id: SectionId, section: &InputSection) -> bool {
        self.edit(id).map_or(section.role == Role::Made(Made::Placeholder), |edit| edit.is_absent)
    }

    /// Where an input offset went. One in a removed piece goes to whatever follows that piece.
    #[inline(always)]
    pub fn locate(&self, id: SectionId, offset: u64) -> (SectionId, u64) {
        let Some(edit) = self.edit(id) else { return (id, offset) };
        if let Some(strings) = &edit.strings {
            return (strings.home, strings.locate(offset as u32).into());
        }
        let (id, edit) = edit.same_as.map_or((id, Some(edit)), |copy| (copy, self.edit(copy)));
        let Some(piece) = edit.and_then(|edit| edit.piece_at(offset)) else { return (id, offset) };
        piece.locate(id, offset)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn the_offset_map_agrees_with_the_copied_bytes(gone in prop::collection::vec(any::<bool>(), 1..40)) {
            let (id, input) = (SectionId::new(0), (0..gone.len() as u8).collect::<Vec<_>>());
            let edit = Edit::without(gone.len() as u64, (0..).zip(&gone).map(|(offset, &gone)| (offset, u32::from(gone))));
            let mut out = vec![0; edit.size as usize];
            edit.copy(&input, &mut out);
            prop_assert_eq!(out, input.iter().copied().filter(|&byte| !gone[usize::from(byte)]).collect::<Vec<_>>());
            let mut shapes = Shapes::new(1);
            shapes.set(id, edit);
            for offset in 0..=gone.len() {
                prop_assert_eq!(shapes.locate(id, offset as u64).1, gone[..offset].iter().filter(|gone| !**gone).count() as u64);
            }
        }
    }
}
