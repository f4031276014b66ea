//! Errors about symbols and relocations: where in the source, and the likely cause.
//!
//! One mistake can make 100,000 errors. Only the first of each kind get the search for a source line and a cause; the
//! rest are named or counted.

mod causes;
mod conventions;
mod duplicates;
mod relocations;
mod undefined;
mod warnings;

use barelink_diag::{Diagnostic, demangle};

pub use duplicates::explain_duplicates;

use super::places::Places;
use crate::bytes::Bytes;
use crate::log::Log;
use crate::options::Unresolved;
use crate::target::{Fault, FaultKind, Target};
use crate::view::View;

const EXPLAINED: usize = 20;
const NAMED: usize = 200;

pub fn explain_faults(view: &View, target: &dyn Target, faults: &[Fault], log: &mut Log) {
    let mut places = Places::new(view.loaded);
    warnings::explain(view, &mut places, log);
    let undefined = undefined::explain(view, faults, &mut places, log);
    // That an undefined symbol is also out of reach says nothing new.
    let is_own = |fault: &&Fault| {
        let symbol = view.loaded.inputs.file_of(fault.section).global(fault.relocation.symbol);
        !matches!(fault.kind, FaultKind::Undefined(_))
            && symbol.is_none_or(|id| !undefined.contains(&id) || view.options.unresolved == Unresolved::Warn)
    };
    let mut own = faults.iter().filter(is_own);
    let explained = own.by_ref().take(EXPLAINED).map(|fault| relocations::explain(view, target, fault, &mut places));
    let mut errors: Vec<_> = explained.collect();
    if let (Some(last), rest @ 1..) = (errors.last_mut(), own.count()) {
        last.notes.push(format!("{rest} more references cannot be filled in either"));
    }
    log.diagnostics.extend(errors);
}

/// Adds the names of the symbols that are past explaining one by one.
fn list_names(summary: Diagnostic, names: impl ExactSizeIterator<Item = Bytes>) -> Diagnostic {
    let unnamed = names.len().saturating_sub(NAMED);
    let named = names.take(NAMED).map(|name| format!("`{}`", demangle(name)));
    let all: Vec<_> = named.chain((unnamed > 0).then(|| format!("and {unnamed} more"))).collect();
    summary.note(all.chunks(4).map(|line| line.join(", ")).collect::<Vec<_>>().join(",\n"))
}
