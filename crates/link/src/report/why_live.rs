//! `--why-live`: the chain of uses from a symbol back to a root, and why each archive member on it was pulled.

use std::fmt::Write;

use barelink_diag::{demangle, may_be_mangled};
use barelink_script::glob_matches;

use super::places::{is_named, matching_rule, sole_symbol, without_parameters};
use crate::bytes::{Bytes, Set, text};
use crate::gc::Cause;
use crate::ids::{FileId, SectionId, SymbolId};
use crate::input::Origin;
use crate::layout::FALLBACK_ENTRY;
use crate::symbols::{Definition, Site};
use crate::view::View;

/// `pattern` may be a name as the object has it or as the source does, and may hold wildcards.
pub fn explain(view: &View, pattern: Bytes) -> String {
    let is_meant = |name: Bytes| {
        let spelled = may_be_mangled(name).then(|| demangle(name));
        let spellings = spelled.iter().flat_map(|full| [full, without_parameters(full)]);
        spellings.map(str::as_bytes).chain([name]).any(|name| name == pattern || glob_matches(pattern, name))
    };
    let (symbols, mut out) = (&view.loaded.symbols, String::new());
    for (id, symbol) in symbols.all.entries().filter(|entry| is_meant(entry.1.name)) {
        explain_symbol(view, symbol.name, symbols.definition(id), &mut out);
    }
    for file in view.loaded.inputs.files.iter() {
        for (_, raw) in file.local_symbols().filter(|(_, raw)| is_named(file, raw) && is_meant(file.symbol_name(raw))) {
            explain_symbol(view, file.symbol_name(&raw), Definition::of(file, &raw), &mut out);
        }
    }
    if out.is_empty() {
        format!("`{}` is not in the link: no loaded file has such a symbol\n", text(pattern))
    } else {
        out
    }
}

fn explain_symbol(view: &View, name: Bytes, definition: Definition, out: &mut String) {
    let (inputs, name) = (&view.loaded.inputs, demangle(name));
    let Site::Section(home) = definition.site else {
        let what = match definition.site {
            Site::Slot(_) => "is defined by the linker script",
            Site::Undefined => "is not defined",
            _ => "is in no section, so it keeps nothing live",
        };
        let _ = writeln!(out, "`{name}` {what}");
        return;
    };
    let place = |id: SectionId| format!("{}:({})", inputs.file_of(id).name, text(inputs.sections[id].name));
    let label =
        |id| sole_symbol(view.loaded, id).map_or_else(|| place(id), |name| format!("`{name}` in {}", place(id)));
    let mut files = vec![inputs.sections[home].file];
    if view.plan.is_placed(home) {
        let _ = writeln!(out, "`{name}` is live, in {}", place(home));
        let mut at = Some(home);
        while let Some((id, cause)) = at.take().and_then(|id| Some((id, view.live.cause(id)?))) {
            let step = match cause {
                Cause::UsedBy(user) => format!("used by {}", label(*at.insert(user))),
                Cause::Accompanies(other) => format!("kept together with {}", label(*at.insert(other))),
                Cause::Root(symbol) => format!("root: {}", root(view, symbol)),
                Cause::Keep => format!("root: {}", keep(view, id)),
                Cause::Always if view.options.gc_sections => "root: sections of its kind are always kept".into(),
                Cause::Always => "root: without --gc-sections, every section of a loaded file is kept".into(),
            };
            let _ = writeln!(out, "  {step}");
            files.extend(at.map(|id| inputs.sections[id].file));
        }
    } else {
        let why = if view.live.is_live(home) { "the script discards it" } else { "nothing live uses it" };
        let _ = writeln!(out, "`{name}` is not live, in {}: {why}", place(home));
    }
    let mut told = Set::default();
    for file in files {
        let mut next = Some(file);
        while let Some(file) = next.take().filter(|&file| told.insert(file)) {
            next = explain_member(view, file, out);
        }
    }
}

fn root(view: &View, id: SymbolId) -> String {
    let (options, loaded, name) = (view.options, view.loaded, view.loaded.symbols[id].name);
    let why = if loaded.entry_name(options).unwrap_or(FALLBACK_ENTRY) == name {
        "the entry point"
    } else if loaded.script.externs.contains(&name) {
        "named by EXTERN in the script"
    } else if options.undefined.contains(&name) || options.required.contains(&name) {
        "named by -u or --require-defined"
    } else {
        "an initialiser, a finaliser or an exported symbol"
    };
    format!("`{}` is {why}", demangle(name))
}

fn keep(view: &View, id: SectionId) -> String {
    let script = &view.loaded.script;
    matching_rule(view.loaded, id, |rule| rule.syntax.keep).map_or("a KEEP in the script".into(), |span| {
        let excerpt = script.sources.excerpt(span, "");
        format!("{} at {}:{}", text(script.sources.text(span)), excerpt.path, excerpt.line)
    })
}

/// Returns the file that needed the member.
fn explain_member(view: &View, id: FileId, out: &mut String) -> Option<FileId> {
    let files = &view.loaded.inputs.files;
    match files[id].origin {
        Origin::Pulled { symbol, by } => {
            let user = by.map_or("an option or the script".into(), |by| files[by].name.to_string());
            let symbol = demangle(view.loaded.symbols[symbol].name);
            let _ = writeln!(out, "  {} was pulled for `{symbol}`, which {user} needs", files[id].name);
            by
        }
        Origin::WholeArchive => {
            let _ = writeln!(out, "  {} was pulled by --whole-archive", files[id].name);
            None
        }
        _ => None,
    }
}
