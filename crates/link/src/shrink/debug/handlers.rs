//! Exception tables (the Itanium C++ ABI's LSDA), which give the calls of a function and their landing pads as
//! distances from its start.

use std::ops::Range;

use super::{Patch, Place, Source, frames};
use crate::bytes::{Map, Set};
use crate::ids::SectionId;
use crate::input::Role;
use crate::view::View;

const OMITTED: u8 = 0xff;
const ULEB: u8 = 0x01;
const WORD: u8 = 0x03;

/// A distance in code, and the bytes of the table that hold it.
struct Field {
    bytes: Range<usize>,
    value: u64,
    is_uleb: bool,
}

/// The start and the length of a stretch with calls, and its landing pad or zero.
type CallSite = [Field; 3];

#[derive(Default)]
pub struct Handlers {
    /// The sections that hold the tables.
    pub tables: Set<SectionId>,
    /// Each with its offset; `None` stands for those of a table that cannot be read.
    pub landing_pads: Vec<(SectionId, Option<u64>)>,
    /// Each with its function, and the section of its table.
    call_sites: Vec<(Place, SectionId, CallSite)>,
}

impl Handlers {
    pub fn of(view: &View) -> Self {
        let (mut handlers, mut sources) = (Self::default(), Map::default());
        // What the unwind data of a function refers to stands for a table, until that table has been read.
        let mut unread: Set<_> = view.frames.companions(view.loaded).map(|pair| pair.0).collect();
        let inputs = &view.loaded.inputs;
        let files: Set<_> = unread.iter().map(|&id| inputs.sections[id].file).collect();
        let is_wanted =
            |&id: &SectionId| inputs.sections[id].role == Role::EhFrame && files.contains(&inputs.sections[id].file);
        for id in inputs.unwind_sections.iter().copied().filter(is_wanted) {
            let mut read = Vec::new();
            let is_whole = frames::entries(&Source::new(view, id), |entry| {
                read.push(entry.function.0);
                let Some((table, offset)) = entry.exception_table else { return Some(()) };
                let source = sources.entry(table).or_insert_with(|| Source::new(view, table));
                handlers.add(entry.function, table, call_sites(source, offset as usize));
                Some(())
            });
            read.iter().filter(|_| is_whole.is_some()).for_each(|function| _ = unread.remove(function));
        }
        handlers.landing_pads.extend(unread.into_iter().filter(|&id| view.plan.is_placed(id)).map(|id| (id, None)));
        handlers
    }

    fn add(&mut self, function: Place, table: SectionId, sites: Option<Vec<CallSite>>) {
        self.tables.insert(table);
        let Some(sites) = sites else { return self.landing_pads.push((function.0, None)) };
        let pads = sites.iter().map(|[.., pad]| pad.value).filter(|&pad| pad != 0);
        self.landing_pads.extend(pads.map(|pad| (function.0, Some(function.1.wrapping_add(pad)))));
        self.call_sites.extend(sites.into_iter().map(|site| (function, table, site)));
    }

    pub(super) fn mend(&self, view: &View, patches: &mut Map<SectionId, Vec<Patch>>) {
        for (function, table, [start, length, pad]) in self.call_sites.iter().filter(|it| view.is_rewritten(it.0.0)) {
            let stretch = (function.0, function.1.wrapping_add(start.value));
            for (field, from) in [(start, *function), (length, stretch), (pad, *function)] {
                let patch = if field.is_uleb { Patch::uleb } else { Patch::number };
                patches.entry(*table).or_default().push(patch(
                    field.bytes.start,
                    field.bytes.len(),
                    view.span(from, field.value),
                ));
            }
        }
    }
}

fn call_sites(source: &Source, start: usize) -> Option<Vec<CallSite>> {
    let at = &mut { start };
    source.byte(at).filter(|&base_of_pads| base_of_pads == OMITTED)?;
    if source.byte(at)? != OMITTED {
        source.uleb(at)?;
    }
    let is_uleb = source.byte(at).filter(|&encoding| matches!(encoding, ULEB | WORD))? == ULEB;
    let field = |at: &mut usize, is_uleb: bool| {
        let start = *at;
        let value = if is_uleb { source.relocated(start, source.uleb(at)?) } else { source.number(at, 4)? };
        Some(Field { bytes: start..*at, value: value & u64::from(u32::MAX), is_uleb })
    };
    let (end, mut sites) = (field(at, true)?.value as usize + *at, Vec::new());
    while *at < end {
        sites.push([field(at, is_uleb)?, field(at, is_uleb)?, field(at, is_uleb)?]);
        source.uleb(at)?;
    }
    (*at == end).then_some(sites)
}
