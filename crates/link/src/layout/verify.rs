//! Reports what is wrong with the settled layout.

use barelink_diag::catalog::link::{CROSS_REFERENCE, PLACEMENT, SECTION_OVERLAP};
use barelink_diag::{Diagnostic, Severity};

use super::overflow::overflow;
use super::pass::Trouble;
use crate::bytes::{Set, text};
use crate::ids::OutputId;
use crate::log::Log;
use crate::plan::Traits;
use crate::view::View;

pub fn verify(view: &View, log: &mut Log) {
    let (script, checks) = (&view.loaded.script, !view.options.no_check_sections);
    let (mut full_regions, mut said) = (Set::default(), Set::default());
    for trouble in &view.layout.troubles {
        let error = match *trouble {
            Trouble::Value(problem) => problem.diagnostic(&script.sources),
            Trouble::RegionBound(id, problem) => {
                let (name, space) = (text(script.regions[id].name.text), view.layout.regions[id]);
                let taken = format!("`{name}` is taken to be {:#x} bytes at {:#x}", space.length, space.origin);
                let mut warning = problem.diagnostic(&script.sources).note(taken);
                warning.severity = Severity::Warning;
                warning
            }
            Trouble::DotMovesBack { span, from, to } => {
                script.error(span, format!("cannot move location counter backwards (from {from:#x} to {to:#x})"))
            }
            Trouble::Overflow { output, region, start, end } if full_regions.insert(region) => {
                overflow(view, output, region, start, end)
            }
            Trouble::Overflow { .. } => continue,
        };
        if said.insert(error.message.clone()) {
            log.add(error);
        }
    }
    if view.options.is_relocatable() {
        return;
    }
    let occupies = |id: &OutputId| {
        let placed = &view.layout.outputs[*id];
        placed.is_present && placed.traits.has(Traits::ALLOCATED) && !placed.traits.is_thread_bss()
    };
    let sections: Vec<_> = view.plan.ordered().filter(occupies).collect();
    for &id in &sections {
        let (output, placed) = (&view.plan.outputs[id], &view.layout.outputs[id]);
        let limit = view.loaded.format.encoding().address_mask();
        if checks
            && !script.regions.is_empty()
            && placed.region.is_none()
            && !output.has_address()
            && output.overlay.is_none()
            && placed.size > 0
        {
            let message = format!("no memory region specified for loadable section `{}`", text(output.name));
            log.add(
                view.about(id, Diagnostic::warning(&PLACEMENT, message), &format!("placed at {}", placed.address))
                    .help("end it with `> REGION`"),
            );
        } else if [placed.address.0, placed.load_address.0]
            .iter()
            .any(|start| placed.size.saturating_sub(1) > limit - (start & limit))
        {
            let message = format!("section `{}` runs past the end of the address space", text(output.name));
            log.add(view.about(
                id,
                Diagnostic::error(&PLACEMENT, message),
                &format!("{:#x} bytes at {}", placed.size, placed.address),
            ));
        }
    }
    if checks && !log.has_errors() {
        check_overlaps(view, &sections, log);
    }
    check_thread_block(view, log);
    check_cross_references(view, log);
}

impl View<'_> {
    /// Points a diagnostic at the place where the script defines an output section.
    pub fn about(&self, id: OutputId, diagnostic: Diagnostic, label: &str) -> Diagnostic {
        let output = &self.plan.outputs[id];
        match output.first_input.filter(|_| output.is_orphan) {
            Some(input) => diagnostic.note(format!(
                "no rule in the script names `{}`, from `{}`",
                text(output.name),
                self.loaded.inputs.file_of(input).name
            )),
            None => diagnostic.at(self.loaded.script.sources.excerpt(output.syntax.span, label)),
        }
    }
}

fn check_overlaps(view: &View, sections: &[OutputId], log: &mut Log) {
    let (outputs, mask) = (&view.layout.outputs, view.loaded.format.encoding().address_mask());
    let sized = || sections.iter().copied().filter(|&id| outputs[id].size > 0);
    let mut stored: Vec<_> = sized()
        .filter(|&id| outputs[id].traits.has(Traits::LOADED))
        .map(|id| (outputs[id].load_address.0 & mask, id))
        .collect();
    let mut running: Vec<_> = sized().map(|id| (outputs[id].address.0 & mask, id)).collect();
    stored.sort_unstable();
    running.sort_unstable();
    // Two sections at one run address are taken for overlays, which may overlap at will.
    if running.windows(2).any(|pair| pair[0].0 == pair[1].0) {
        running.clear();
    }
    for (what, starts) in [("LMA", stored), ("VMA", running)] {
        let Some(pair) = starts.windows(2).find(|pair| pair[1].0 - pair[0].0 < outputs[pair[0].1].size) else {
            continue;
        };
        let [first, second] = [pair[0], pair[1]].map(|(start, id)| {
            format!(
                "`{}` {what} [{start:08x},{:08x}]",
                text(view.plan.outputs[id].name),
                start + (outputs[id].size - 1)
            )
        });
        let error = Diagnostic::error(&SECTION_OVERLAP, format!("section {second} overlaps section {first}"));
        return log.add(view.about(pair[0].1, view.about(pair[1].1, error, "starts inside the other"), ""));
    }
}

/// Each thread gets a copy of one stretch of memory, so nothing else may lie among the thread-local sections.
fn check_thread_block(view: &View, log: &mut Log) {
    let outputs = &view.layout.outputs;
    let is_local = |&id: &OutputId| outputs[id].traits.has(Traits::THREAD_LOCAL);
    let is_sized = |&id: &OutputId| outputs[id].size > 0 && outputs[id].traits.has(Traits::ALLOCATED);
    if view.layout.thread_block.is_none() || !view.loaded.script.segments.is_empty() {
        return;
    }
    let sections: Vec<_> = view.plan.ordered().filter(is_sized).collect();
    let Some((first, last)) = sections.iter().position(is_local).zip(sections.iter().rposition(is_local)) else {
        return;
    };
    if let Some(&other) = sections[first..last].iter().find(|id| !is_local(id)) {
        let [first, between, last] =
            [sections[first], other, sections[last]].map(|id| text(view.plan.outputs[id].name));
        let message = format!("TLS sections are not adjacent: `{between}` lies between `{first}` and `{last}`");
        let error = Diagnostic::error(&PLACEMENT, message).help("put `.tbss` right after `.tdata`");
        log.add(view.about(other, error, "is not thread-local"));
    }
}

fn check_cross_references(view: &View, log: &mut Log) {
    let inputs = &view.loaded.inputs;
    for rule in &view.loaded.script.no_cross_refs {
        let members: Vec<_> = rule.sections.iter().map(|name| view.plan.find(name.text)).collect();
        let forbidden = &members[..if rule.only_to_first { members.len().min(1) } else { members.len() }];
        for (&from, id) in members.iter().flatten().flat_map(|from| view.inputs_of(*from).map(move |id| (from, id))) {
            for relocation in inputs.sections[id].relocations().iter() {
                let to = view
                    .referent(inputs.file_of(id), relocation.symbol)
                    .and_then(|definition| view.output_of(&definition));
                if let Some(to) = to.filter(|&to| to != from && forbidden.contains(&Some(to))) {
                    let [from, to] = [from, to].map(|output| text(view.plan.outputs[output].name));
                    let symbol = crate::report::symbol_label(view.loaded, id, relocation.symbol);
                    let error = Diagnostic::error(
                        &CROSS_REFERENCE,
                        format!("prohibited cross reference from {from} to `{symbol}` in {to}"),
                    );
                    log.add(
                        error
                            .at(view.loaded.script.sources.excerpt(rule.sections[0].span, ""))
                            .note(inputs.describe(id, relocation.offset)),
                    );
                }
            }
        }
    }
}
