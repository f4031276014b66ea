//! What start-up code owes the program: which bytes of RAM must get which values, and which constructors must run.
//!
//! The link's record tells by input section. In a finished image the symbols of variables stand in for those. Either
//! way padding and room that the script reserves are owed nothing.

use std::borrow::Cow;
use std::ops::Range;

use barelink_image::elf::abi;
use barelink_image::record::Selection;
use barelink_image::{RunAddress, Section, Symbol};

use crate::memory_map::{Medium, joined, overlap, run_range};
use crate::names;
use crate::program::{Program, placed_range};

/// The ledger keeps a byte for each one, and the simulator has to write them all.
pub const MAX_BYTES: u64 = 64 << 20;
/// Something smaller with "stack" or "heap" in its name is a variable about one.
const SMALLEST_ROOM: u64 = 128;
/// The toolchain's own constructors, which a bare program can do without.
const OPTIONAL_CONSTRUCTORS: [&str; 2] = ["frame_dummy", "register_fini"];

#[derive(Default)]
pub struct Duties<'p> {
    pub sections: Vec<SectionDuty<'p>>,
    /// In address order.
    pub constructors: Vec<Constructor>,
    /// Sections that whatever starts the image has already put where they run.
    pub preloaded: Vec<&'p Section<'p>>,
}

pub struct SectionDuty<'p> {
    pub section: &'p Section<'p>,
    /// `None` if the section is to be cleared.
    pub values: Option<Cow<'p, [u8]>>,
    /// The variables or input sections that must be set up. They may overlap.
    pub owed: Vec<Range<u64>>,
    /// Those that must be set up only if the program reads them.
    pub owed_if_read: Vec<Range<u64>>,
}

pub struct Constructor {
    pub address: u64,
    /// Where it is listed, unless only its name gave it away.
    pub slot: Option<u64>,
    /// Entries of `.preinit_array` may run before RAM is set up.
    pub is_early: bool,
}

impl<'p> Duties<'p> {
    /// `None` past [`MAX_BYTES`].
    pub fn of(program: &Program<'p>) -> Option<Self> {
        let preloaded = preloaded(program);
        let candidates = program.firmware.sections.iter().filter(|section| section.is_allocated() && section.size > 0);
        let needs_setting_up = |section: &&Section| {
            let is_in_flash = program.map.medium_at(section.run_address.0) == Some(Medium::Flash);
            (section.needs_copy() || !section.is_loaded())
                && !is_in_flash
                && !preloaded.iter().any(|it| it.index == section.index)
        };
        let candidates: Vec<&Section> = candidates.filter(needs_setting_up).collect();
        let pieces = pieces(program, &candidates);
        let mut sections: Vec<SectionDuty> =
            candidates.iter().filter_map(|it| section_duty(program, it, &pieces)).collect();
        // Overlays take turns, and `.tbss` may only seem to lie on top of what follows it.
        let ranges: Vec<_> = sections.iter().map(|duty| (duty.section, run_range(duty.section))).collect();
        sections.retain(|duty| {
            let hides = |other: &Section| other.index != duty.section.index && !other.is_thread_bss();
            !ranges.iter().any(|(other, range)| hides(other) && overlap(range, &run_range(duty.section)))
        });
        let bytes = sections.iter().fold(0u64, |sum, duty| sum.saturating_add(duty.section.size));
        (bytes <= MAX_BYTES).then(|| Self { sections, constructors: constructors(program), preloaded })
    }

    pub fn constructor_at(&self, address: u64) -> Option<&Constructor> {
        self.constructors.binary_search_by_key(&address, |it| it.address).ok().map(|at| &self.constructors[at])
    }
}

fn preloaded<'p>(program: &Program<'p>) -> Vec<&'p Section<'p>> {
    let shift = |section: &Section| section.run_address.0.wrapping_sub(section.load_address.0);
    // Code that is to run first cannot copy itself. Behind a boot header, or on a core without one fixed start, a boot
    // ROM or loader does it.
    let copied_code = match program.start().table() {
        Some(table) if table.load_address == program.first.load_address.0 => None,
        Some(table) => program.firmware.section_at(RunAddress(table.words[1] & !1)),
        None => program.firmware.section_at(RunAddress(program.firmware.entry().0 & !1)),
    };
    let loader_shift = copied_code.filter(|section| section.needs_copy()).map(shift);
    // A raw image has zeros for what lies between its contents, and a hosted one gets them from its ELF loader.
    let contents = program.loaded_sections().filter(|section| !section.needs_copy() && program.is_stored(section));
    let contents = joined(contents.map(run_range).collect(), 1 << 20);
    let is_padded = |section: &Section| contents.iter().any(|range| range.contains(&section.run_address.0));
    let is_preloaded = |section: &&Section| match section.is_loaded() {
        true => Some(shift(section)) == loader_shift,
        false => program.is_hosted() || !program.starts_from_flash() && is_padded(section),
    };
    program.firmware.memory_sections().filter(is_preloaded).collect()
}

/// An input section or a variable.
struct Piece<'p> {
    name: &'p [u8],
    range: Range<u64>,
}

/// Those that lie within `sections`, in address order.
fn pieces<'p>(program: &Program<'p>, sections: &[&Section]) -> Vec<Piece<'p>> {
    let spans = joined(sections.iter().map(|section| run_range(section)).collect(), 0);
    let is_wanted = |range: &Range<u64>| spans.iter().any(|span| span.contains(&range.start));
    let mut pieces: Vec<Piece> = if program.record.is_some() {
        let inputs = program.inputs(Selection::StartingIn(&spans));
        inputs.iter().filter_map(|input| Some(Piece { name: input.name, range: placed_range(input)? })).collect()
    } else {
        // The labels of an empty `.noinit` share their address with whatever follows it.
        let is_placed = |it: &Symbol| it.section_index().is_some_and(|at| program.firmware.sections[at].size > 0);
        let named = program.symbols().iter().filter(|it| is_placed(it) && it.kind != abi::STT_TLS);
        let pieces = named.map(|it| Piece { name: it.name, range: it.address().0..(it.address() + it.size).0 });
        pieces.filter(|piece| is_wanted(&piece.range)).collect()
    };
    pieces.sort_by_key(|piece| (piece.range.start, piece.range.end));
    pieces
}

fn section_duty<'p>(program: &Program<'p>, section: &'p Section<'p>, pieces: &[Piece]) -> Option<SectionDuty<'p>> {
    let whole = run_range(section);
    let mut duty =
        SectionDuty { section, values: program.initial_values(section), owed: Vec::new(), owed_if_read: Vec::new() };
    if section.has(abi::SHF_TLS) {
        // It may be the first thread's own block, or only the pattern from which blocks are made elsewhere.
        let is_room =
            |other: &Section| other.run_address == section.run_address && names::mentions(other.name, &["tbss"]);
        let has_room = section.is_thread_bss() && program.firmware.memory_sections().any(is_room);
        if has_room { &mut duty.owed } else { &mut duty.owed_if_read }.push(whole);
        return Some(duty);
    }
    let (has_record, is_scratch) = (program.record.is_some(), names::is_scratch(section.name));
    let holds_variables = names::is_data(section.name) || names::mentions(section.name, &["bss"]);
    let has_values = |range: &Range<u64>| {
        let offsets = (range.start - whole.start) as usize..(range.end - whole.start) as usize;
        duty.values
            .as_ref()
            .and_then(|values| values.get(offsets))
            .is_some_and(|bytes| bytes.iter().any(|&byte| byte != 0))
    };
    let inside = &pieces[pieces.partition_point(|piece| piece.range.start < whole.start)..];
    let mut no_init = whole.end..whole.end;
    for Piece { name, range } in inside.iter().take_while(|piece| piece.range.start < whole.end) {
        let range = range.start..range.end.min(whole.end);
        if range.is_empty() {
            // Labels such as `_noinit_start` and `_noinit_end` enclose a part that is not meant to be cleared.
            if names::is_no_init(name) && !section.is_loaded() {
                let closes = names::mentions(name, &["end", "limit", "_eno"]);
                *if closes { &mut no_init.end } else { &mut no_init.start } = range.start;
            }
            continue;
        }
        let is_promised = if has_record { names::is_data(name) || names::is_zeroed(name) } else { holds_variables };
        let is_room =
            if range.end - range.start >= SMALLEST_ROOM { names::is_scratch } else { names::is_no_init }(name);
        // A script that sends `.bss.keep` to `.noinit` means it. All of `.bss` or `COMMON` there is an accident.
        let is_sent_away = is_scratch && !matches!(*name, b".bss" | b".sbss" | b"COMMON");
        if (is_promised || has_values(&range)) && !is_room && !is_sent_away && !no_init.contains(&range.start) {
            // Without the record, a script's own `.bss.dma` is told from the compiler's `.bss.count` by its variable.
            let suffix = section.name.strip_prefix(b".bss.").filter(|_| !has_record);
            let may_be_buffer = suffix.is_some_and(|suffix| !name.starts_with(suffix));
            if may_be_buffer || names::is_unwind_table(name) { &mut duty.owed_if_read } else { &mut duty.owed }
                .push(range);
        }
    }
    if !has_record && !is_scratch {
        // Strings and assembly labels have no size, and a stripped image has no variables at all.
        let is_stripped = program.symbols().is_empty();
        if duty.values.is_some() && (holds_variables || has_values(&whole)) {
            let words = whole.clone().step_by(4).map(|start| start..whole.end.min(start + 4));
            let values = joined(words.filter(has_values).collect(), 0);
            if is_stripped || names::is_data(section.name) { &mut duty.owed } else { &mut duty.owed_if_read }
                .extend(values);
        } else if is_stripped && holds_variables {
            duty.owed_if_read.push(whole);
        }
    }
    (!duty.owed.is_empty() || !duty.owed_if_read.is_empty()).then_some(duty)
}

fn constructors(program: &Program) -> Vec<Constructor> {
    let is_early = |name: &[u8]| name.starts_with(b".preinit");
    let inputs = program.constructor_lists();
    let mut lists: Vec<_> =
        inputs.iter().filter_map(|input| Some((placed_range(input)?, is_early(input.name)))).collect();
    if program.record.is_none() {
        let sections = program.loaded_sections().filter(|section| names::is_constructor_list(section.name));
        lists.extend(sections.map(|section| (run_range(section), is_early(section.name))));
        // Scripts often put the lists inside `.text` or `.data`, where only the ABI's symbols show them.
        for (list, is_early) in [("preinit_array", true), ("init_array", false)] {
            lists.extend(program.list_bounds(list).map(|bounds| (bounds, is_early)));
        }
    }
    let size = program.firmware.header.encoding.word_size();
    let mut constructors = Vec::new();
    for (list, is_early) in lists {
        let bytes = program.firmware.bytes_at(RunAddress(list.start)).unwrap_or_default();
        let entries = list.step_by(size).zip(bytes.chunks_exact(size).map(|entry| program.number(entry)));
        constructors.extend(entries.map(|(slot, entry)| Constructor {
            address: entry & !1,
            slot: Some(slot),
            is_early,
        }));
    }
    if program.record.is_none() {
        let named = program.symbols().iter().filter(|it| it.is_function() && it.name.starts_with(b"_GLOBAL__sub_I_"));
        constructors.extend(named.map(|it| Constructor { address: it.address().0, slot: None, is_early: false }));
    }
    constructors.retain(|constructor| constructor.address != 0 && program.is_code(constructor.address));
    constructors.sort_by_key(|constructor| (constructor.address, constructor.slot.is_none(), !constructor.is_early));
    constructors.dedup_by_key(|constructor| constructor.address);
    constructors
}

impl Constructor {
    /// Whether the program needs it. That takes symbols, so it is asked only of one that did not run.
    pub fn is_required(&self, program: &Program) -> bool {
        match program.name_at(self.address) {
            Some(name) => !OPTIONAL_CONSTRUCTORS.contains(&name.as_str()),
            None => program.input_at(self.address).is_some_and(|input| !names::is_start_file(&program.file_of(&input))),
        }
    }
}
