//! Orders the sections inside each wildcard: to leave no padding, to let unwind entries merge, to bring callers near
//! callees, and on RISC-V to bring busy data near gp.
//!
//! Whatever may not move cuts its list into runs, and nothing leaves its run.

use std::ops::Range;

use barelink_image::elf::abi;

use super::pack::{Item, end, pack};
use super::survey::Survey;
use super::work::{Trial, Work};
use crate::bytes::Map;
use crate::ids::SectionId;
use crate::input::word_at;
use crate::pieces::Edit;
use crate::plan::Part;

/// Sections that move as one: a function with its stubs before it.
pub struct Block<'b> {
    pub sections: &'b [SectionId],
    pub item: Item,
}

impl Item {
    pub fn of(work: &Work, trial: &Trial, id: SectionId) -> Self {
        let (section, is_absent) = (work.section(id), work.shapes.is_absent(id, work.section(id)));
        Self { size: trial.shapes.size(id, section), alignment: if is_absent { 1 } else { section.alignment() } }
    }
}

impl Block<'_> {
    pub fn main(&self) -> SectionId {
        self.sections[self.sections.len() - 1]
    }
}

/// The stretches of the plan's inputs whose sections may change places, each after the start of its list.
pub fn movable_runs(work: &Work, facts: &Survey) -> impl Iterator<Item = (usize, Range<usize>)> {
    let is_movable = move |id: SectionId| facts[id].is_free() || work.shapes.is_absent(id, work.section(id));
    let lists = work.plan.outputs.iter().flat_map(|output| &output.parts).filter_map(|part| match part {
        Part::Inputs(_, range) => Some(range.clone()).filter(|range| range.len() > 1),
        Part::Statement(_) => None,
    });
    let runs = lists.filter(|list| work.section(work.plan.inputs[list.start]).is_allocated()).flat_map(move |list| {
        let (start, mut next) = (list.start, list.start);
        work.plan.inputs[list].chunk_by(move |&a, &b| is_movable(a) && is_movable(b)).map(move |run| {
            next += run.len();
            (start, next - run.len()..next)
        })
    });
    runs.filter(|entry| entry.1.len() > 1)
}

/// Gives each run and its address to `arrange`, which returns the new order. The old one is kept if it is no worse.
/// Returns whether the new one was taken.
pub fn rearrange(
    work: &mut Work,
    facts: &Survey,
    trial: &mut Trial,
    arrange: impl Fn(&Work, u64, &[Block]) -> Vec<usize>,
) -> bool {
    let mut inputs = work.plan.inputs.clone();
    let item = |id: SectionId| Item::of(work, trial, id);
    // How far the new order has been laid out.
    let (mut list, mut done, mut at) = (None, 0, 0);
    for (start, run) in movable_runs(work, facts) {
        if list.replace(start) != Some(start) {
            (done, at) = (start, trial.layout.addresses[inputs[start]]);
        }
        (done, at) = (run.start, end(at, inputs[done..run.start].iter().map(|&id| item(id))));
        let block = |sections| {
            let items = || <[SectionId]>::iter(sections).map(|&id| item(id));
            let alignment = items().map(|item| item.alignment).max().unwrap_or(1);
            Block { sections, item: Item { size: end(0, items()), alignment } }
        };
        let blocks: Vec<_> =
            work.plan.inputs[run.clone()].chunk_by(|&before, _| facts[before].leads_next).map(block).collect();
        let order = arrange(work, at, &blocks);
        let arranged = order.into_iter().flat_map(|index| blocks[index].sections);
        inputs[run].iter_mut().zip(arranged).for_each(|(place, &id)| *place = id);
    }
    let old = std::mem::replace(&mut work.plan.inputs, inputs);
    let is_taken = old != work.plan.inputs && work.try_to_improve(trial);
    if !is_taken {
        work.plan.inputs = old;
    }
    is_taken
}

/// Returns whether the trial is out of date.
pub fn order(work: &mut Work, facts: &Survey, trial: &mut Trial) -> bool {
    let is_hollow =
        |&id: &SectionId| work.section(id).size == 0 && facts[id].is_open() && work.shapes.edit(id).is_none();
    let hollow: Vec<_> = work.allocated().filter(is_hollow).collect();
    for &id in &hollow {
        work.shapes.set(id, Edit { is_absent: true, ..Edit::default() });
    }
    // Under `--sort-section` every list is a sorted one.
    if work.options.sort_section.is_some() {
        return true;
    }
    let actions = unwind_actions(work);
    let calls = (!work.is_arm()).then(|| super::riscv::Calls::count(work, trial));
    let is_taken = rearrange(work, facts, trial, |work, start, blocks| match &calls {
        // Zeroed data takes no flash wherever it is.
        _ if blocks.iter().all(|block| work.section(block.main()).data.is_empty()) => (0..blocks.len()).collect(),
        Some(calls) if blocks.iter().any(|block| work.section(block.main()).is_code()) => calls.arrange(blocks),
        _ => pack_groups(start, blocks, |block| actions.get(&block.main()).copied().unwrap_or(0)),
    });
    let has_veneers = trial.layout.trailers.keys().any(|&id| work.section(id).is_code());
    let is_nearer = has_veneers && rearrange(work, facts, trial, |work, _, blocks| super::reach::arrange(work, blocks));
    !is_taken && !is_nearer && !hollow.is_empty()
}

/// Packs the blocks of each key together, with the keys in rising order.
pub fn pack_groups<K: Ord>(start: u64, blocks: &[Block], key: impl Fn(&Block) -> K) -> Vec<usize> {
    let mut sorted: Vec<_> = blocks.iter().map(key).zip(0..).collect();
    sorted.sort();
    let (mut order, mut at) = (Vec::with_capacity(blocks.len()), start);
    for group in sorted.chunk_by(|a, b| a.0 == b.0) {
        let items: Vec<_> = group.iter().map(|entry: &(K, usize)| blocks[entry.1].item).collect();
        let packed = pack(at, &items);
        at = end(at, packed.iter().map(|&position| items[position]));
        order.extend(packed.into_iter().map(|position| group[position].1));
    }
    order
}

/// For code that `.ARM.exidx` can unwind, the entry's own word or else one. Neighbours with equal words share an entry.
fn unwind_actions(work: &Work) -> Map<SectionId, u32> {
    const CANNOT_UNWIND: u32 = 1;
    let indexes = work.allocated().map(|id| work.section(id)).filter(|section| section.kind == abi::SHT_ARM_EXIDX);
    let actions = indexes.filter_map(|index| {
        let word = word_at(index.data.get(4..8)?, 0, work.loaded.format.big_endian);
        let is_inline = index.size == 8 && word >> 31 == 1;
        (word != CANNOT_UNWIND).then_some((index.link?, if is_inline { word } else { 1 }))
    });
    actions.collect()
}
