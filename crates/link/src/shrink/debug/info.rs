//! Corrects the lengths and offsets of code in `.debug_info`, in the range and location lists that it points to, and
//! in `.debug_aranges` (DWARF 5, sections 2.6.2, 2.17 and 6.1.2).

// The constants are spelt as in the standard.
#![allow(non_upper_case_globals)]

use gimli::constants::*;
use gimli::{
    AttributeSpecification, AttributeValue, DebugAbbrev, DebugAbbrevOffset, DebugInfo, EndianSlice, LittleEndian,
    UnitHeader,
};

use super::{Patch, Place, Source};
use crate::bytes::Map;
use crate::ids::SectionId;

/// A section that the units point into, with its corrections.
type Side<'s> = (Source<'s>, Vec<Patch>);

/// What a unit's first entry sets for the others.
#[derive(Clone, Copy, Default)]
struct Unit {
    word: usize,
    base: Option<Place>,
    addresses: Option<Place>,
    range_lists: Option<Place>,
    location_lists: Option<Place>,
}

struct Mender<'s> {
    info: &'s Source<'s>,
    own: Vec<Patch>,
    sides: Map<SectionId, Side<'s>>,
    unit: Unit,
}

pub fn mend(info: &Source, patches: &mut Vec<(SectionId, Vec<Patch>)>) -> Option<()> {
    let mut mender = Mender { info, own: Vec::new(), sides: Map::default(), unit: Unit::default() };
    let mut units = DebugInfo::new(info.data, LittleEndian).units();
    while let Ok(Some(header)) = units.next() {
        mender.unit(&header);
    }
    patches.push((info.id, mender.own));
    patches.extend(mender.sides.into_iter().map(|(id, side)| (id, side.1)));
    Some(())
}

/// Makes the field at `at`, which holds a distance in code, right if no relocation does.
fn correct(
    source: &Source,
    patches: &mut Vec<Patch>,
    from: Option<Place>,
    at: usize,
    old: u64,
    patch: impl Fn(u64) -> Patch,
) {
    if let Some(from) = from.filter(|from| source.view.is_rewritten(from.0) && !source.is_relocated(at)) {
        patches.push(patch(source.view.span(from, old)));
    }
}

impl<'s> Mender<'s> {
    fn side(&mut self, id: SectionId) -> &mut Side<'s> {
        self.sides.entry(id).or_insert_with(|| (Source::new(self.info.view, id), Vec::new()))
    }

    fn indexed_address(&mut self, index: u64) -> Option<Place> {
        let ((id, table), word) = (self.unit.addresses?, self.unit.word as u64);
        self.side(id).0.pointer(table.checked_add(index.checked_mul(word)?)? as usize)
    }

    fn indexed_list(&mut self, table: Option<Place>, index: usize) -> Option<Place> {
        let (id, table) = table?;
        let mut at = (table as usize).checked_add(index.checked_mul(4)?)?;
        Some((id, table.wrapping_add(self.side(id).0.number(&mut at, 4)?)))
    }

    fn unit(&mut self, header: &UnitHeader<EndianSlice<LittleEndian>>) -> Option<()> {
        let (info, start) = (self.info, header.offset().0);
        self.unit = Unit { word: header.address_size().into(), ..Unit::default() };
        let (table, offset) = info.pointer(start + if header.version() >= 5 { 8 } else { 6 })?;
        let table = DebugAbbrev::new(info.view.loaded.inputs.sections[table].data, LittleEndian);
        let abbreviations = table.abbreviations(DebugAbbrevOffset(offset as usize)).ok()?;
        let mut entries = header.entries_raw(&abbreviations, None).ok()?;
        let (mut found, mut is_first) = (Vec::new(), true);
        while !entries.is_empty() {
            let Some(abbreviation) = entries.read_abbreviation().ok()? else { continue };
            let is_wanted = |it: &AttributeSpecification| {
                matches!(it.name(), DW_AT_low_pc | DW_AT_high_pc)
                    || matches!(it.form(), DW_FORM_sec_offset | DW_FORM_loclistx | DW_FORM_rnglistx)
                    || (header.version() < 4 && it.form() == DW_FORM_data4)
            };
            let mut rest = abbreviation.attributes();
            while let Some(position) = rest.iter().position(is_wanted) {
                entries.skip_attributes(&rest[..position]).ok()?;
                let at = start + entries.next_offset().0;
                let value = entries.read_attribute(rest[position]).ok()?.raw_value();
                found.push((rest[position].name(), value, at..start + entries.next_offset().0));
                rest = &rest[position + 1..];
            }
            entries.skip_attributes(rest).ok()?;
            if found.is_empty() {
                is_first = false;
                continue;
            }
            for (name, _, field) in found.iter().filter(|_| is_first) {
                match *name {
                    DW_AT_addr_base => self.unit.addresses = info.pointer(field.start),
                    DW_AT_rnglists_base => self.unit.range_lists = info.pointer(field.start),
                    DW_AT_loclists_base => self.unit.location_lists = info.pointer(field.start),
                    _ => {}
                }
            }
            let low =
                found.iter().find(|attribute| attribute.0 == DW_AT_low_pc).and_then(|(_, value, field)| match value {
                    AttributeValue::DebugAddrIndex(index) => self.indexed_address(index.0 as u64),
                    _ => info.pointer(field.start),
                });
            if std::mem::take(&mut is_first) {
                self.unit.base = low;
            }
            for (name, value, field) in found.drain(..) {
                let list = match (name, value) {
                    (DW_AT_high_pc, _) => {
                        let is_uleb = matches!(value, AttributeValue::Udata(_));
                        let patch =
                            |new| if is_uleb { Patch::uleb } else { Patch::number }(field.start, field.len(), new);
                        value
                            .udata_value()
                            .into_iter()
                            .for_each(|old| correct(info, &mut self.own, low, field.start, old, patch));
                        None
                    }
                    (DW_AT_low_pc | DW_AT_rnglists_base | DW_AT_loclists_base | DW_AT_GNU_locviews, _) => None,
                    (_, AttributeValue::DebugRngListsIndex(index)) => self.indexed_list(self.unit.range_lists, index.0),
                    (_, AttributeValue::DebugLocListsIndex(index)) => {
                        self.indexed_list(self.unit.location_lists, index.0)
                    }
                    _ => info.pointer(field.start),
                };
                list.and_then(|list| self.list(list));
            }
        }
        Some(())
    }

    fn list(&mut self, (id, offset): Place) -> Option<()> {
        let (is_old, has_locations) = match self.info.view.loaded.inputs.sections[id].name {
            b".debug_ranges" => (true, false),
            b".debug_loc" => (true, true),
            b".debug_rnglists" => (false, false),
            b".debug_loclists" => (false, true),
            _ => return None,
        };
        let mut side = self.sides.remove(&id).unwrap_or_else(|| (Source::new(self.info.view, id), Vec::new()));
        let read = if is_old { Self::old_list } else { Self::new_list };
        let outcome = read(self, &mut side, offset as usize, has_locations);
        self.sides.insert(id, side);
        outcome
    }

    /// Up to DWARF 4: pairs of words, of which all ones and an address set the base.
    fn old_list(&mut self, (source, patches): &mut Side, mut at: usize, has_locations: bool) -> Option<()> {
        let Unit { word, mut base, .. } = self.unit;
        loop {
            let (fields, values) = ([at, at + word], [source.number(&mut at, word)?, source.number(&mut at, word)?]);
            let is_plain = !source.is_relocated(fields[0]);
            if is_plain && values[0] == u64::MAX >> (64 - 8 * word) {
                base = source.pointer(fields[1]);
                continue;
            } else if is_plain && values == [0, 0] && !source.is_relocated(fields[1]) {
                return Some(());
            }
            // A pair that has shrunk to two zeros would end the list; two ones are as empty.
            let floor = u64::from(base.is_some_and(|base| source.view.span(base, values[1]) == 0));
            for (field, old) in fields.into_iter().zip(values) {
                correct(source, patches, base, field, old, |new| Patch::number(field, word, new.max(floor)));
            }
            if has_locations {
                source.number(&mut at, 2).and_then(|length| source.skip(&mut at, length))?;
            }
        }
    }

    fn new_list(&mut self, (source, patches): &mut Side, mut at: usize, has_locations: bool) -> Option<()> {
        let Unit { word, mut base, .. } = self.unit;
        let at = &mut at;
        loop {
            // Location lists number their entries alike, but for one more kind in the middle.
            let kind = match source.byte(at)? {
                5 if has_locations => None,
                kind @ 6.. if has_locations => Some(DwRle(kind - 1)),
                kind => Some(DwRle(kind)),
            };
            let start = match kind {
                Some(DW_RLE_base_addressx | DW_RLE_startx_endx | DW_RLE_startx_length) => {
                    source.uleb(at).and_then(|index| self.indexed_address(index))
                }
                Some(DW_RLE_start_end) => source.skip(at, word as u64).and(None),
                Some(DW_RLE_base_address | DW_RLE_start_length) => {
                    *at += word;
                    source.pointer(*at - word)
                }
                Some(DW_RLE_offset_pair) | None => base,
                Some(_) => return Some(()),
            };
            let distances = match kind {
                Some(DW_RLE_base_addressx | DW_RLE_base_address) => {
                    base = start;
                    continue;
                }
                Some(DW_RLE_startx_endx) => source.uleb(at).map(|_| 0)?,
                Some(DW_RLE_start_end) => source.skip(at, word as u64).map(|()| 0)?,
                Some(DW_RLE_offset_pair) => 2,
                _ => usize::from(kind.is_some()),
            };
            for _ in 0..distances {
                let (field, old) = (*at, source.uleb(at)?);
                let most = (1 << (7 * (*at - field).min(9))) - 1;
                correct(source, patches, start, field, old, |new| Patch::uleb(field, *at - field, new.min(most)));
            }
            if has_locations {
                source.uleb(at).and_then(|length| source.skip(at, length))?;
            }
        }
    }
}

pub fn mend_address_ranges(source: &Source, patches: &mut Vec<Patch>) -> Option<()> {
    let (at, word) = (&mut 0, source.view.loaded.format.encoding().word_size());
    while *at < source.data.len() {
        let (start, end) = (*at, source.number(at, 4)? as u32 as usize + *at);
        *at = start + 12_usize.next_multiple_of(2 * word);
        while *at < end {
            let (from, field) = (source.pointer(*at), *at + word);
            *at = field;
            correct(source, patches, from, field, source.number(at, word)?, |new| Patch::number(field, word, new));
        }
        *at = end;
    }
    Some(())
}
