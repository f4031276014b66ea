//! Explains a region that is too small: by how much, and what fills it.

use barelink_diag::Diagnostic;
use barelink_diag::catalog::link::REGION_OVERFLOW;

use crate::bytes::text;
use crate::ids::{OutputId, RegionId};
use crate::plan::Traits;
use crate::view::View;

const CONTRIBUTORS_SHOWN: usize = 8;

pub fn overflow(view: &View, output: OutputId, id: RegionId, start: u64, end: u64) -> Diagnostic {
    let (script, space) = (&view.loaded.script, view.layout.regions[id]);
    let (region, section) = (text(script.regions[id].name.text), text(view.plan.outputs[output].name));
    let extent = format!("{:#x} bytes at {:#010x}", space.length, space.origin);
    let declaration = script.sources.excerpt(script.regions[id].name.span, extent);
    let limit = space.origin.saturating_add(space.length);
    if view.plan.outputs[output].has_address() && !(space.origin..=limit).contains(&start) {
        let message = format!("address {start:#x} of section `{section}` is not within region `{region}`");
        return view.about(output, Diagnostic::error(&REGION_OVERFLOW, message), "").at(declaration);
    }
    let excess = space.next.max(end).wrapping_sub(limit);
    let error = Diagnostic::error(&REGION_OVERFLOW, format!("region `{region}` overflowed by {excess} bytes"));
    let error = view.about(output, error, &format!("`{section}` will not fit in region `{region}`")).at(declaration);

    let mut contributors = Vec::new();
    for other in view.plan.ordered() {
        let placed = &view.layout.outputs[other];
        let is_stored_here = view.plan.outputs[other].load_region == Some(id) && placed.traits.has(Traits::LOADED);
        if placed.traits.has(Traits::ALLOCATED) && (placed.region == Some(id) || is_stored_here) {
            let inputs: Vec<_> = view.inputs_of(other).map(|input| (view.size(input), Some(input), other)).collect();
            contributors.push((placed.size.saturating_sub(inputs.iter().map(|input| input.0).sum()), None, other));
            contributors.extend(inputs);
        }
    }
    contributors.sort_by_key(|entry| std::cmp::Reverse(entry.0));
    let lines =
        contributors.iter().take(CONTRIBUTORS_SHOWN).filter(|entry| entry.0 > 0).map(|&(size, input, output)| {
            match input {
                Some(id) => format!(
                    "\n{size:>10}  {} in {}",
                    text(view.loaded.inputs.sections[id].name),
                    view.loaded.inputs.file_of(id).name
                ),
                None => format!(
                    "\n{size:>10}  reserved or padded by the script in {}",
                    text(view.plan.outputs[output].name)
                ),
            }
        });
    let help = match view.options.gc_sections {
        true => "shrink the largest contributors, or check the region's LENGTH against the part",
        false => "compile with -ffunction-sections -fdata-sections and link with --gc-sections",
    };
    error.note(format!("the largest contributors, in bytes:{}", lines.collect::<String>())).help(help)
}
