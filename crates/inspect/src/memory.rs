//! A firmware's memories, and the sections that lie or are stored in each.
//!
//! The regions come from barelink's note, a map file or a chip. Sections outside them all are grouped by address into
//! regions of unknown size, so any linker's ELF file gets an answer.

use std::ops::Range;

use barelink_chips::{Chip, MemoryKind};
use barelink_image::formats::binary::HUGE_GAP_SIZE;
use barelink_image::{Firmware, Medium, Region, Section};
use serde::Serialize;

/// Without a list of regions, sections at least this far apart are taken to lie in different memories.
const FAR: u64 = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Flash,
    Ram,
}

pub struct Memory {
    pub name: String,
    pub kind: Kind,
    pub origin: u64,
    /// `None` for a region that was inferred.
    pub length: Option<u64>,
    /// In address order.
    pub spans: Vec<Span>,
}

/// A section in one memory.
#[derive(Clone)]
pub struct Span {
    pub section: usize,
    pub addresses: Range<u64>,
    /// Whether these are the initial contents of a section that runs elsewhere.
    pub is_load_image: bool,
}

impl Memory {
    /// From the origin to the end of the last section, as `ld --print-memory-usage` counts.
    pub fn used(&self) -> u64 {
        self.spans.iter().map(|span| span.addresses.end - self.origin).max().unwrap_or(0)
    }
}

/// Gives firmware that names no regions the chip's memories.
pub fn assume_chip(firmware: &mut Firmware, chip: Option<&Chip>) {
    let Some(chip) = chip.filter(|_| firmware.regions.is_empty()) else { return };
    let region = |memory: &barelink_chips::Memory| Region {
        name: if memory.name.is_empty() { memory.kind.name().to_uppercase() } else { memory.name.into() },
        origin: memory.range.start,
        length: memory.range.end - memory.range.start,
        attributes: if memory.kind == MemoryKind::Ram { "rwx" } else { "rx" }.into(),
    };
    firmware.regions = chip.memory.iter().filter(|memory| memory.kind != MemoryKind::Other).map(region).collect();
}

/// Flash first, then RAM, each in address order.
pub fn memories(firmware: &Firmware) -> Vec<Memory> {
    let regions: Vec<&Region> = firmware.regions.iter().filter(|region| region.length > 0).collect();
    let mut spans = vec![Vec::new(); regions.len()];
    let mut strays = Vec::new();
    for span in all_spans(firmware) {
        let holders = (0..regions.len()).filter(|&index| regions[index].contains(span.addresses.start));
        holders.min_by_key(|&index| regions[index].length).map_or(&mut strays, |index| &mut spans[index]).push(span);
    }
    let mut memories = Vec::new();
    for (region, spans) in regions.into_iter().zip(spans) {
        let kind = stated_kind(region).unwrap_or_else(|| kind_by_contents(firmware, &spans));
        memories.push(Memory {
            name: region.name.clone(),
            kind,
            origin: region.origin,
            length: Some(region.length),
            spans,
        });
    }
    let is_near = |below: &Span, above: &Span| {
        let [one, other] = [below, above].map(|span| kind_by_contents(firmware, std::slice::from_ref(span)));
        above.addresses.start.saturating_sub(below.addresses.end)
            < if [one, other] == [Kind::Flash; 2] { HUGE_GAP_SIZE } else { FAR }
    };
    // A program that starts in RAM and stores nothing elsewhere is loaded there whole.
    let holds_entry = |spans: &&[Span]| spans.iter().any(|span| span.addresses.contains(&firmware.entry().0));
    let start = strays.chunk_by(is_near).find(holds_entry).map(|spans| kind_by_contents(firmware, spans));
    let is_all_ram = start == Some(Kind::Ram) && strays.iter().all(|span| !span.is_load_image);
    for spans in strays.chunk_by(is_near) {
        let kind = if is_all_ram { Kind::Ram } else { kind_by_contents(firmware, spans) };
        let origin = spans[0].addresses.start;
        let mut name = if kind == Kind::Flash { "FLASH" } else { "RAM" }.to_owned();
        if memories.iter().any(|memory| memory.name == name) {
            name += &format!("@{origin:#x}");
        }
        memories.push(Memory { name, kind, origin, length: None, spans: spans.to_vec() });
    }
    memories.sort_by_key(|memory| (memory.kind, memory.origin));
    memories
}

/// In address order.
fn all_spans(firmware: &Firmware) -> Vec<Span> {
    let mut spans = Vec::new();
    for section in firmware.memory_sections() {
        let span = |start: u64, is_load_image| Span {
            section: section.index,
            addresses: start..start.saturating_add(section.size),
            is_load_image,
        };
        spans.push(span(section.run_address.0, false));
        spans.extend(section.needs_copy().then(|| span(section.load_address.0, true)));
    }
    spans.sort_by_key(|span| span.addresses.start);
    spans
}

fn stated_kind(region: &Region) -> Option<Kind> {
    let is_ram = region.named_medium().map(|medium| medium == Medium::Ram).or_else(|| region.is_writable())?;
    Some(if is_ram { Kind::Ram } else { Kind::Flash })
}

/// Vector tables and lists of constructors are often marked writable, so that flag alone does not make a memory RAM.
fn kind_by_contents(firmware: &Firmware, spans: &[Span]) -> Kind {
    let running = || spans.iter().filter(|span| !span.is_load_image).map(|span| &firmware.sections[span.section]);
    let is_variable = |it: &Section| it.is_writable() && (!it.has_contents() || it.name.starts_with(b".data"));
    let holds_variables =
        running().any(is_variable) || running().all(|it| (it.is_writable() || !it.has_contents()) && !it.is_code());
    let stores_image = spans.iter().any(|span| span.is_load_image);
    if running().any(Section::needs_copy) || !stores_image && holds_variables { Kind::Ram } else { Kind::Flash }
}
