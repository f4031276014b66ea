//! Stores equal strings and constants once (`SHF_MERGE`).
//!
//! Sections merge with those of the same output section, entry size and alignment.

use barelink_image::elf::abi;

use super::Shapes;
use super::debug_strings::make_unique;
use super::pool::Pool;
use crate::dialect::Dialect;
use crate::grouping;
use crate::ids::SectionId;
use crate::input::{Flags, InputSection, Inputs, Role};
use crate::parallel;
use crate::plan::Plan;

pub fn merge(inputs: &Inputs, plan: &Plan, dialect: Dialect, shapes: &mut Shapes) {
    // In the order of loading, in which the code from link-time optimisation comes last.
    let mergeable = inputs.select(|id| plan.is_placed(id) && is_mergeable(&inputs.sections[id]));
    let mut groups = grouping::by_key(inputs.warmed(&mergeable, |_| []).map(|(id, section)| {
        let flags = section.flags.only(Flags::STRINGS | Flags::ALLOC);
        ((plan.output_of[id], flags, section.entry_size, section.alignment_log2), id)
    }));
    let size = |group: &[SectionId]| group.iter().map(|&id| inputs.sections[id].size).sum::<u64>();
    // Offsets in pieces are 32 bits wide.
    groups.retain(|group| size(group) < 1 << 31);
    let threads = groups.iter().map(|group| size(group)).sum::<u64>() > 256 << 10;
    let edits = parallel::map(&groups, threads, |group| {
        let first = &inputs.sections[group[0]];
        let is_debug_text = first.role == Role::Debug
            && first.flags.has(Flags::STRINGS)
            && first.entry_size == 1
            && first.alignment() == 1;
        if is_debug_text {
            make_unique(inputs, group, threads)
        } else {
            Pool::of(inputs, group, dialect).into_edits(inputs, group, dialect)
        }
    });
    for (id, edit) in groups.iter().flatten().zip(edits.into_iter().flatten()) {
        shapes.set(*id, edit);
    }
}

#[inline]
fn is_mergeable(section: &InputSection) -> bool {
    let (entry, alignment) = (u64::from(section.entry_size), section.alignment());
    section.flags.has(Flags::MERGE)
        && section.kind != abi::SHT_NOBITS
        && section.relocations().is_empty()
        && entry > 0
        && section.size > 0
        && section.size.is_multiple_of(entry)
        && (entry.is_multiple_of(alignment) || (section.flags.has(Flags::STRINGS) && entry.is_power_of_two()))
}
