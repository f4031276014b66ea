//! Makes debug strings unique. They are many and no part of the image, so they need not lie as in GNU ld's output.
//!
//! Each thread pools the strings of a run of sections, and the pools are then pooled in order. Whatever the number of
//! threads, the strings end up in order of first appearance.

use hashbrown::HashTable;

use super::{Edit, Edits};
use crate::bytes::{hash, widen};
use crate::ids::SectionId;
use crate::input::Inputs;
use crate::parallel;

/// Each further run costs the hashing of its distinct strings once more.
const MAX_RUNS: usize = 6;
const LEAST_RUN_SIZE: usize = 128 << 10;
const BYTES_PER_NEW_STRING: usize = 160;
const BLOCK_SIZE: usize = 32;

/// Where the strings of one section went. Half of all debug relocations ask, and the answer takes no branch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MovedStrings {
    pub home: SectionId,
    blocks: Box<[Block]>,
    /// What to add to an offset in each string, and last to the section's end.
    shifts: Box<[u32]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Block {
    /// A bit for each byte that ends a string.
    ends: u32,
    ends_before: u32,
}

impl MovedStrings {
    /// The offset in [`Self::home`].
    #[inline(always)]
    pub fn locate(&self, offset: u32) -> u32 {
        let block = self.blocks[(offset as usize / BLOCK_SIZE).min(self.blocks.len() - 1)];
        let below = (1 << (offset as usize % BLOCK_SIZE)) - 1;
        offset.wrapping_add(self.shifts[(block.ends_before + (block.ends & below).count_ones()) as usize])
    }

    /// Calls `visit` with the range of each string, terminator included, and its shift.
    #[inline(always)]
    fn for_each(&mut self, mut visit: impl FnMut(std::ops::Range<usize>, &mut u32)) {
        let (mut start, mut shifts) = (0, self.shifts.iter_mut());
        for (index, &Block { mut ends, .. }) in self.blocks.iter().enumerate() {
            while ends != 0
                && let Some(shift) = shifts.next()
            {
                let end = BLOCK_SIZE * index + ends.trailing_zeros() as usize + 1;
                visit(start..end, shift);
                (start, ends) = (end, ends & (ends - 1));
            }
        }
    }
}

#[derive(Default)]
struct Pool {
    bytes: Vec<u8>,
    /// Each string's hash and offset.
    known: HashTable<(u32, u32)>,
    hashes: Vec<u32>,
}

impl Pool {
    fn add(&mut self, data: &[u8], home: SectionId) -> MovedStrings {
        if data.last().is_some_and(|&last| last != 0) {
            return self.add(&[data, &[0]].concat(), home);
        }
        let (whole, rest) = data.as_chunks::<BLOCK_SIZE>();
        let last = std::array::from_fn(|at| rest.get(at).copied().unwrap_or(1));
        let mut count = 0;
        let block_of = |bytes: &[u8; BLOCK_SIZE]| {
            // This compiles to two vector comparisons.
            let ends = (0..BLOCK_SIZE).fold(0, |ends, at| ends | u32::from(bytes[at] == 0) << at);
            count += ends.count_ones();
            Block { ends, ends_before: count - ends.count_ones() }
        };
        let blocks = whole.iter().chain([&last]).map(block_of).collect();
        let mut moved = MovedStrings { home, blocks, shifts: vec![0; count as usize + 1].into() };

        // Hashing first lets the processor wait for several table entries at once.
        let Self { bytes, known, hashes } = self;
        hashes.clear();
        moved.for_each(|range, _| hashes.push(hash(&data[range])));
        let mut hashes = hashes.iter();
        moved.for_each(|range, shift| {
            let (string, hash) = (&data[range.clone()], hashes.next().copied().unwrap_or(0));
            let is_same = |&(own, offset): &(u32, u32)| own == hash && bytes[offset as usize..].starts_with(string);
            let offset = known.find(widen(hash), is_same).map(|entry| entry.1).unwrap_or_else(|| {
                let offset = bytes.len() as u32;
                known.insert_unique(widen(hash), (hash, offset), |entry| widen(entry.0));
                bytes.extend_from_slice(string);
                offset
            });
            *shift = offset.wrapping_sub(range.start as u32);
        });
        moved
    }
}

/// Gathers each distinct string in the group's first section.
pub fn make_unique(inputs: &Inputs, group: &[SectionId], threads: bool) -> Edits {
    let sections: Vec<_> = group.iter().map(|&id| inputs.sections[id].data).collect();
    let size = sections.iter().map(|data| data.len()).sum::<usize>();
    let count = (size / LEAST_RUN_SIZE).clamp(1, MAX_RUNS.min(parallel::threads(threads)));
    let (bytes, moved) = pool(&sections, count, group[0]);
    let mut contents = std::iter::once(bytes);
    let edit = |moved| Edit { strings: Some(moved), ..Edit::pooled(Vec::new(), contents.next().unwrap_or_default()) };
    moved.into_iter().map(edit).map(Box::new).collect()
}

fn pool(sections: &[&[u8]], runs: usize, home: SectionId) -> (Vec<u8>, Vec<MovedStrings>) {
    let (share, mut filled) = (sections.iter().map(|data| data.len()).sum::<usize>() / runs + 1, 0);
    let runs: Vec<_> = sections
        .split_inclusive(|data| {
            filled += data.len();
            filled / share > (filled - data.len()) / share
        })
        .collect();
    let mut pooled = parallel::map(&runs, true, |run| {
        // Growing the table would take longer than filling it.
        let guess = run.iter().map(|data| data.len()).sum::<usize>() / BYTES_PER_NEW_STRING;
        let mut pool = Pool { known: HashTable::with_capacity(guess), ..Pool::default() };
        let moved: Vec<_> = run.iter().map(|data| pool.add(data, home)).collect();
        (pool, moved)
    })
    .into_iter();
    let (mut pool, mut all) = pooled.next().unwrap_or_default();
    for (later, mut moved) in pooled {
        drop(later.known);
        let onward = pool.add(&later.bytes, home);
        parallel::map_mut(&mut moved, false, |moved| {
            moved.for_each(|range, shift| {
                let start = range.start as u32;
                *shift = onward.locate(start.wrapping_add(*shift)).wrapping_sub(start);
            })
        });
        all.append(&mut moved);
    }
    (pool.bytes, all)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::ids::Id;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn every_offset_finds_its_text_in_any_number_of_runs(texts in prop::collection::vec("[ab\0]{1,80}", 1..8), runs in 2..5_usize) {
            let sections: Vec<_> = texts.iter().map(String::as_bytes).collect();
            let (bytes, moved) = pool(&sections, runs, SectionId::new(0));
            prop_assert_eq!(&bytes, &pool(&sections, 1, SectionId::new(0)).0);
            let strings: Vec<_> = bytes.split_inclusive(|&byte| byte == 0).collect();
            prop_assert_eq!(strings.len(), strings.iter().collect::<std::collections::BTreeSet<_>>().len());
            let string_at = |data: &[u8], at: usize| data[at..].split(|&byte| byte == 0).next().map(<[u8]>::to_vec);
            for (data, moved) in sections.iter().zip(moved) {
                for offset in 0..data.len() {
                    prop_assert_eq!(string_at(&bytes, moved.locate(offset as u32) as usize), string_at(data, offset));
                }
            }
        }
    }
}
