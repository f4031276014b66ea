//! Which addresses are flash and which are RAM.
//!
//! The chip is believed first, then the script's regions. An ELF file alone still shows much: variables live in RAM,
//! and a section that is copied is stored in flash.

use std::ops::Range;

use barelink_chips::MemoryKind;
pub use barelink_image::Medium;
use barelink_image::elf::abi;
use barelink_image::{Firmware, Region, RunAddress, Section};

use crate::{Subject, names};

/// Without regions, sections this close together are taken to share one memory.
const NEIGHBOURHOOD: u64 = 512 << 10;
/// The Cortex-M architecture reserves these addresses for on-chip RAM.
pub const CORTEX_M_SRAM: Range<u64> = 0x2000_0000..0x4000_0000;

#[derive(Clone, Debug)]
pub struct Area {
    pub range: Range<u64>,
    /// `None` where nothing settles it.
    pub medium: Option<Medium>,
}

pub struct MemoryMap {
    /// The most trusted first.
    pub areas: Vec<Area>,
    /// Whether a chip or a script gave the areas' bounds. Otherwise they only span the sections.
    pub is_bounded: bool,
}

impl MemoryMap {
    pub fn new(subject: Subject, is_cortex_m: bool) -> Self {
        let firmware = subject.firmware;
        let chip_areas = subject.chip.iter().flat_map(|chip| &chip.memory).filter_map(|memory| {
            let medium = match memory.kind {
                MemoryKind::Flash => Medium::Flash,
                MemoryKind::Ram => Medium::Ram,
                MemoryKind::Other => return None,
            };
            Some(Area { range: memory.range.clone(), medium: Some(medium) })
        });
        let mut areas: Vec<Area> = chip_areas.collect();
        let mut regions: Vec<&Region> = firmware.regions.iter().filter(|region| region.length > 0).collect();
        regions.sort_by_key(|region| region.length);
        areas.extend(regions.into_iter().map(|region| {
            let range = region.origin..region.end();
            let is_read_only = region.is_writable() == Some(false) && !names::is_core_memory(&region.name);
            let medium = region.named_medium().or_else(|| shown_medium(firmware, &range, is_cortex_m));
            Area { medium: medium.or(is_read_only.then_some(Medium::Flash)), range }
        }));
        let is_bounded = !areas.is_empty();
        let clusters = clusters(firmware).into_iter();
        areas.extend(clusters.map(|range| Area { medium: shown_medium(firmware, &range, is_cortex_m), range }));
        Self { areas, is_bounded }
    }

    pub fn area_at(&self, address: u64) -> Option<&Area> {
        self.areas.iter().find(|area| area.range.contains(&address))
    }

    pub fn medium_at(&self, address: u64) -> Option<Medium> {
        self.area_at(address)?.medium
    }
}

fn shown_medium(firmware: &Firmware, range: &Range<u64>, is_cortex_m: bool) -> Option<Medium> {
    let runs_here = |section: &&Section| range.contains(&section.run_address.0);
    // Where start-up code itself runs at another address than it is stored at, that is a second view of flash.
    let starts_in_place = firmware.section_at(RunAddress(firmware.entry().0 & !1)).is_some_and(|it| !it.needs_copy());
    let is_variable = |section: &Section| {
        section.needs_copy() && (section.is_writable() || section.is_code() && starts_in_place)
            || names::is_data(section.name)
            || names::is_zeroed(section.name)
    };
    if firmware.memory_sections().filter(runs_here).any(is_variable)
        || is_cortex_m && CORTEX_M_SRAM.contains(&range.start)
    {
        return Some(Medium::Ram);
    }
    let stores_a_copy = |section: &Section| section.needs_copy() && range.contains(&section.load_address.0);
    // Other ARM cores come out of reset at 0.
    let is_code_space = match is_cortex_m {
        true => range.start < CORTEX_M_SRAM.start,
        false => firmware.header.machine == abi::EM_ARM && range.start == 0,
    };
    let holds_contents = firmware.memory_sections().filter(runs_here).any(Section::is_loaded);
    (firmware.memory_sections().any(stores_a_copy) || is_code_space && holds_contents).then_some(Medium::Flash)
}

/// The run and load ranges of all sections, joined where they lie close.
fn clusters(firmware: &Firmware) -> Vec<Range<u64>> {
    let starts =
        |section: &Section| [Some(section.run_address.0), section.needs_copy().then_some(section.load_address.0)];
    let ranges = firmware.memory_sections().flat_map(|section| {
        starts(section).into_iter().flatten().map(|start| start..start.saturating_add(section.size))
    });
    // Option bytes lie just below the address at which a Cortex-M's RAM starts.
    let (low, high) = ranges.partition(|range| range.start < CORTEX_M_SRAM.start);
    [joined(low, NEIGHBOURHOOD), joined(high, NEIGHBOURHOOD)].concat()
}

/// `ranges` in order, with those at most `gap` apart made one.
pub fn joined(mut ranges: Vec<Range<u64>>, gap: u64) -> Vec<Range<u64>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let touches = next.start <= last.end.saturating_add(gap);
        if touches {
            last.end = last.end.max(next.end);
        }
        touches
    });
    ranges
}

pub fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

pub fn run_range(section: &Section) -> Range<u64> {
    section.run_address.0..section.run_address.0 + section.size
}

pub fn load_range(section: &Section) -> Range<u64> {
    section.load_address.0..section.load_address.0.saturating_add(section.size)
}
