//! Moves the data with the most uses for its size into the 4 KiB that gp reaches.

use crate::bytes::Map;
use crate::shrink::order::{pack_groups, rearrange};
use crate::shrink::survey::Survey;
use crate::shrink::work::{Trial, Work};
use crate::target::riscv_types as types;

const REACH: u64 = 2048;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Below,
    Within,
    Above,
}

pub fn order(work: &mut Work, facts: &Survey, trial: &mut Trial) {
    let is_usable = !work.options.no_relax_gp && work.options.sort_section.is_none();
    let Some(gp) = work.view(trial).address_of(b"__global_pointer$").filter(|_| is_usable) else { return };
    let mut uses = Map::default();
    for id in work.allocated().filter(|&id| work.section(id).is_code()) {
        for relocation in
            work.section(id).relocations().iter().filter(|it| matches!(it.kind, types::HI20 | types::PCREL_HI20))
        {
            if let Some(data) = work.referent(id, &relocation).and_then(|(target, _)| target.section()) {
                *uses.entry(data).or_insert(0_u64) += 1;
            }
        }
    }
    let (low, high) = (gp.saturating_sub(REACH), gp.saturating_add(REACH));
    rearrange(work, facts, trial, |work, start, blocks| {
        let end = blocks.iter().fold(start, |end, block| end.saturating_add(block.item.size));
        let (mut below, mut within) = (low.saturating_sub(start), end.min(high).saturating_sub(start.max(low)));
        if within == 0 || blocks.iter().any(|block| work.section(block.main()).is_code()) {
            return (0..blocks.len()).collect();
        }
        let uses_of = |index: usize| uses.get(&blocks[index].main()).copied().unwrap_or(0);
        let mut ranking: Vec<_> = (0..blocks.len()).collect();
        ranking.sort_by_key(|&index| {
            blocks[index].item.size.saturating_mul(1024).checked_div(uses_of(index)).unwrap_or(u64::MAX)
        });
        let mut places = Map::default();
        for &index in ranking.iter().filter(|&&index| uses_of(index) > 0) {
            if let Some(left) = within.checked_sub(blocks[index].item.size) {
                within = left;
                places.insert(blocks[index].main(), Place::Within);
            }
        }
        for block in ranking.iter().rev().map(|&index| &blocks[index]) {
            if below > 0 && !places.contains_key(&block.main()) {
                below = below.saturating_sub(block.item.size);
                places.insert(block.main(), Place::Below);
            }
        }
        pack_groups(start, blocks, |block| places.get(&block.main()).copied().unwrap_or(Place::Above))
    });
}
