//! What follows the script's sections in the file: the linker's tables, then the section headers.

use barelink_diag::catalog::link::OUTPUT_LIMIT;
use barelink_diag::{Diagnostic, Result};
use barelink_image::OutputFile;
use barelink_image::elf::write::{Encoder, Strings};
use barelink_image::elf::{Header, Section, Segment, Table, abi};

use super::{file_layout, write_at};

/// Section indexes from here on have special meanings.
const MAX_SECTIONS: usize = 0xff00;

/// A section that follows the script's in the file, with its bytes in parts.
pub struct Appendix {
    pub header: Section<'static>,
    parts: Vec<Vec<u8>>,
}

impl Appendix {
    pub fn new(name: &'static [u8], kind: abi::SectionType, alignment: u64, parts: Vec<Vec<u8>>) -> Self {
        Self { header: Section { name, kind, alignment, ..Section::default() }, parts }
    }
}

/// Writes the appendices from offset `start` on, then the section headers, then the head of the file.
pub fn finish(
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
    appendices.push(Appendix::new(b".shstrtab", abi::SHT_STRTAB, 1, vec![names.0]));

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
