//! `.gnu.warning.SYMBOL`: a library's message for whoever uses a symbol.
//!
//! As in GNU ld, each is given once, if any loaded object refers to the symbol, even from code that is collected.

use barelink_diag::catalog::link::INPUT_WARNING;
use barelink_diag::{Diagnostic, demangle};

use crate::bytes::{Map, text};
use crate::ids::SymbolId;
use crate::input::{Object, RawSite};
use crate::log::Log;
use crate::report::places::Places;
use crate::view::View;

pub fn explain(view: &View, places: &mut Places, log: &mut Log) {
    let (loaded, symbols) = (view.loaded, &view.loaded.symbols);
    let referenced = |name| symbols.find(name).filter(|&id| symbols[id].is_referenced);
    let mut pending: Map<SymbolId, _> =
        loaded.symbol_warnings.iter().rev().filter_map(|&(name, message)| Some((referenced(name)?, message))).collect();
    for file in loaded.inputs.files.iter() {
        if pending.is_empty() {
            return;
        }
        for (index, &id) in (file.first_global..).zip(&file.globals) {
            if pending.contains_key(&id)
                && file.symbol(index).is_some_and(|symbol| symbol.site == RawSite::Undefined)
                && let Some(message) = pending.remove(&id)
            {
                let warning = Diagnostic::warning(&INPUT_WARNING, text(message));
                log.add(show_use(view, warning, file, index, &demangle(symbols[id].name), places));
            }
        }
    }
}

fn show_use(
    view: &View,
    warning: Diagnostic,
    file: &Object,
    index: u32,
    name: &str,
    places: &mut Places,
) -> Diagnostic {
    let sections = &view.loaded.inputs.sections;
    let uses = file.sections().filter(|&id| sections[id].is_allocated()).filter_map(|id| {
        Some((id, sections[id].relocations().iter().find(|relocation| relocation.symbol == index)?.offset))
    });
    let Some((id, offset)) = uses.min_by_key(|found| !view.plan.is_placed(found.0)) else {
        return warning.note(format!("`{}` refers to `{name}`", file.name));
    };
    let warning = places.of_use(id, offset).show(warning, &format!("`{name}` is used"), name);
    if view.plan.is_placed(id) { warning } else { warning.note("that use is not in the image") }
}
