//! Chooses the copied sections that are stored compressed, and finds the layout in which they are.

use barelink_diag::Result;
use barelink_image::RunAddress;
use barelink_script::ast::{Expr, Query};

use super::{change, packing, render};
use crate::bytes::Set;
use crate::ids::OutputId;
use crate::plan::{Output, Part, Traits};
use crate::script::Item;
use crate::shrink::work::{Trial, Work};
use crate::symbols::Site;

/// Packs what is worth it, and returns what that must unpack to.
pub fn compress(work: &mut Work, trial: &mut Trial) -> Result<Vec<(RunAddress, Vec<u8>)>> {
    /// Packed data holds addresses that depend on its own size. That settles at once, or is not worth waiting for.
    const TRIES: usize = 6;
    let Some(all) = work.loaded.shrunk.init.as_ref().map(|init| init.copied.clone()) else { return Ok(Vec::new()) };
    // Rendering needs the target's decisions for this very layout.
    work.update(trial)?;
    let gains = |&id: &OutputId| {
        may_pack(work, trial, id)
            && packing::pack(&contents(work, trial, id)).len() < trial.layout.outputs[id].size as usize
    };
    let (packed, copied): (Vec<_>, Vec<_>) = all.iter().partition(|id| gains(id));
    let traits: Vec<_> = packed.iter().map(|&id| work.plan.outputs[id].traits).collect();
    for &id in &packed {
        work.plan.outputs[id].traits = work.plan.outputs[id].traits - Traits::LOADED - Traits::CONTENTS;
    }
    let mut room = 0;
    for _ in 0..TRIES * usize::from(!packed.is_empty()) {
        change(work, room, |init| (init.packed, init.copied) = (packed.clone(), copied.clone()));
        let new = work.fresh_trial()?;
        let placed = |&id: &OutputId| (new.layout.outputs[id].address, contents(work, &new, id));
        let unpacked: Vec<_> = packed.iter().map(placed).collect();
        let needed = unpacked.iter().map(|(_, bytes)| packing::pack(bytes).len()).sum();
        if new.flash >= trial.flash {
            break;
        } else if needed <= room {
            *trial = new;
            return Ok(unpacked);
        }
        room = usize::next_multiple_of(needed, 4);
    }
    packed.iter().zip(traits).for_each(|(&id, traits)| work.plan.outputs[id].traits = traits);
    change(work, 0, |init| (init.packed, init.copied) = (Vec::new(), all));
    Ok(Vec::new())
}

/// Whether the section is plain data, and nothing but the routine can find its stored copy.
fn may_pack(work: &Work, trial: &Trial, id: OutputId) -> bool {
    let (output, script, placed) = (&work.plan.outputs[id], &work.loaded.script, &trial.layout.outputs[id]);
    let is_plain = |part: &Part| !matches!(part, Part::Statement(Item::Data { .. } | Item::Text(_) | Item::Fill(_)));
    let mut pointers = Set::default();
    for assignment in script.assignments.iter() {
        let Some(slot) = assignment.slot else { continue };
        // The end of the list before it has the same address by chance.
        let is_list_end =
            [&b"_array_"[..], b"exidx"].iter().any(|it| memchr::memmem::find(assignment.syntax.target, it).is_some());
        let mut is_pointer =
            !is_list_end && trial.layout.slots[slot].is_some_and(|it| it.address == placed.load_address.0);
        assignment.syntax.value.walk(&mut |part| match part {
            Expr::Query(Query::LoadAddr, section) => is_pointer |= section.text == output.name,
            Expr::Symbol(name) => {
                let slot = work.loaded.symbols.find(name.text).and_then(|id| work.loaded.symbols[id].slot);
                is_pointer |= slot.is_some_and(|slot| pointers.contains(&slot));
            }
            _ => {}
        });
        pointers.extend(is_pointer.then_some(slot));
    }
    let finds_copy =
        |user| work.sites_named(user).any(|site| matches!(site, Site::Slot(slot) if pointers.contains(&slot)));
    // A header that the script fills in, such as the image's length, would count bytes that are no longer there.
    let mut is_computed_with = false;
    for part in work.plan.outputs.iter().flat_map(|output| &output.parts) {
        is_computed_with |=
            matches!(part, Part::Statement(Item::Data { value, .. }) if !matches!(value, Expr::Number(_)));
    }
    let is_placed_by_hand = |output: &Output| output.syntax.load_address.is_some();
    !output.traits.has(Traits::CODE | Traits::THREAD_LOCAL)
        && output.parts.iter().all(is_plain)
        && output.syntax.trailer.fill.is_none()
        && !work.options.is_position_independent()
        && !is_computed_with
        && !work.plan.outputs.iter().any(is_placed_by_hand)
        && !work.allocated().any(finds_copy)
}

/// Faults in these bytes are reported when the routine's section is written.
fn contents(work: &Work, trial: &Trial, id: OutputId) -> Vec<u8> {
    render(&work.view(trial), work.target, id, &mut Vec::new())
}
