//! `-Map` and `--cref`, in GNU ld's format, which other tools parse.

mod cross_references;
mod expression;
mod inputs;
mod names;
mod script;
mod sections;
mod sheet;

use std::io::{self, Write};

pub use names::EarlyNames;

use super::collected::Leftovers;
use crate::bytes::{Bytes, join, to_path};
use crate::parallel;
use crate::view::View;
use names::Names;
use sections::{SectionLines, SectionSymbols};
use sheet::Sheet;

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
pub fn write(view: &View, early: EarlyNames, with_map: bool, sink: &mut (dyn Write + Send)) -> io::Result<()> {
    let (format, names) = (view.loaded.format, Names::of(view, early));
    let is_wide = format.encoding().is_64 || view.options.dialect(Some(format.machine)).has_wide_map_addresses();
    let mut sheet = Sheet::new(sink, if is_wide { 16 } else { 8 });
    let map = || {
        if with_map {
            let (leftovers, symbols) = parallel::join(false, || Leftovers::of(view), || SectionSymbols::of(view));
            inputs::archive_members(&mut sheet, view, &names);
            inputs::common_symbols(&mut sheet, view, &names, &symbols);
            inputs::discarded_sections(&mut sheet, view, &names, &leftovers);
            inputs::regions(&mut sheet, view);
            script::write(&mut sheet, &SectionLines { view, names: &names, symbols: &symbols, leftovers: &leftovers });
            inputs::folded_sections(&mut sheet, view, &names);
        }
    };
    let table = || view.options.reports.cross_references.then(|| cross_references::Table::of(view, &names));
    if let ((), Some(table)) = parallel::join(false, map, table) {
        table.write(&mut sheet, &names);
    }
    sheet.finish()
}
