//! Rebuilds the program headers around the edited sections, and gives the loaded sections their place in the file.

use barelink_diag::Result;
use barelink_image::elf::abi;
use barelink_image::{Elf, LoadAddress, RunAddress, Section, Segment};

use super::sections::Copied;
use super::{refusal, text};

/// A program header of the output.
pub struct Planned<'a> {
    pub segment: Segment<'a>,
    pub file_size: u64,
    /// Positions in the list of sections, in address order.
    members: Vec<usize>,
    /// The bytes before its first section, which may hold the file's headers.
    lead: u64,
}

/// The input's segments, split where sections have moved apart, and one more for each loaded section outside them.
pub fn plan<'a>(elf: &Elf<'a>, sections: &[Copied]) -> Vec<Planned<'a>> {
    let original = |at: usize| elf.sections.get(sections[at].header.index);
    let mut is_placed = vec![false; sections.len()];
    let mut planned = Vec::new();
    for segment in &elf.segments {
        let is_load = segment.kind == abi::PT_LOAD;
        let mut members: Vec<usize> = (0..sections.len()).collect();
        members.retain(|&at| {
            let is_free = sections[at].header.is_allocated() && !is_placed[at];
            original(at).is_some_and(|section| belongs(segment, section)) && (is_free || !is_load)
        });
        members.sort_by_key(|&at| original(at).map(|section| (section.run_address, section.occupies_memory())));
        let shift = |at: usize| {
            let new = &sections[at].header;
            original(at).map(|old| (new.run_address - old.run_address, new.load_address - old.load_address))
        };
        if members.is_empty() || !is_load {
            planned.push(Planned { segment: segment.clone(), file_size: 0, members, lead: 0 });
            continue;
        }
        let first_address = elf.sections.iter().filter(|it| belongs(segment, it)).map(|it| it.run_address).min();
        for run in members.chunk_by(|&one, &other| shift(one) == shift(other)) {
            let start = sections[run[0]].header.run_address;
            let lead = if Some(start) == first_address { start - segment.run_address } else { 0 };
            planned.push(Planned { segment: segment.clone(), file_size: 0, members: run.to_vec(), lead });
        }
        members.iter().for_each(|&at| is_placed[at] = true);
    }
    // A flasher that reads program headers would miss these.
    for (at, Copied { header, .. }) in sections.iter().enumerate() {
        if !elf.segments.is_empty() && header.is_loaded() && header.size > 0 && !is_placed[at] {
            let flags = 4 | u32::from(header.is_writable()) << 1 | u32::from(header.is_code());
            let segment = Segment { kind: abi::PT_LOAD, flags, alignment: header.alignment, ..Segment::default() };
            planned.push(Planned { segment, file_size: 0, members: vec![at], lead: 0 });
        }
    }
    planned
}

fn belongs(segment: &Segment, section: &Section) -> bool {
    (section.is_allocated() || !section.data.is_empty()) && segment.spans(section)
}

/// Sets the offsets of the `PT_LOAD` segments and their sections, and returns the first offset after them.
pub fn place_loads(planned: &mut [Planned], sections: &mut [Copied], headers_end: u64) -> Result<u64> {
    let mut loads: Vec<&mut Planned> = planned.iter_mut().filter(|it| it.segment.kind == abi::PT_LOAD).collect();
    let holds_headers = |load: &Planned| load.segment.offset == 0 && !load.segment.data.is_empty();
    loads.sort_by_key(|load| (!holds_headers(load), load.members.first().map(|&at| sections[at].header.load_address)));
    let mut end = headers_end;
    for load in loads {
        let Some(first) = load.members.first().map(|&at| &sections[at].header) else {
            if holds_headers(load) {
                (load.file_size, load.segment.memory_size) = (headers_end, headers_end);
            } else {
                let segment = &mut load.segment;
                (segment.offset, segment.load_address, segment.memory_size) = (headers_end, LoadAddress(0), 0);
            }
            continue;
        };
        let keeps_headers = holds_headers(load) && end == headers_end && load.lead >= headers_end;
        let lead = if holds_headers(load) && !keeps_headers { 0 } else { load.lead };
        let segment = &mut load.segment;
        segment.run_address = RunAddress(first.run_address.0.wrapping_sub(lead));
        // `.tbss` takes its load address from another segment, and an empty section may have any.
        let mut members = load.members.iter().map(|&at| &sections[at].header);
        let stored = members.find(|section| section.occupies_memory()).unwrap_or(first);
        segment.load_address =
            LoadAddress(stored.load_address.0.wrapping_sub(stored.run_address - segment.run_address));
        // A segment's offset and address agree modulo its alignment.
        let alignment = segment.alignment.max(1);
        let bias = segment.run_address.0.wrapping_sub(end) % alignment;
        segment.offset = if keeps_headers { 0 } else { end.saturating_add(bias) };
        (load.file_size, segment.memory_size) = (if keeps_headers { lead } else { 0 }, lead);
        place_members(load, sections)?;
        if keeps_headers || load.members.iter().any(|&at| sections[at].header.has_contents()) {
            end = load.segment.offset.saturating_add(load.file_size);
        } else {
            load.segment.offset %= alignment;
        }
    }
    Ok(end)
}

fn place_members(Planned { segment, file_size, members, .. }: &mut Planned, sections: &mut [Copied]) -> Result<()> {
    let (mut previous, mut previous_end) = (0, 0);
    for &at in members.iter() {
        let start = sections[at].header.run_address - segment.run_address;
        let end = start.saturating_add(sections[at].header.size);
        if sections[at].header.occupies_memory() {
            if start < previous_end {
                let [grown, next] = [previous, at].map(|at| text(&sections[at].name));
                return Err(refusal(format!("`{grown}` would overlap `{next}`")));
            }
            if sections[at].header.has_contents() {
                (previous, previous_end) = (at, end);
            }
        }
        let section = &mut sections[at].header;
        // A reader finds a section's load address from its offset in the segment.
        let offset = match section.load_address.0.checked_sub(segment.load_address.0) {
            Some(offset) if section.has_contents() && (section.size > 0 || offset <= segment.data.len() as u64) => {
                offset
            }
            _ => *file_size,
        };
        section.offset = segment.offset.saturating_add(offset);
        *file_size = offset.saturating_add(sections[at].contents.len() as u64).max(*file_size);
        if !sections[at].header.is_thread_bss() {
            segment.memory_size = segment.memory_size.max(end);
        }
    }
    Ok(())
}

/// Marks, by position, the sections that [`place_loads`] places.
pub fn loaded_sections(planned: &[Planned], count: usize) -> Vec<bool> {
    let mut is_loaded = vec![false; count];
    for load in planned.iter().filter(|it| it.segment.kind == abi::PT_LOAD) {
        load.members.iter().for_each(|&at| is_loaded[at] = true);
    }
    is_loaded
}

/// Fits the other segments around their sections, once all have their offsets.
pub fn fit_others(planned: &mut [Planned], sections: &[Copied], table_size: u64) {
    for Planned { segment, file_size, members, .. } in planned.iter_mut().filter(|it| it.segment.kind != abi::PT_LOAD) {
        let Some(first) = members.first().map(|&at| &sections[at].header) else {
            match segment.kind {
                abi::PT_PHDR => (*file_size, segment.memory_size) = (table_size, table_size),
                abi::PT_GNU_STACK => segment.offset = 0,
                _ => (segment.offset, segment.memory_size) = (0, 0),
            }
            continue;
        };
        segment.offset = first.offset;
        if first.is_allocated() {
            (segment.run_address, segment.load_address) = (first.run_address, first.load_address);
        }
        for section in members.iter().map(|&at| &sections[at].header) {
            if section.has_contents() {
                *file_size = section.offset.saturating_add(section.size).saturating_sub(first.offset);
            }
            if section.is_allocated() {
                segment.memory_size = section.run_range().end - first.run_address;
            }
        }
    }
}
