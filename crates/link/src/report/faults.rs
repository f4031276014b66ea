//! Errors about symbols and relocations.

use std::collections::BTreeMap;

use barelink_diag::catalog::link::{
    DAMAGED_INPUT, DISCARDED_REFERENCE, DUPLICATE_SYMBOL, RELOCATION, UNDEFINED_SYMBOL,
};
use barelink_diag::{Diagnostic, Severity, demangle};

use super::symbol_label;
use crate::bytes::text;
use crate::load::Loaded;
use crate::log::Log;
use crate::options::Unresolved;
use crate::symbols::Definition;
use crate::target::{Fault, FaultKind, Target};
use crate::view::View;

const USES_SHOWN: usize = 5;
const FAULTS_SHOWN: usize = 20;

pub fn explain_duplicates(loaded: &Loaded, log: &mut Log) {
    for duplicate in &loaded.duplicates {
        let symbol = &loaded.symbols[duplicate.symbol];
        let place = |file, definition: Definition| match definition.section() {
            Some(section) => loaded.inputs.describe(section, definition.value),
            None => loaded.inputs.files[file].name.to_string(),
        };
        log.add(
            Diagnostic::error(&DUPLICATE_SYMBOL, format!("multiple definition of `{}`", demangle(symbol.name)))
                .note(format!("first defined in {}", place(symbol.file.unwrap_or(duplicate.file), symbol.own)))
                .note(format!("defined again in {}", place(duplicate.file, duplicate.definition))),
        );
    }
}

pub fn explain_faults(view: &View, target: &dyn Target, faults: &[Fault], log: &mut Log) {
    let (loaded, options) = (view.loaded, view.options);
    let mut undefined: BTreeMap<_, Vec<_>> = BTreeMap::new();
    faults.iter().for_each(|fault| {
        if let FaultKind::Undefined(id) = fault.kind {
            undefined.entry(id).or_default().push(fault);
        }
    });
    for name in options.required.iter().filter(|name| loaded.symbols.find_defined(name).is_none()) {
        log.add(Diagnostic::error(&UNDEFINED_SYMBOL, format!("required symbol `{}` not defined", demangle(name))));
    }
    undefined.retain(|&id, _| {
        options.unresolved != Unresolved::Ignore && !options.ignored_unresolved.contains(&loaded.symbols[id].name)
    });
    for (&id, uses) in &undefined {
        let severity = if options.unresolved == Unresolved::Warn { Severity::Warning } else { Severity::Error };
        let error = Diagnostic::new(
            severity,
            &UNDEFINED_SYMBOL,
            format!("undefined reference to `{}`", demangle(loaded.symbols[id].name)),
        );
        let places = uses
            .iter()
            .take(USES_SHOWN)
            .map(|fault| format!("used in {}", loaded.inputs.describe(fault.section, fault.relocation.offset)));
        log.add(places.fold(error, Diagnostic::note));
    }
    // That an undefined symbol is also out of reach says nothing new.
    let is_own = |fault: &&Fault| {
        let symbol = loaded.inputs.file_of(fault.section).global(fault.relocation.symbol);
        !matches!(fault.kind, FaultKind::Undefined(_))
            && symbol.is_none_or(|id| !undefined.contains_key(&id) || options.unresolved == Unresolved::Warn)
    };
    faults.iter().filter(is_own).take(FAULTS_SHOWN).for_each(|fault| log.add(explain(view, target, fault)));
}

fn explain(view: &View, target: &dyn Target, fault: &Fault) -> Diagnostic {
    let (inputs, relocation) = (&view.loaded.inputs, fault.relocation);
    let kind = target.relocation_name(relocation.kind).unwrap_or_else(|| format!("of type {}", relocation.kind));
    let symbol = symbol_label(view.loaded, fault.section, relocation.symbol);
    let refuse = |how: &str| Diagnostic::error(&RELOCATION, format!("the relocation {kind} against `{symbol}` {how}"));
    let error = match fault.kind {
        FaultKind::Discarded(gone) => {
            let message = format!(
                "`{symbol}` is defined in discarded section `{}` of `{}`",
                text(inputs.sections[gone].name),
                inputs.file_of(gone).name
            );
            Diagnostic::error(&DISCARDED_REFERENCE, message)
        }
        FaultKind::OutOfRange(value) => {
            let error =
                Diagnostic::error(&RELOCATION, format!("relocation truncated to fit: {kind} against `{symbol}`"));
            let error = error.note(format!(
                "the field cannot hold {}{:#x}",
                if value < 0 { "-" } else { "" },
                value.unsigned_abs()
            ));
            target.advice(relocation.kind).into_iter().fold(error, Diagnostic::help)
        }
        FaultKind::Misaligned(value) => refuse(&format!("is misaligned ({value:#x})")),
        FaultKind::UnknownType => refuse("is not supported"),
        FaultKind::Unusable(how) => refuse(how),
        FaultKind::Damaged | FaultKind::Undefined(_) => {
            let message = format!(
                "`{}` is damaged: a relocation names no symbol, or lies outside its section",
                inputs.file_of(fault.section).name
            );
            Diagnostic::error(&DAMAGED_INPUT, message)
        }
    };
    error.note(format!("used in {}", inputs.describe(fault.section, relocation.offset)))
}
