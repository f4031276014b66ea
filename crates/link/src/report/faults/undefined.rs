//! Undefined symbols, each with its first uses.

use barelink_diag::catalog::link::UNDEFINED_SYMBOL;
use barelink_diag::{Diagnostic, Severity, demangle};

use super::causes::Suspects;
use super::{EXPLAINED, list_names};
use crate::bytes::Set;
use crate::grouping;
use crate::ids::SymbolId;
use crate::log::Log;
use crate::options::Unresolved;
use crate::report::places::Places;
use crate::target::{Fault, FaultKind};
use crate::view::View;

const USES_SHOWN: usize = 5;
/// Uses often share a line: an address takes two instructions.
const USES_EXAMINED: usize = 12;

/// Returns the symbols that it reported.
pub fn explain(view: &View, faults: &[Fault], places: &mut Places, log: &mut Log) -> Set<SymbolId> {
    let (loaded, options) = (view.loaded, view.options);
    let is_reported = |id: SymbolId| {
        options.unresolved != Unresolved::Ignore && !options.ignored_unresolved.contains(&loaded.symbols[id].name)
    };
    let undefined = grouping::by_key(faults.iter().filter_map(|fault| match fault.kind {
        FaultKind::Undefined(id) if is_reported(id) => Some((id, (id, fault))),
        _ => None,
    }));
    let required: Vec<_> = options.required.iter().filter(|name| loaded.symbols.find_defined(name).is_none()).collect();
    if undefined.is_empty() && required.is_empty() {
        return Set::default();
    }
    let (explained, rest) = undefined.split_at(undefined.len().min(EXPLAINED));
    let suspects = Suspects::gather(options, loaded, explained.iter().map(|uses| loaded.symbols[uses[0].0].name));
    for name in required {
        log.add(Diagnostic::error(&UNDEFINED_SYMBOL, format!("required symbol `{}` not defined", demangle(name))));
    }
    let severity = if options.unresolved == Unresolved::Warn { Severity::Warning } else { Severity::Error };
    for uses in explained {
        let (id, first) = uses[0];
        let name = demangle(loaded.symbols[id].name);
        let mut error = Diagnostic::new(severity, &UNDEFINED_SYMBOL, format!("undefined reference to `{name}`"));
        let (mut lines, mut left) = (Vec::new(), uses.len());
        for (_, fault) in uses.iter().take(USES_EXAMINED) {
            let place = places.of_use(fault.section, fault.relocation.offset);
            if place.source.is_none() || !lines.contains(&place.source) {
                if lines.len() == USES_SHOWN {
                    break;
                }
                error = place.show(error, "used", &name);
                lines.push(place.source);
            }
            left -= 1;
        }
        error.notes.extend((left > 0).then(|| format!("it has {left} more uses")));
        let user = loaded.inputs.sections[first.section].file;
        log.add(suspects.blame(error, loaded.symbols[id].name, user, places));
    }
    if !rest.is_empty() {
        let summary =
            Diagnostic::new(severity, &UNDEFINED_SYMBOL, format!("undefined reference to {} more symbols", rest.len()));
        log.add(list_names(summary, rest.iter().map(|uses| loaded.symbols[uses[0].0].name)));
    }
    undefined.iter().map(|uses| uses[0].0).collect()
}
