//! What the link tells its user: errors about symbols and relocations, and the reports that options ask for.

mod faults;
mod memory;

use barelink_diag::{Result, demangle};

pub use faults::{explain_duplicates, explain_faults};

use crate::ids::SectionId;
use crate::input::SymbolKind;
use crate::load::Loaded;
use crate::log::Log;
use crate::symbols::Definition;
use crate::target::Target;
use crate::view::View;

/// Writes the reports. They come before the layout is judged, because they help most when it does not fit.
pub fn write(view: &View, _: &dyn Target, log: &mut Log) -> Result<()> {
    if view.options.reports.memory_usage {
        log.stdout.extend(memory::usage(view).bytes());
    }
    Ok(())
}

/// A name for symbol `index` of the file of section `user`; for a section symbol, that of its section.
pub fn symbol_label(loaded: &Loaded, user: SectionId, index: u32) -> String {
    let file = loaded.inputs.file_of(user);
    let name = file.global(index).map(|id| loaded.symbols[id].name).or_else(|| {
        let symbol = file.symbol(index)?;
        let section = Definition::of(file, &symbol).section().filter(|_| symbol.kind == SymbolKind::SECTION);
        Some(section.map_or(file.symbol_name(&symbol), |id| loaded.inputs.sections[id].name))
    });
    demangle(name.unwrap_or_default()).into_owned()
}
