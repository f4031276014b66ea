//! Drops the unwind tables of a program that never reads them, and with them what only they keep alive.
//!
//! `.ARM.exidx` names a personality routine, which brings the whole unwinder, which is the only reader of
//! `.ARM.exidx`. So liveness is worked out again as if the tables were not there. If nothing that is left can find
//! them, they go.

use barelink_diag::Result;
use barelink_image::elf::abi;
use barelink_script::ast::{Expr, Query};

use super::work::Work;
use crate::bytes::Set;
use crate::gc;
use crate::ids::{AssignId, OutputId, SectionId, SlotId};
use crate::input::{InputSection, Made, Role};
use crate::pieces::Frames;
use crate::plan::Part;
use crate::script::{Item, Statement};
use crate::symbols::Site;

fn is_table(section: &InputSection) -> bool {
    section.is_allocated()
        && (section.kind == abi::SHT_ARM_EXIDX
            || matches!(section.role, Role::EhFrame | Role::Made(Made::EhFrameHeader))
            || section.name.starts_with(b".ARM.extab"))
}

/// The `.eh_frame` sections that went, or `None` if nothing did.
pub fn drop_unused(work: &mut Work) -> Result<Option<Vec<SectionId>>> {
    let tables: Vec<_> = work.allocated().filter(|&id| is_table(work.section(id))).collect();
    // The loader of a position-independent program has been promised its relocations.
    if tables.is_empty() || work.options.is_position_independent() {
        return Ok(None);
    }
    let pointers = pointers(work);
    let sections = &mut work.loaded.inputs.sections;
    let roles: Vec<_> = tables.iter().map(|&id| std::mem::replace(&mut sections[id].role, Role::Consumed)).collect();
    let live = gc::collect(work.options, work.loaded, work.assignments, &Frames::default());
    tables.iter().zip(&roles).for_each(|(&id, &role)| work.loaded.inputs.sections[id].role = role);
    let live = live?;

    let finds_tables = |user: SectionId| {
        work.sites_named(user).any(|site| match site {
            // The start files hand `.eh_frame` to an unwinder if there is one, and that has a name to look for.
            Site::Section(id) => is_table(work.section(id)) && work.section(id).size > 0,
            Site::Slot(slot) => pointers.contains(&slot),
            _ => false,
        })
    };
    let readers = [&b"_Unwind_Find_FDE"[..], b"_Unwind_RaiseException", b"_Unwind_Backtrace", b"__register_frame_info"];
    let mut readers =
        readers.into_iter().filter_map(|name| work.loaded.symbols[work.loaded.symbols.find(name)?].own.section());
    if readers.any(|id| live.is_live(id)) || work.allocated().any(|id| live.is_live(id) && finds_tables(id)) {
        return Ok(None);
    }

    // An empty table is a marker that code may point at, and weighs nothing.
    let is_marker = |id: SectionId| is_table(work.section(id)) && work.section(id).size == 0;
    let is_gone = |&id: &SectionId| !live.is_live(id) && !is_marker(id);
    // Merged sections point into each other, so they stay until their entries are dropped one by one.
    let is_shared = |id: SectionId| work.shapes.edit(id).is_some_and(|edit| edit.contents.is_some());
    let is_tied = |&id: &SectionId| work.section(id).is_allocated() || work.section(id).link.is_some();
    let gone: Vec<_> =
        work.plan.inputs.iter().copied().filter(is_tied).filter(is_gone).filter(|&id| !is_shared(id)).collect();
    for &id in &gone {
        work.plan.output_of[id] = None;
        work.live.withdraw(id);
    }
    let set: Set<_> = gone.iter().copied().collect();
    work.edit_inputs(|list| list.retain(|id| !set.contains(id)));
    work.refresh_frames();
    Ok(Some(gone.into_iter().filter(|&id| work.section(id).role == Role::EhFrame).collect()))
}

/// The script symbols that may be the start of a table.
fn pointers(work: &Work) -> Set<SlotId> {
    let (script, mut found) = (&work.loaded.script, Set::<AssignId>::default());
    let holds_table = |part: &Part| match part {
        Part::Inputs(_, range) => work.plan.inputs[range.clone()].iter().any(|&id| is_table(work.section(id))),
        Part::Statement(_) => false,
    };
    let (mut outputs, mut latest) = (Vec::<OutputId>::new(), None);
    for statement in &work.plan.statements {
        let is_symbol = |id: AssignId| !script.assignments[id].syntax.moves_dot();
        let id = match *statement {
            Statement::Assign(id) if is_symbol(id) => {
                latest = Some(id);
                continue;
            }
            Statement::Section(id) => id,
            _ => continue,
        };
        let mut is_first = true;
        for part in &work.plan.outputs[id].parts {
            match part {
                Part::Statement(Item::Assign(id)) if is_symbol(*id) => latest = Some(*id),
                Part::Inputs(_, range) => {
                    let start = latest.take().filter(|_| holds_table(part) && !work.plan.outputs[id].is_orphan);
                    found.extend(start);
                    outputs.extend((is_first && holds_table(part)).then_some(id));
                    is_first &= range.is_empty();
                }
                Part::Statement(_) => {}
            }
        }
        latest = None;
    }
    let mut names = Set::default();
    for (id, assignment) in script.assignments.entries() {
        let name = assignment.syntax.target.to_ascii_lowercase();
        let mut is_pointer = found.contains(&id)
            || [&b"exidx"[..], b"eh_frame", b"unwind"].iter().any(|word| memchr::memmem::find(&name, word).is_some());
        assignment.syntax.value.walk(&mut |part| match part {
            Expr::Query(Query::Addr | Query::LoadAddr, section) => {
                is_pointer |= outputs.iter().any(|&output| work.plan.outputs[output].name == section.text);
            }
            Expr::Symbol(other) => is_pointer |= names.contains(other.text),
            _ => {}
        });
        if is_pointer && !assignment.syntax.moves_dot() {
            names.insert(assignment.syntax.target);
        }
    }
    names.into_iter().filter_map(|name| work.loaded.symbols[work.loaded.symbols.find(name)?].slot).collect()
}
