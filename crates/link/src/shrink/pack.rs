//! Orders items of given sizes and alignments so that little padding falls between them.
//!
//! The most strictly aligned items go first. Whenever the next address does not suit one of them, the gap is closed
//! with a less demanding item whose size leaves the smallest gap.

use std::collections::VecDeque;

#[derive(Clone, Copy, Debug)]
pub struct Item {
    pub size: u64,
    pub alignment: u64,
}

/// Items are told apart by their size modulo this. Stricter alignments are rare, and leave gaps for whole items.
const GRAIN: u64 = 16;
/// How many items are tried in one such gap.
const MOST_FILLERS: usize = 1000;

/// The address after `items` in the given order.
pub fn end(start: u64, items: impl IntoIterator<Item = Item>) -> u64 {
    items.into_iter().fold(start, |at, item| at.wrapping_add(gap(at, item.alignment)).wrapping_add(item.size))
}

fn gap(address: u64, alignment: u64) -> u64 {
    address.wrapping_neg() & (alignment - 1)
}

/// The indexes of `items` in an order that ends no later than their own.
pub fn pack(start: u64, items: &[Item]) -> Vec<usize> {
    let (mut strict, loose): (Vec<_>, Vec<_>) = (0..items.len()).partition(|&it| items[it].alignment > GRAIN);
    let mut loose = VecDeque::from(loose);
    strict.sort_by_key(|&index| std::cmp::Reverse(items[index].alignment));
    let (mut order, mut at) = (Vec::with_capacity(items.len()), start);
    for index in strict {
        let mut room = gap(at, items[index].alignment);
        for _ in 0..if room >= GRAIN { loose.len().min(MOST_FILLERS) } else { 0 } {
            let Some(filler) = loose.pop_front() else { break };
            let used = end(at, [items[filler]]).wrapping_sub(at);
            if used <= room {
                (at, room) = (at.wrapping_add(used), room - used);
                order.push(filler);
            } else {
                loose.push_back(filler);
            }
        }
        at = end(at, [items[index]]);
        order.push(index);
    }

    // By the alignment's logarithm, then by the size's remainder.
    let mut piles = vec![vec![VecDeque::new(); GRAIN as usize]; GRAIN.ilog2() as usize + 1];
    for index in loose {
        piles[items[index].alignment.ilog2() as usize][(items[index].size % GRAIN) as usize].push_back(index);
    }
    while let Some(top) = piles.iter().rposition(|piles| piles.iter().any(|pile| !pile.is_empty())) {
        let missing = gap(at, 1 << top);
        let heads = |level: usize| piles[level].iter().filter_map(|pile| pile.front().copied());
        let left = |&index: &usize| gap(at.wrapping_add(items[index].size), 1 << top);
        let fitting = (0..top).rev().filter(|&level| missing > 0 && gap(at, 1 << level) == 0).flat_map(heads);
        let filler = fitting.min_by_key(left).filter(|filler| left(filler) < missing);
        let Some(index) = filler.or_else(|| heads(top).min()) else { break };
        piles[items[index].alignment.ilog2() as usize][(items[index].size % GRAIN) as usize].pop_front();
        at = end(at, [items[index]]);
        order.push(index);
    }
    let is_better = at.wrapping_sub(start) < end(start, items.iter().copied()).wrapping_sub(start);
    if is_better { order } else { (0..items.len()).collect() }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn gaps_are_closed_with_smaller_items() {
        let items = [(6, 4), (6, 4), (8, 8), (3, 1), (2, 2), (10, 2)].map(|(size, alignment)| Item { size, alignment });
        assert_eq!(end(0, items), 40);
        assert_eq!(end(0, pack(0, &items).into_iter().map(|index| items[index])), 35);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn each_item_is_placed_once_and_nothing_grows(start in 0..64_u64, shapes in prop::collection::vec((0..70_u64, 0..8_u32), 0..40)) {
            let items: Vec<_> = shapes.into_iter().map(|(size, power)| Item { size, alignment: 1 << power }).collect();
            let mut order = pack(start, &items);
            prop_assert!(end(start, order.iter().map(|&index| items[index])) <= end(start, items.iter().copied()));
            order.sort_unstable();
            prop_assert!(order.into_iter().eq(0..items.len()));
        }
    }
}
