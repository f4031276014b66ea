//! `--enable-non-contiguous-regions`: an input that does not fit its region moves on to the next output section whose
//! rules match it.
//!
//! Order is kept, so once one input has left a region, all that follow it there leave too. As in GNU ld, this is decided
//! on the sizes before relaxation and veneers. An input with nowhere to go stays, and the region's overflow is reported.

use barelink_diag::catalog::link::PLACEMENT;
use barelink_diag::{Diagnostic, Result};

use super::Layout;
use crate::assign::Assignments;
use crate::bytes::{Set, text};
use crate::gc::Liveness;
use crate::ids::SectionId;
use crate::load::Loaded;
use crate::log::Log;
use crate::options::Options;
use crate::pieces::{self, Frames, Shapes};
use crate::plan::Plan;
use crate::tables::Tables;
use crate::view::{Context, View};

pub fn spill(
    options: &Options,
    loaded: &Loaded,
    live: &Liveness,
    tables: &Tables,
    shapes: &Shapes,
    assignments: &mut Assignments,
) -> Result<()> {
    let mut full = Set::default();
    // Each round settles the first output section that is too large.
    while !assignments.matches.is_empty() {
        let plan = Plan::build(options, loaded, assignments, live, &mut Log::default())?;
        let mut shapes = shapes.clone();
        pieces::merge(&loaded.inputs, &plan, options.dialect(Some(loaded.format.machine)), &mut shapes);
        let context = Context { options, loaded, live, plan: &plan, frames: &Frames::default(), tables };
        let layout = Layout::first(context, &shapes)?;
        let view = View { context, shapes: &shapes, layout: &layout };
        let moves = plan.ordered().find_map(|output| {
            let region = layout.outputs[output].region?;
            let space = layout.regions[region];
            let end = |id: SectionId| layout.addresses[id].saturating_add(view.size(id));
            let has_left = full.contains(&(region, output));
            let leaves = |&id: &SectionId| {
                view.size(id) > 0 && (has_left || end(id) > space.origin.saturating_add(space.length))
            };
            let moves: Vec<_> = view
                .inputs_of(output)
                .filter(leaves)
                .filter_map(|id| Some((id, assignments.next_match(id)?)))
                .collect();
            (!moves.is_empty()).then_some((region, output, moves))
        });
        let Some((region, output, moves)) = moves else { break };
        full.extend(plan.ordered().skip_while(|&id| id != output).skip(1).map(|later| (region, later)));
        moves.into_iter().for_each(|(id, next)| assignments.sections[id] = next);
    }
    Ok(())
}

/// `--enable-non-contiguous-regions-warnings`.
pub fn warn_of_further_matches(loaded: &Loaded, live: &Liveness, assignments: &Assignments, log: &mut Log) {
    let Loaded { inputs, script, .. } = loaded;
    for id in inputs.ordered_sections().filter(|&id| live.is_live(id)) {
        if let Some(rule) = assignments.next_match(id).and_then(|next| next.rule) {
            let (name, file) = (text(inputs.sections[id].name), inputs.file_of(id).name);
            let message = format!("section `{name}` from `{file}` matches more than one output section");
            let place = script.sources.excerpt(script.rules[rule].syntax.span, "it moves here if it does not fit");
            log.add(Diagnostic::warning(&PLACEMENT, message).at(place));
        }
    }
}
