//! Writes the ELF file.
//!
//! Contents are built in small reused buffers and written in place, so the output is never in memory as a whole.
//! The tables at the end of the file are built at the same time.

mod contents;
mod file_layout;
mod import_library;
mod notes;
mod relocations;
mod symbol_table;

use barelink_diag::catalog::link::OUTPUT_LIMIT;
use barelink_diag::{Diagnostic, Result};
use barelink_image::elf::write::{Encoder, Strings};
use barelink_image::elf::{Header, Section, Segment, Table, abi};
use barelink_image::{OutputFile, Region, RunAddress, regions};

pub use contents::render_input;
pub use import_library::import_library;
pub use notes::add_notes;

use crate::bytes::text;
use crate::ids::OutputId;
use crate::input::{Flags, Made, kind};
use crate::layout::segment_kind;
use crate::options::{OutputKind, Strip};
use crate::parallel;
use crate::plan::Traits;
use crate::target::{Fault, Target};
use crate::view::View;
use file_layout::FileLayout;
use symbol_table::SymbolTable;

/// Section indexes from here on have special meanings.
const MAX_SECTIONS: usize = 0xff00;

/// A section that follows the script's in the file, with its bytes in parts.
struct Appendix {
    header: Section<'static>,
    parts: Vec<Vec<u8>>,
}

impl Appendix {
    fn new(name: &'static [u8], kind: u32, alignment: u64, parts: Vec<Vec<u8>>) -> Self {
        Self { header: Section { name, kind: abi::SectionType(kind), alignment, ..Section::default() }, parts }
    }
}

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
    if let Some(note) = regions_note(view) {
        appendices.push(Appendix::new(
            regions::NOTE_SECTION.as_bytes(),
            kind::NOTE,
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

/// Writes the appendices from offset `start` on, then the section headers, then the head of the file.
fn finish(
    output: &OutputFile,
    header: Header,
    segments: &[(Segment, u64)],
    mut sections: Vec<Section>,
    mut appendices: Vec<Appendix>,
    start: u64,
) -> Result<()> {
    let encoding = header.encoding;
    if sections.len() + appendices.len() >= MAX_SECTIONS {
        return Err(Diagnostic::error(
            &OUTPUT_LIMIT,
            format!("the output would have more than {MAX_SECTIONS} sections"),
        )
        .help("gather the inputs with wildcards, as in `*(.text .text.*)`"));
    }
    let mut names = Strings::default();
    let all_names =
        sections.iter().chain(appendices.iter().map(|appendix| &appendix.header)).map(|section| section.name);
    let name_offsets: Vec<_> = all_names.chain([&b".shstrtab"[..]]).map(|name| names.add(name)).collect();
    appendices.push(Appendix::new(b".shstrtab", kind::STRTAB, 1, vec![names.0]));

    let mut tail = Tail { output, start, pending: Vec::new() };
    for Appendix { mut header, parts } in appendices {
        header.offset = tail.align(header.alignment);
        header.size = parts.iter().map(|part| part.len() as u64).sum();
        parts.iter().try_for_each(|part| tail.append(part))?;
        sections.push(header);
    }
    let mut table = Encoder::new(encoding);
    sections.iter().zip(name_offsets).for_each(|(section, name)| table.section_header(name, section));
    let section_table = Table {
        offset: tail.align(encoding.word_size() as u64),
        entry_size: encoding.section_header_size(),
        count: sections.len() as u16,
    };
    tail.append(&table.bytes)?;
    tail.flush()?;
    file_layout::check_size(tail.start)?;

    let mut head = Encoder::new(encoding);
    let segment_table = Table {
        offset: encoding.header_size().into(),
        entry_size: encoding.program_header_size(),
        count: segments.len() as u16,
    };
    let segment_table = if segments.is_empty() { Table::default() } else { segment_table };
    head.header(&Header { segment_table, section_table, names_section: section_table.count - 1, ..header });
    segments.iter().for_each(|(segment, file_size)| head.program_header(segment, *file_size));
    write_at(output, 0, &head.bytes)
}

/// Appends to the file, gathering small parts into one write.
struct Tail<'t> {
    output: &'t OutputFile,
    start: u64,
    pending: Vec<u8>,
}

impl Tail<'_> {
    fn align(&mut self, alignment: u64) -> u64 {
        let aligned = (self.start + self.pending.len() as u64).next_multiple_of(alignment.max(1));
        self.pending.resize((aligned - self.start) as usize, 0);
        aligned
    }

    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        if self.pending.len() + bytes.len() < 16 << 10 {
            self.pending.extend_from_slice(bytes);
            return Ok(());
        }
        self.flush()?;
        write_at(self.output, self.start, bytes)?;
        self.start += bytes.len() as u64;
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        write_at(self.output, self.start, &self.pending)?;
        self.start += self.pending.len() as u64;
        self.pending.clear();
        Ok(())
    }
}

fn section_header(view: &View, file: &FileLayout, id: OutputId) -> Section<'static> {
    let (output, placed) = (&view.plan.outputs[id], &view.layout.outputs[id]);
    let by_trait =
        [(Traits::ALLOCATED, Flags::ALLOC), (Traits::CODE, Flags::CODE), (Traits::THREAD_LOCAL, Flags::THREAD_LOCAL)];
    let mut flags = by_trait
        .into_iter()
        .filter(|pair| placed.traits.has(pair.0))
        .fold(output.extra_flags, |flags, pair| flags | pair.1);
    if !placed.traits.has(Traits::READ_ONLY) {
        flags = flags | Flags::WRITE;
    }
    if !relocations::is_grouped(view, id) {
        flags.0 &= !Flags::GROUP.0;
    }
    if !view.options.is_relocatable() {
        flags.0 &= !Flags::EXCLUDE.0;
    }
    let described =
        view.inputs_of(id).next().and_then(|input| view.plan.output_of[view.loaded.inputs.sections[input].link?]);
    let link = described.filter(|_| flags.has(Flags::LINK_ORDER)).map_or(0, |output| file.index_of[output]);
    let is_note =
        view.layout.segments.iter().any(|segment| segment.kind == segment_kind::NOTE && segment.sections.contains(&id));
    let kind = if is_note { kind::NOTE } else { output.kind(placed.traits) };
    let made = |made| {
        view.loaded.inputs.made(made).and_then(|id| view.plan.output_of[id]).map_or(0, |output| file.index_of[output])
    };
    let (link, info) = match kind {
        kind::DYNSYM => (made(Made::DynamicStrings), view.tables.first_export(view)),
        kind::DYNAMIC => (made(Made::DynamicStrings), 0),
        kind::HASH | kind::GNU_HASH | kind::REL | kind::RELA => (made(Made::DynamicSymbols), 0),
        _ => (link, 0),
    };
    // GNU's tools refuse a file in which a table of relocations has any other entry size.
    let words_per_entry = match kind {
        kind::INIT_ARRAY | kind::FINI_ARRAY | kind::PREINIT_ARRAY => Some(1),
        kind::REL => Some(2),
        kind::RELA => Some(3),
        _ => None,
    };
    let word = view.loaded.format.encoding().word_size() as u64;
    Section {
        name: output.name,
        kind: abi::SectionType(kind),
        flags: abi::SectionFlags(flags.0.into()),
        run_address: placed.address,
        offset: file.offsets[id],
        size: placed.size,
        link,
        info,
        alignment: placed.alignment,
        entry_size: words_per_entry.map_or(output.entry_size.into(), |words| words * word),
        ..Section::default()
    }
}

/// The memory regions, so that later commands need no script.
fn regions_note(view: &View) -> Option<Vec<u8>> {
    let all = view.regions();
    (!all.is_empty() && !view.options.is_relocatable()).then(|| regions::encode(&all, view.loaded.format.encoding()))
}

impl View<'_> {
    pub fn regions(&self) -> Vec<Region> {
        let describe = |(id, region): (_, &&barelink_script::ast::Region)| {
            let space = self.layout.regions[id];
            Region {
                name: text(region.name.text).into(),
                origin: space.origin,
                length: space.length,
                attributes: text(region.attributes).into(),
            }
        };
        self.loaded.script.regions.entries().map(describe).collect()
    }
}
