//! Moves the data with the most uses for its size into the 4 KiB that gp reaches.

use barelink_script::ast::{Expr, UnaryOp};

use super::GLOBAL_POINTER;
use crate::bytes::{Map, Set};
use crate::ids::SectionId;
use crate::input::Flags;
use crate::plan::Part;
use crate::script::Item;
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
    let Some(gp) = work.view(trial).address_of(GLOBAL_POINTER).filter(|_| is_usable) else { return };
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
    move_past_gp(work, facts, trial, &uses, gp);
    let gp = work.view(trial).address_of(GLOBAL_POINTER).unwrap_or(gp);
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

/// Scripts set gp after `.data`, so that it reaches only what follows. Busy data moves to the list after that statement.
fn move_past_gp(work: &mut Work, facts: &Survey, trial: &mut Trial, uses: &Map<SectionId, u64>, gp: u64) -> Option<()> {
    let assignment = |part: &Part| match *part {
        Part::Statement(Item::Assign(id)) => Some(work.loaded.script.assignments[id].syntax),
        _ => None,
    };
    let sets_gp = |part: &Part| assignment(part).is_some_and(|it| it.target == GLOBAL_POINTER);
    let is_no_bound = |part: &&Part| {
        let aligns =
            assignment(part).is_some_and(|it| it.moves_dot() && matches!(it.value, Expr::Unary(UnaryOp::Align, _)));
        aligns || matches!(part, Part::Inputs(..))
    };
    let is_list = |part: &&Part| matches!(part, Part::Inputs(..));
    let parts = || work.plan.outputs.iter().flat_map(|output| &output.parts);
    let own = work.plan.outputs.iter().map(|output| &output.parts).find(|parts| parts.iter().any(sets_gp))?;
    let (before, after) = own.split_at(own.iter().position(sets_gp)?);
    after[1..].iter().take_while(is_no_bound).find(is_list)?;
    let destination = parts().take_while(|part| !sets_gp(part)).filter(is_list).count();

    let mut ranking: Vec<_> = uses.keys().copied().filter(|&id| work.section(id).flags.has(Flags::WRITE)).collect();
    ranking.sort_unstable_by_key(|id| (work.section(*id).size.saturating_mul(1024) / uses[id], *id));
    let mut room = 2 * REACH;
    ranking.retain(|&id| room.checked_sub(work.section(id).size).map(|left| room = left).is_some());
    let busy: Set<_> = ranking.into_iter().collect();
    let is_wanted = |id: &SectionId| {
        busy.contains(id) && facts[*id].is_free() && trial.layout.addresses[*id] < gp.saturating_sub(REACH)
    };
    let sources = before.iter().rev().take_while(is_no_bound).flat_map(|part| trial.layout.inputs_of(part));
    let moved: Vec<_> = sources.copied().filter(is_wanted).collect();
    moved.first()?;

    let (is_moved, mut old) = (moved.iter().copied().collect::<Set<_>>(), Vec::new());
    work.edit_inputs(|list| {
        old.push(list.clone());
        list.retain(|id| !is_moved.contains(id));
        if old.len() == destination + 1 {
            list.splice(..0, moved.iter().copied());
        }
    });
    if !work.try_to_improve(trial) {
        let mut old = old.into_iter();
        work.edit_inputs(|list| *list = old.next().unwrap_or_default());
    }
    Some(())
}
