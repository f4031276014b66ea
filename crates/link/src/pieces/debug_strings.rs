//! Makes debug strings unique. They are many and no part of the image, so they need not lie as in GNU ld's output.

use hashbrown::HashTable;

use super::{Edit, Piece};
use crate::bytes::{hash, widen};
use crate::ids::SectionId;
use crate::input::Inputs;
use crate::parallel;

/// Large groups are divided by hash into this many pools, which threads can fill apart. The number is fixed, so the
/// output does not depend on how many threads there are.
const POOLS: usize = 4;
const MANY_STRINGS: usize = 20_000;

/// Gathers each distinct string in one of the group's first sections.
pub fn make_unique(inputs: &Inputs, group: &[SectionId], threads: bool) -> std::vec::IntoIter<Box<Edit>> {
    // Until a string is looked up, its piece holds its hash.
    let all_pieces = parallel::map(group, threads, |&id| {
        let (data, mut start) = (inputs.sections[id].data, 0);
        let mut pieces = Vec::with_capacity(memchr::memchr_iter(0, data).count() + 1);
        for_each_zero(data, |end| {
            pieces.push(Piece::shared(start as u32, group[0], hash(&data[start..end])));
            start = end + 1;
        });
        pieces.extend((start < data.len()).then(|| Piece::shared(start as u32, group[0], hash(&data[start..]))));
        pieces
    });
    let count = all_pieces.iter().map(Vec::len).sum::<usize>();
    let homes = &group[..if count >= MANY_STRINGS && group.len() >= POOLS { POOLS } else { 1 }];
    // The tables use the lowest and highest bits of the hash.
    let pool_of = |hash: u32| (hash as usize >> 22) & (homes.len() - 1);
    // Each pool gives its bytes, and the offsets of the strings that it saw, section by section.
    let mut pools = parallel::map(homes, threads, |&home| {
        let (mut pool, mut known) = (Vec::new(), HashTable::<(u32, u32)>::with_capacity(count / homes.len() / 8));
        let (mut offsets, mut starts) =
            (Vec::with_capacity(count / homes.len() * 9 / 8), Vec::with_capacity(group.len()));
        for (&id, pieces) in group.iter().zip(&all_pieces) {
            let data = inputs.sections[id].data;
            starts.push(offsets.len());
            for (index, piece) in pieces.iter().enumerate().filter(|entry| homes[pool_of(entry.1.output)] == home) {
                let end = pieces.get(index + 1).map_or(data.len(), |next| next.input as usize);
                let (string, hash) = (&data[piece.input as usize..end], piece.output);
                let is_same = |&(own, offset): &(u32, u32)| own == hash && pool[offset as usize..].starts_with(string);
                let entry = known.entry(widen(hash), is_same, |entry| widen(entry.0)).or_insert_with(|| {
                    let offset = pool.len() as u32;
                    pool.extend_from_slice(string);
                    pool.extend((string.last() != Some(&0)).then_some(0));
                    (hash, offset)
                });
                offsets.push(entry.get().1);
            }
        }
        (pool, offsets, starts)
    });
    let contents = pools.iter_mut().map(|pool| std::mem::take(&mut pool.0)).chain(std::iter::repeat_with(Vec::new));
    let mut parts: Vec<_> = all_pieces.into_iter().zip(contents).enumerate().collect();
    parallel::map_mut(&mut parts, threads, |(position, (pieces, contents))| {
        let mut next: [usize; POOLS] = std::array::from_fn(|pool| pools.get(pool).map_or(0, |pool| pool.2[*position]));
        for piece in pieces.iter_mut() {
            let pool = pool_of(piece.output);
            *piece = Piece::shared(piece.input, homes[pool], pools[pool].1[next[pool]]);
            next[pool] += 1;
        }
        Edit::pooled(std::mem::take(pieces), std::mem::take(contents))
    })
    .into_iter()
}

/// Most strings are a few bytes long, where starting a search for each would cost more than the search.
#[inline]
fn for_each_zero(data: &[u8], mut found: impl FnMut(usize)) {
    let (blocks, rest) = data.as_chunks::<32>();
    for (index, block) in blocks.iter().enumerate() {
        // This compiles to vector comparisons.
        let mut zeros = block.iter().enumerate().fold(0_u32, |zeros, (bit, &byte)| zeros | u32::from(byte == 0) << bit);
        while zeros != 0 {
            found(32 * index + zeros.trailing_zeros() as usize);
            zeros &= zeros - 1;
        }
    }
    memchr::memchr_iter(0, rest).for_each(|at| found(32 * blocks.len() + at));
}
