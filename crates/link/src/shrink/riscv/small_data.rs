//! Moves the data with the most uses for its size into the 4 KiB that gp reaches.

use barelink_script::ast::{Expr, UnaryOp};

use super::GLOBAL_POINTER;
use super::global_pointer::aim_at_constants;
use super::program::Program;
use crate::bytes::{Map, Set};
use crate::ids::SectionId;
use crate::input::Flags;
use crate::plan::Part;
use crate::script::Item;
use crate::shrink::order::{pack_groups, rearrange};
use crate::shrink::survey::Survey;
use crate::shrink::work::{Trial, Work};
use crate::target::riscv_types as types;

/// On either side of gp.
pub const REACH: u64 = 2048;

/// For each section, how many upper parts of addresses in it could go.
pub struct Uses(Map<SectionId, u64>);

impl Uses {
    pub fn count(work: &Work, trial: &Trial, is_counted: impl Fn(SectionId) -> bool) -> Self {
        let mut uses = Map::default();
        for id in work.code().filter(|&id| is_counted(id)) {
            let mut upper = None;
            for relocation in work.section(id).relocations().iter() {
                let is_upper = matches!(relocation.kind, types::HI20 | types::PCREL_HI20);
                if let Some(upper) = std::mem::replace(&mut upper, is_upper.then_some(relocation))
                    && relocation.kind == types::RELAX
                    && let Some((target, _)) = work.referent(id, &upper)
                    && let Some(data) = target.section()
                {
                    *uses.entry(trial.shapes.locate(data, target.value).0).or_insert(0) += 1;
                }
            }
        }
        Self(uses)
    }

    pub fn of(&self, id: SectionId) -> u64 {
        self.0.get(&id).copied().unwrap_or(0)
    }

    /// In 1024ths.
    pub fn bytes_per_use(&self, id: SectionId, size: u64) -> u64 {
        size.saturating_mul(1024).checked_div(self.of(id)).unwrap_or(u64::MAX)
    }

    /// Those of the sections that start within reach of `gp`.
    pub fn near(&self, trial: &Trial, gp: u64) -> u64 {
        self.0.iter().filter(|entry| trial.layout.addresses[*entry.0].abs_diff(gp) <= REACH).map(|entry| entry.1).sum()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Below,
    Within,
    Above,
}

pub fn order(work: &mut Work, facts: &Survey, trial: &mut Trial, program: &mut Program) {
    let is_usable = !work.options.no_relax_gp && work.options.sort_section.is_none();
    let Some(gp) = work.view(trial).address_of(GLOBAL_POINTER).filter(|_| is_usable) else { return };
    let uses = Uses::count(work, trial, |_| true);
    let is_far = |&id: &SectionId| {
        let (start, size) = (trial.layout.addresses[id], work.section(id).size);
        work.section(id).flags.has(Flags::WRITE)
            && start.abs_diff(gp).max(start.wrapping_add(size).abs_diff(gp)) > REACH
    };
    if uses.0.keys().any(is_far) {
        move_past_gp(work, facts, trial, &uses, gp);
        move_near_gp(work, facts, trial, &uses);
    }
    aim_at_constants(work, facts, trial, program, &uses);
}

fn move_near_gp(work: &mut Work, facts: &Survey, trial: &mut Trial, uses: &Uses) {
    let gp = work.view(trial).address_of(GLOBAL_POINTER).unwrap_or(0);
    let (low, high) = (gp.saturating_sub(REACH), gp.saturating_add(REACH));
    rearrange(work, facts, trial, |work, start, blocks| {
        let end = blocks.iter().fold(start, |end, block| end.saturating_add(block.item.size));
        let (mut below, mut within) = (low.saturating_sub(start), end.min(high).saturating_sub(start.max(low)));
        if within == 0 || blocks.iter().any(|block| work.section(block.main()).is_code()) {
            return (0..blocks.len()).collect();
        }
        let uses_of = |index: usize| uses.of(blocks[index].main());
        let mut ranking: Vec<_> = (0..blocks.len()).collect();
        ranking.sort_by_key(|&index| uses.bytes_per_use(blocks[index].main(), blocks[index].item.size));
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
fn move_past_gp(work: &mut Work, facts: &Survey, trial: &mut Trial, uses: &Uses, gp: u64) -> Option<()> {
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

    let mut ranking: Vec<_> = uses.0.keys().copied().filter(|&id| work.section(id).flags.has(Flags::WRITE)).collect();
    ranking.sort_unstable_by_key(|&id| (uses.bytes_per_use(id, work.section(id).size), id));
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
