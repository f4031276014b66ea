//! Where each section lies in the file. Within a segment that follows from the load addresses, because tools
//! recover a section's load address from its offset in its segment.

use barelink_diag::catalog::link::{OUTPUT_LIMIT, PLACEMENT};
use barelink_diag::{Diagnostic, Result};
use barelink_image::elf::{self, abi};
use barelink_image::{LoadAddress, RunAddress};

use crate::bytes::text;
use crate::ids::{IdVec, OutputId};
use crate::layout::Segment;
use crate::options::Paging;
use crate::plan::Traits;
use crate::view::View;

const MAX_FILE_SIZE: u64 = u32::MAX as u64;

pub struct FileLayout {
    /// In the order of their headers, which start at index 1.
    pub sections: Vec<OutputId>,
    /// Zero for a section that is left out.
    pub index_of: IdVec<OutputId, u32>,
    pub offsets: IdVec<OutputId, u64>,
    /// With their sizes in the file.
    pub segments: Vec<(elf::Segment<'static>, u64)>,
    /// The end of the sections' contents.
    pub end: u64,
}

pub fn check_size(size: u64) -> Result<()> {
    if size > MAX_FILE_SIZE {
        Err(Diagnostic::error(&OUTPUT_LIMIT, "the output would be larger than 4 GiB"))
    } else {
        Ok(())
    }
}

pub fn has_contents(view: &View, id: OutputId) -> bool {
    view.plan.outputs[id].kind(view.layout.outputs[id].traits) != abi::SHT_NOBITS
}

impl FileLayout {
    pub fn new(view: &View) -> Result<Self> {
        let (outputs, encoding) = (&view.layout.outputs, view.loaded.format.encoding());
        let headers = u64::from(encoding.header_size())
            + view.layout.segments.len() as u64 * u64::from(encoding.program_header_size());
        let mut file = Self {
            sections: view.plan.ordered().filter(|&id| outputs[id].is_present).collect(),
            index_of: IdVec::filled(0, outputs.len()),
            offsets: IdVec::filled(0, outputs.len()),
            segments: vec![Default::default(); view.layout.segments.len()],
            end: headers,
        };
        let mut loads: Vec<_> =
            view.layout.segments.iter().enumerate().filter(|entry| entry.1.kind == abi::PT_LOAD).collect();
        loads.sort_by_key(|(_, segment)| !(segment.has_file_header || segment.has_program_headers));
        for (index, segment) in loads {
            file.segments[index] = file.place_load(view, segment, headers)?;
        }
        for (index, &id) in (1..).zip(&file.sections) {
            file.index_of[id] = index;
            if file.offsets[id] == 0 {
                file.offsets[id] = file.end.next_multiple_of(outputs[id].alignment.min(4096));
                file.end =
                    if has_contents(view, id) { file.offsets[id].saturating_add(outputs[id].size) } else { file.end };
                check_size(file.end).map_err(|error| view.about(id, error, "this section is too large"))?;
            }
        }
        for (index, segment) in view.layout.segments.iter().enumerate().filter(|entry| entry.1.kind != abi::PT_LOAD) {
            file.segments[index] = file.describe(view, segment, headers);
        }
        Ok(file)
    }

    fn place_load(&mut self, view: &View, segment: &Segment, headers: u64) -> Result<(elf::Segment<'static>, u64)> {
        let outputs = &view.layout.outputs;
        let strictest = segment.sections.iter().map(|&id| outputs[id].alignment).max().unwrap_or(1);
        let alignment = if view.options.paging == Paging::Paged { view.max_page_size() } else { strictest.min(4096) };
        let Some(&first) = segment.sections.first() else { return Ok(self.describe(view, segment, headers)) };
        let start = &outputs[first];
        let mut first_offset = self.end + (start.address.0.wrapping_sub(self.end) & (alignment - 1));
        if self.offsets[first] != 0 {
            first_offset = self.offsets[first];
        }
        let file_header = u64::from(view.loaded.format.encoding().header_size());
        let offset = if segment.has_file_header {
            0
        } else if segment.has_program_headers {
            file_header
        } else {
            first_offset
        };
        let lead = first_offset - offset;
        if lead > start.address.0 {
            let message =
                format!("not enough room for program headers before `{}`", text(view.plan.outputs[first].name));
            return Err(view
                .about(first, Diagnostic::error(&PLACEMENT, message), "")
                .help("start it at SIZEOF_HEADERS or later"));
        }
        let (mut file_size, mut memory_size) = (lead, lead);
        for &id in &segment.sections {
            let section = &outputs[id];
            if has_contents(view, id) {
                let distance = section.load_address - start.load_address;
                // A section of another load segment keeps the bytes that it has there.
                if self.offsets[id] == 0 {
                    self.offsets[id] = first_offset.saturating_add(distance);
                }
                file_size = file_size.max(lead.saturating_add(distance).saturating_add(section.size));
                self.end = self.end.max(offset.saturating_add(file_size));
                check_size(self.end).map_err(|error| {
                    view.about(id, error, "this section is too large, or too far from the rest of its segment")
                })?;
                memory_size = memory_size.max(file_size);
            } else {
                self.offsets[id] = offset + file_size;
                let end =
                    section.address.0.checked_sub(start.address.0).unwrap_or(memory_size - lead).saturating_add(lead);
                memory_size =
                    memory_size.max(if section.traits.is_thread_bss() { 0 } else { end.saturating_add(section.size) });
            }
        }
        self.end = self.end.max(offset);
        let header = elf::Segment {
            offset,
            run_address: RunAddress(start.address.0 - lead),
            load_address: LoadAddress(segment.load_address.unwrap_or(start.load_address.0.wrapping_sub(lead))),
            memory_size,
            alignment,
            ..common_fields(view, segment)
        };
        Ok((header, file_size))
    }

    /// A segment that only points at sections or headers that have their place already.
    fn describe(&self, view: &View, segment: &Segment, headers: u64) -> (elf::Segment<'static>, u64) {
        let (outputs, encoding) = (&view.layout.outputs, view.loaded.format.encoding());
        let mut header = elf::Segment { alignment: encoding.word_size() as u64, ..common_fields(view, segment) };
        let mut file_size = 0;
        if let Some(&first) = segment.sections.first() {
            let start = &outputs[first];
            let extent = |id: &OutputId| (outputs[*id].address - start.address).wrapping_add(outputs[*id].size);
            (header.offset, header.run_address, header.load_address) =
                (self.offsets[first], start.address, start.load_address);
            header.alignment = segment.sections.iter().map(|&id| outputs[id].alignment).max().unwrap_or(1);
            header.memory_size = segment
                .sections
                .iter()
                .filter(|&&id| outputs[id].traits.has(Traits::ALLOCATED))
                .map(extent)
                .max()
                .unwrap_or(0);
            let stored = segment.sections.iter().filter(|&&id| has_contents(view, id));
            file_size = stored
                .map(|&id| (self.offsets[id] + outputs[id].size).saturating_sub(header.offset))
                .max()
                .unwrap_or(0);
        } else if segment.has_file_header || segment.has_program_headers {
            header.offset = if segment.has_file_header { 0 } else { encoding.header_size().into() };
            (file_size, header.memory_size) = (headers - header.offset, headers - header.offset);
            if let Some((load, _)) = self
                .segments
                .iter()
                .find(|(load, size)| load.kind == abi::PT_LOAD && load.offset <= header.offset && *size > 0)
            {
                let skip = header.offset - load.offset;
                (header.run_address, header.load_address) = (load.run_address + skip, load.load_address + skip);
            }
        } else if segment.kind == abi::PT_GNU_STACK {
            (header.memory_size, header.alignment) = (view.options.stack_size.unwrap_or(0), 16);
        }
        header.load_address = segment.load_address.map_or(header.load_address, LoadAddress);
        (header, file_size)
    }
}

fn common_fields(view: &View, segment: &Segment) -> elf::Segment<'static> {
    let rights = |id: &OutputId| {
        let traits = view.layout.outputs[*id].traits;
        4 | u32::from(!traits.has(Traits::READ_ONLY) && segment.kind != abi::PT_TLS) << 1
            | u32::from(traits.has(Traits::CODE))
    };
    let of_headers = if segment.has_file_header || segment.has_program_headers { 4 } else { 0 };
    let flags =
        segment.flags.unwrap_or_else(|| segment.sections.iter().map(rights).fold(of_headers, |all, one| all | one));
    elf::Segment { kind: segment.kind, flags, ..elf::Segment::default() }
}
