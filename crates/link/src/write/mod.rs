//! Writes the ELF file.
//!
//! Contents are built in small reused buffers and written in place, so the output is never in memory as a whole.
//! The tables at the end of the file are built at the same time.

mod appendices;
mod contents;
mod file_layout;
mod import_library;
mod notes;
mod relocations;
mod section_header;
mod symbol_selection;
mod symbol_table;

use barelink_diag::Result;
use barelink_image::elf::{Header, Section, abi};
use barelink_image::{OutputFile, RunAddress, regions};

pub use contents::render_input;
pub use import_library::import_library;
pub use notes::add_notes;

use crate::options::{OutputKind, Strip};
use crate::parallel;
use crate::target::{Fault, Target};
use crate::view::View;
use appendices::{Appendix, finish};
use file_layout::FileLayout;
use section_header::section_header;
use symbol_table::SymbolTable;

fn write_at(output: &OutputFile, offset: u64, bytes: &[u8]) -> Result<()> {
    #[cfg(unix)]
    let written = std::os::unix::fs::FileExt::write_all_at(output.file(), bytes, offset);
    #[cfg(windows)]
    let written = std::os::windows::fs::FileExt::seek_write(output.file(), bytes, offset)
        .and_then(|length| if length == bytes.len() { Ok(()) } else { Err(std::io::ErrorKind::WriteZero.into()) });
    written.map_err(|error| output.error(&error))
}

/// Returns the relocations that could not be applied. The file is complete only if there are none.
pub fn write(view: &View, target: &dyn Target, entry: u64, output: &OutputFile) -> Result<Vec<Fault>> {
    let file = FileLayout::new(view)?;
    let threads = file.end > 1 << 20 || view.loaded.inputs.is_large();
    let (faults, tables) = parallel::join(
        threads,
        || contents::write(view, target, &file, threads, output),
        || write_tables(view, target, &file, entry, threads, output),
    );
    tables?;
    notes::fill_build_id(view, &file, output)?;
    faults
}

fn write_tables(
    view: &View,
    target: &dyn Target,
    file: &FileLayout,
    entry: u64,
    threads: bool,
    output: &OutputFile,
) -> Result<()> {
    let (options, encoding) = (view.options, view.loaded.format.encoding());
    let sections: Vec<_> = [Section::default()]
        .into_iter()
        .chain(file.sections.iter().map(|&id| section_header(view, file, id)))
        .collect();
    let mut appendices = Vec::new();
    if let Some(note) = notes::regions_note(view) {
        appendices.push(Appendix::new(
            regions::NOTE_SECTION.as_bytes(),
            abi::SHT_NOTE,
            regions::NOTE_ALIGNMENT,
            vec![note],
        ));
    }
    if options.strip != Strip::All || options.keeps_relocations() {
        let symbols = SymbolTable::build(view, target, file, threads)?;
        let table_index = (sections.len() + appendices.len()) as u32;
        let extra = if options.keeps_relocations() {
            relocations::tables(view, target, file, &symbols, table_index)
        } else {
            Vec::new()
        };
        appendices.extend(symbols.into_appendices(encoding, table_index).into_iter().chain(extra));
    }
    let header = Header {
        encoding,
        kind: match options.kind {
            OutputKind::Executable => abi::ET_EXEC,
            // Only an image that is linked for address zero is marked as movable.
            OutputKind::PositionIndependent
                if file.segments.iter().any(|(load, _)| load.kind == abi::PT_LOAD && load.run_address.0 == 0) =>
            {
                abi::ET_DYN
            }
            OutputKind::PositionIndependent => abi::ET_EXEC,
            OutputKind::Relocatable => abi::ET_REL,
        },
        machine: view.loaded.format.machine.elf_number(),
        entry: RunAddress(entry),
        flags: target.elf_flags(),
        ..Header::default()
    };
    finish(output, header, &file.segments, sections, appendices, file.end)
}
