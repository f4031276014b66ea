//! Orders megabytes of ARM code so that calls need fewer veneers.
//!
//! A breadth-first walk over calls, in both directions, keeps each function near those that it meets (Cuthill–McKee).

use super::order::Block;
use super::work::Work;
use crate::bytes::Map;

/// The reach of a conditional Thumb branch, the shortest that can get a veneer.
const LEAST_REACH: u64 = 1 << 20;
/// A function with more neighbours would pull everything together, and one veneer serves many of its callers.
const MOST_NEIGHBOURS: usize = 32;

pub fn arrange(work: &Work, blocks: &[Block]) -> Vec<usize> {
    if blocks.iter().map(|block| block.item.size).sum::<u64>() < LEAST_REACH {
        return (0..blocks.len()).collect();
    }
    let position: Map<_, _> = blocks.iter().map(Block::main).zip(0..).collect();
    let mut neighbours = vec![Vec::new(); blocks.len()];
    for (from, block) in blocks.iter().enumerate().filter(|entry| work.section(entry.1.main()).is_code()) {
        let mut callees: Vec<usize> =
            work.others_named(block.main(), |_| true).filter_map(|id| position.get(&id).copied()).collect();
        callees.sort_unstable();
        callees.dedup();
        callees.iter().for_each(|&to| neighbours[to].push(from));
        neighbours[from].append(&mut callees);
    }
    let (mut order, mut is_placed) = (Vec::with_capacity(blocks.len()), vec![false; blocks.len()]);
    for first in 0..blocks.len() {
        let mut next = order.len();
        order.extend((!std::mem::replace(&mut is_placed[first], true)).then_some(first));
        while let Some(&block) = order.get(next) {
            let near = neighbours[block].iter().filter(|_| neighbours[block].len() <= MOST_NEIGHBOURS);
            order.extend(near.filter(|&&other| !std::mem::replace(&mut is_placed[other], true)));
            next += 1;
        }
    }
    order
}
