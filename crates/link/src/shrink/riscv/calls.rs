//! Orders functions so that as many calls as possible are within the reach of `c.jal` and `c.j`.
//!
//! Each function starts as a chain of its own. Going through the pairs with the most calls for their size first, two
//! chains are joined in whichever direction brings the most calls within reach.

use super::is_compressed;
use crate::bytes::Map;
use crate::ids::SectionId;
use crate::shrink::order::Block;
use crate::shrink::work::{Trial, Work};
use crate::target::riscv_types as types;

const SHORT_REACH: u64 = super::SHORT_REACH as u64;
/// Only the ends of a chain are within reach of another, so a longer one gains nothing.
const LONGEST_CHAIN: u64 = 16 * SHORT_REACH;

/// For each section, the calls that could be short: their offset, and the section and offset that they go to.
pub struct Calls(Map<SectionId, Vec<(u64, SectionId, u64)>>);

#[derive(Default)]
struct Chain {
    blocks: Vec<usize>,
    size: u64,
}

impl Calls {
    pub fn count(work: &Work, trial: &Trial) -> Self {
        let is_64 = work.loaded.format.encoding().is_64;
        let mut calls = Map::<_, Vec<_>>::default();
        for id in work.code().filter(|&id| is_compressed(work, id)) {
            let section = work.section(id);
            for relocation in section.relocations().iter().filter(|it| matches!(it.kind, types::CALL | types::CALL_PLT))
            {
                let jump = section.data.get(relocation.offset as usize..).and_then(|rest| rest.get(4..)?.first_chunk());
                let link = jump.map(|jump| types::destination(u32::from_le_bytes(*jump)));
                if (link == Some(types::ZERO) || (link == Some(types::RA) && !is_64))
                    && let Some((target, _)) = work.referent(id, &relocation)
                    && let Some(to) = target.section()
                {
                    let (to, entry) = trial.shapes.locate(to, target.value);
                    calls.entry(id).or_default().push((trial.shapes.locate(id, relocation.offset).1, to, entry));
                }
            }
        }
        Self(calls)
    }

    pub fn arrange(&self, blocks: &[Block]) -> Vec<usize> {
        let position: Map<_, _> = blocks.iter().map(Block::main).zip(0..).collect();
        let size = |block: usize| blocks[block].item.size;
        // Each call as both of its ends see it: the offset here, the other block, and the offset there.
        let (mut ends, mut weights) = (vec![Vec::new(); blocks.len()], Map::default());
        for (from, block) in blocks.iter().enumerate() {
            for &(offset, to, entry) in self.0.get(&block.main()).into_iter().flatten() {
                if let Some(&to) = position.get(&to).filter(|&&to| to != from) {
                    ends[from].push((offset, to, entry));
                    ends[to].push((entry, from, offset));
                    *weights.entry((from.min(to), from.max(to))).or_insert(0_u64) += 1;
                }
            }
        }
        let density = |(&(a, b), &calls): (&(usize, usize), &u64)| ((size(a) + size(b) + 64) * 256 / calls, a, b);
        let mut pairs: Vec<_> = weights.iter().map(density).collect();
        pairs.sort_unstable();

        let mut chains: Vec<_> =
            (0..blocks.len()).map(|block| Chain { blocks: vec![block], size: size(block) }).collect();
        let (mut chain_of, mut starts) = ((0..blocks.len()).collect::<Vec<_>>(), vec![0; blocks.len()]);
        for (_, a, b) in pairs {
            let mut pair = [chain_of[a], chain_of[b]];
            pair.sort_by_key(|&chain| chains[chain].blocks.len());
            let [small, large] = pair;
            if small == large || chains[small].size + chains[large].size > LONGEST_CHAIN {
                continue;
            }
            // The distance from a place to the front of its chain once that is turned or not, and to its back.
            let margins = |block: usize, offset: u64, is_turned: bool| {
                let whole = chains[chain_of[block]].size;
                let front = offset + if is_turned { whole - starts[block] - size(block) } else { starts[block] };
                [front, whole.saturating_sub(front)]
            };
            // Which chain is first, and whether the small one is turned.
            let mut scores = [(false, false), (true, false), (false, true), (true, true)].map(|way| (0, way));
            for &block in &chains[small].blocks {
                for &(here, other, there) in ends[block].iter().filter(|end| chain_of[end.1] == large) {
                    for (score, (is_small_first, is_turned)) in &mut scores {
                        let side = usize::from(*is_small_first);
                        let distance = margins(block, here, *is_turned)[side] + margins(other, there, false)[1 - side];
                        *score += if distance < SHORT_REACH { 4 * SHORT_REACH - distance } else { 0 };
                    }
                }
            }
            let Some((1.., (is_small_first, is_turned))) = scores.into_iter().max() else { continue };
            let mut joined = std::mem::take(&mut chains[small]);
            if is_turned {
                joined.blocks.reverse();
            }
            let chain = &mut chains[large];
            let at = if is_small_first { 0 } else { chain.blocks.len() };
            chain.blocks.splice(at..at, joined.blocks);
            chain.size = 0;
            for &block in &chain.blocks {
                (chain_of[block], starts[block]) = (large, chain.size);
                chain.size += size(block);
            }
        }
        chains.into_iter().flat_map(|chain| chain.blocks).collect()
    }
}
