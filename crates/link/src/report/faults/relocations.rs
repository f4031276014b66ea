//! References that cannot be filled in: out of reach, to something discarded, or malformed.

use barelink_diag::Diagnostic;
use barelink_diag::catalog::link::{DAMAGED_INPUT, DISCARDED_REFERENCE, RELOCATION};

use crate::bytes::text;
use crate::ids::{OutputId, SectionId};
use crate::input::Role;
use crate::report::places::{Places, matching_rule};
use crate::report::symbol_label;
use crate::target::{Fault, FaultKind, Target};
use crate::view::View;

pub fn explain(view: &View, target: &dyn Target, fault: &Fault, places: &mut Places) -> Diagnostic {
    let (inputs, relocation) = (&view.loaded.inputs, fault.relocation);
    let kind = target.relocation_name(relocation.kind).unwrap_or_else(|| format!("of type {}", relocation.kind));
    let symbol = symbol_label(view.loaded, fault.section, relocation.symbol);
    let mut at_use = |code, message: String| {
        places.of_use(fault.section, relocation.offset).show(Diagnostic::error(code, message), "used", &symbol)
    };
    let refusal = |how: &str| format!("the relocation {kind} against `{symbol}` {how}");
    match fault.kind {
        FaultKind::Discarded(gone) => {
            let (section, file) = (text(inputs.sections[gone].name), inputs.file_of(gone).name);
            let message = format!("`{symbol}` is defined in discarded section `{section}` of `{file}`");
            why_discarded(view, gone, at_use(&DISCARDED_REFERENCE, message))
        }
        FaultKind::OutOfRange(value) => {
            let mut error = at_use(&RELOCATION, format!("relocation truncated to fit: {kind} against `{symbol}`"));
            error.notes.extend(both_ends(view, fault, &symbol));
            let sign = if value < 0 { "-" } else { "" };
            let error = error.note(format!("the field cannot hold {sign}{:#x}", value.unsigned_abs()));
            target.advice(relocation.kind).into_iter().fold(error, Diagnostic::help)
        }
        FaultKind::Misaligned(value) => at_use(&RELOCATION, refusal(&format!("is misaligned ({value:#x})"))),
        FaultKind::UnknownType => at_use(&RELOCATION, refusal("is not supported")),
        FaultKind::Unusable(how) => at_use(&RELOCATION, refusal(how)),
        FaultKind::Damaged | FaultKind::Undefined(_) => {
            let file = inputs.file_of(fault.section).name;
            let message = format!("`{file}` is damaged: a relocation names no symbol, or lies outside its section");
            Diagnostic::error(&DAMAGED_INPUT, message)
                .note(format!("at {}", inputs.describe(fault.section, relocation.offset)))
        }
    }
}

fn why_discarded(view: &View, gone: SectionId, error: Diagnostic) -> Diagnostic {
    let (inputs, script) = (&view.loaded.inputs, &view.loaded.script);
    let (section, file) = (&inputs.sections[gone], inputs.file_of(gone));
    let winner =
        section.group.filter(|_| section.role == Role::Duplicate).and_then(|at| file.groups[at as usize].replaced_by);
    if let Some((winner, _)) = winner {
        let note = format!("its COMDAT group gave way to the one in `{}`", inputs.files[winner].name);
        return error
            .note(note)
            .help("the two copies differ: build both files from the same source, with the same flags");
    }
    match matching_rule(view.loaded, gone, |rule| script.sections[rule.section].discards()) {
        Some(rule) => error
            .at(script.sources.excerpt(rule, "discarded by this rule"))
            .help("narrow the rule, or discard the user as well"),
        None => error,
    }
}

fn both_ends(view: &View, fault: &Fault, symbol: &str) -> Option<String> {
    let definition = view.referent(view.loaded.inputs.file_of(fault.section), fault.relocation.symbol)?;
    let end = |address: u64, output: Option<OutputId>| {
        let section = output.map_or(String::new(), |id| format!(" in `{}`", text(view.plan.outputs[id].name)));
        format!("{address:#x}{section}")
    };
    let from = end(view.address_in(fault.section, fault.relocation.offset), view.plan.output_of[fault.section]);
    let to = end(view.address(&definition, 0).ok()?, view.output_of(&definition));
    Some(format!("the use is at {from}, and `{symbol}` at {to}"))
}
