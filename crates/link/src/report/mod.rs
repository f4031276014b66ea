//! What the link tells its user: errors about symbols and relocations, and the reports that options ask for.

mod collected;
mod dependencies;
mod faults;
mod map;
mod memory;
mod places;
pub mod reproduce;
mod why_live;

use std::path::PathBuf;

use barelink_diag::catalog::general::USAGE;
use barelink_diag::{Diagnostic, Result, demangle};
use barelink_image::OutputFile;
use barelink_image::elf::abi;

pub use faults::{explain_duplicates, explain_faults};
pub use map::EarlyNames;

use crate::bytes::{Bytes, text, to_path};
use crate::deliver::{is_an_input, output_path, remove_in_background};
use crate::ids::SectionId;
use crate::load::Loaded;
use crate::log::Log;
use crate::options::Options;
use crate::parallel;
use crate::symbols::Definition;
use crate::view::View;

/// From this many input sections, a map is worth a thread.
const LONG_MAP: usize = 2000;

/// Writes the reports beside `rest`, and even if the link has failed: they help most when the layout does not fit.
pub fn write_during<T: Send>(
    view: &View,
    names: EarlyNames,
    log: &mut Log,
    rest: impl FnOnce(&mut Log) -> T + Send,
) -> T {
    let (mut own, reports) = (Log::default(), &view.options.reports);
    let threads = (reports.map.is_some() || reports.cross_references) && view.loaded.inputs.sections.len() > LONG_MAP;
    let (outcome, written) = parallel::join(threads, || rest(log), || write(view, names, &mut own));
    log.stdout.append(&mut own.stdout);
    log.stderr.append(&mut own.stderr);
    log.diagnostics.extend(written.err());
    outcome
}

/// An earlier link's map would pass for this one's, and takes long to free.
pub fn remove_old_map(options: &Options, loaded: &Loaded) {
    let name = options.reports.map.or(loaded.script.map).filter(|&name| name != b"-");
    let path = name.map(|name| map::path(name, output_path(options, Some(loaded))));
    path.into_iter().filter(|path| writable(options, Some(loaded), path).is_ok()).for_each(remove_in_background);
}

fn write(view: &View, names: EarlyNames, log: &mut Log) -> Result<()> {
    let (options, loaded, reports) = (view.options, view.loaded, &view.options.reports);
    let output = output_path(options, Some(loaded));
    if reports.collected_sections && options.gc_sections {
        collected::print(view, &mut log.stderr);
    }
    match reports.map.or(loaded.script.map) {
        None if !reports.cross_references => {}
        // Writing to memory cannot fail.
        name @ (None | Some(b"-")) => drop(map::write(view, names, name.is_some(), &mut log.stdout)),
        Some(name) => {
            let file = OutputFile::create(&writable(options, Some(loaded), map::path(name, output))?)?;
            map::write(view, names, true, &mut file.file()).map_err(|error| file.error(&error))?;
            file.commit()?;
        }
    }
    if reports.memory_usage {
        log.stdout.extend(memory::usage(view).bytes());
    }
    for pattern in &reports.why_live {
        log.stdout.extend(why_live::explain(view, pattern).bytes());
    }
    if let Some(name) = reports.dependency_file {
        OutputFile::write(&writable(options, Some(loaded), name)?, &dependencies::rule(output, &loaded.opened))?;
    }
    Ok(())
}

/// The path for a report. `-Map` with its value forgotten would take the next input's name, and destroy that file.
fn writable(options: &Options, loaded: Option<&Loaded>, name: Bytes) -> Result<PathBuf> {
    use std::io::Read;
    let (path, mut magic) = (to_path(name), [0; 8]);
    let is_read = path.is_file() && std::fs::File::open(&path).and_then(|mut file| file.read_exact(&mut magic)).is_ok();
    if is_read && (magic.starts_with(b"\x7fELF") || crate::input::is_archive(&magic))
        || is_an_input(options, loaded, name)
    {
        return Err(Diagnostic::error(
            &USAGE,
            format!("a report would overwrite the object, library or script `{}`", text(name)),
        )
        .help("give the report a name of its own"));
    }
    Ok(path)
}

/// A name for symbol `index` of the file of section `user`; for a section symbol, that of its section.
pub fn symbol_label(loaded: &Loaded, user: SectionId, index: u32) -> String {
    let file = loaded.inputs.file_of(user);
    let name = file.global(index).map(|id| loaded.symbols[id].name).or_else(|| {
        let symbol = file.symbol(index)?;
        let section = Definition::of(file, &symbol).section().filter(|_| symbol.kind == abi::STT_SECTION);
        Some(section.map_or(file.symbol_name(&symbol), |id| loaded.inputs.sections[id].name))
    });
    demangle(name.unwrap_or_default()).into_owned()
}
