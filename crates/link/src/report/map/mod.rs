//! `-Map` and `--cref`, in GNU ld's format, which other tools parse.

mod cross_references;
mod expression;
mod inputs;
mod script;
mod sheet;

use std::io::{self, Write};

use barelink_diag::demangle;

use super::collected::Leftovers;
use crate::bytes::{Bytes, Set, join, to_path};
use crate::ids::{FileId, IdVec, SymbolId};
use crate::parallel;
use crate::view::View;
use sheet::Sheet;

/// With this many mangled names, threads pay for themselves.
const MANY_NAMES: usize = 1000;

/// The names of files and symbols, each spelled once.
struct Names {
    files: IdVec<FileId, Bytes>,
    symbols: IdVec<SymbolId, Bytes>,
}

/// The path that `-Map=NAME` stands for: a folder gets the output's file name, and `%` is the output's path.
pub fn path(name: Bytes, output: Bytes) -> Bytes {
    match memchr::memchr(b'%', name).map(|at| (&name[..at], &name[at + 1..])) {
        Some((before, [])) => join(&[before, output, b".map"]),
        Some((before, after)) => join(&[before, output, after]),
        None if name.is_empty() => join(&[output, b".map"]),
        None if to_path(name).is_dir() => {
            join(&[name, b"/", to_path(output).file_name().unwrap_or_default().as_encoded_bytes(), b".map"])
        }
        None => name,
    }
}

/// Writes the map, the cross reference table, or both, as `with_map` and the options say.
pub fn write(view: &View, with_map: bool, sink: &mut (dyn Write + Send)) -> io::Result<()> {
    let (format, names) = (view.loaded.format, Names::of(view));
    let is_wide = format.encoding().is_64 || view.options.dialect(Some(format.machine)).has_wide_map_addresses();
    let mut sheet = Sheet::new(sink, if is_wide { 16 } else { 8 });
    let map = || {
        if with_map {
            let (leftovers, symbols) =
                parallel::join(false, || Leftovers::of(view), || script::SectionSymbols::of(view));
            inputs::archive_members(&mut sheet, view, &names);
            inputs::common_symbols(&mut sheet, view, &names, &symbols);
            inputs::discarded_sections(&mut sheet, view, &names, &leftovers);
            inputs::regions(&mut sheet, view);
            script::write(&mut sheet, view, &names, &symbols, &leftovers);
            inputs::folded_sections(&mut sheet, view, &names);
        }
    };
    let table = || view.options.reports.cross_references.then(|| cross_references::Table::of(view, &names));
    if let ((), Some(table)) = parallel::join(false, map, table) {
        table.write(&mut sheet, &names);
    }
    sheet.finish()
}

impl Names {
    fn of(view: &View) -> Self {
        let (loaded, reports) = (view.loaded, &view.options.reports);
        let thin: Set<_> =
            loaded.libraries.iter().map(|library| &library.archive).filter(|a| a.is_thin()).map(|a| a.path).collect();
        let files = loaded.inputs.files.iter().map(|file| match file.name.member {
            Some(member) if thin.contains(file.name.path) => member,
            Some(member) => join(&[file.name.path, b"(", member, b")"]),
            None => file.name.path,
        });
        let mut symbols: IdVec<SymbolId, Bytes> = loaded.symbols.all.iter().map(|symbol| symbol.name).collect();
        let is_shown = |id: SymbolId| {
            reports.cross_references || loaded.symbols[id].own.section().is_none_or(|home| view.plan.is_placed(home))
        };
        let is_mangled = |id: SymbolId| matches!(symbols[id], [b'_', b'Z' | b'R', ..]) && !reports.no_demangle;
        let mangled: Vec<_> = symbols.ids().filter(|&id| is_mangled(id) && is_shown(id)).collect();
        let spelled = parallel::map(&mangled, mangled.len() >= MANY_NAMES, |&id| {
            demangle(symbols[id]).into_owned().leak().as_bytes()
        });
        mangled.into_iter().zip(spelled).for_each(|(id, name)| symbols[id] = name);
        Self { files: files.collect(), symbols }
    }
}
