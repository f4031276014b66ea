//! Edits `.ARM.exidx`, the table in which each entry covers the code from its address up to the next entry's.
//!
//! An entry that says the same as the one before is dropped. Code without entries must not inherit its neighbour's,
//! so a "cannot unwind" entry is added before it, and after the last code.

use barelink_image::elf::abi;

use super::field::{Field, Unit};
use crate::bytes::Map;
use crate::ids::SectionId;
use crate::input::{Made, Role, word_at};
use crate::pieces::{Edit, Trailer};
use crate::plan::Traits;
use crate::view::View;

const CANNOT_UNWIND: u32 = 1;
const ENTRY_SIZE: usize = 8;

#[derive(Default)]
pub struct Index {
    /// The tables that end with an added entry.
    stopped: Map<SectionId, SectionId>,
}

impl Index {
    pub fn build(view: &View) -> (Self, Vec<(SectionId, Edit)>) {
        let (sections, big_endian) = (&view.loaded.inputs.sections, view.loaded.format.big_endian);
        let outputs = || view.plan.ordered().filter(|&output| view.plan.outputs[output].traits.has(Traits::ALLOCATED));
        let tables = view
            .loaded
            .inputs
            .unwind_sections
            .iter()
            .copied()
            .filter(|&id| sections[id].kind == abi::SHT_ARM_EXIDX && view.plan.is_placed(id));
        let table_of: Map<_, _> = tables.filter_map(|id| Some((sections[id].link?, id))).collect();
        let (mut index, mut edits) = (Self::default(), Vec::<(SectionId, Edit)>::new());
        if table_of.is_empty() {
            return (index, edits);
        }
        // Nothing unwinds through the jumps that `--shrink` adds, so they may inherit any entry.
        let is_code = |&id: &SectionId| {
            sections[id].is_code()
                && sections[id].kind == abi::SHT_PROGBITS
                && sections[id].role != Role::Made(Made::Shrunk)
        };
        let mut code: Vec<_> = outputs().flat_map(|output| view.inputs_of(output)).filter(is_code).collect();
        // A partial link only marks the gaps inside each output section, which the final link could no longer see.
        let is_final = !view.options.is_relocatable();
        if is_final {
            code.sort_by_key(|&id| view.layout.addresses[id]);
        }

        // What the latest entry says, if it says it in its own word and not in a table elsewhere.
        let mut latest = None;
        for id in code.into_iter().map(Some).chain([None]) {
            let table = id.and_then(|id| table_of.get(&id)).copied();
            let output = |id: SectionId| view.plan.output_of[id];
            // The first word of a table is the offset of its first function.
            let starts_late =
                |table: SectionId| Unit::Word.load(sections[table].data, big_endian).is_some_and(|offset| offset != 0);
            let is_uncovered = table.map_or_else(|| id.is_none_or(|id| sections[id].size > 0), starts_late);
            if let Some((before, edit)) = edits.last_mut()
                && (is_final || id.and_then(output) == sections[*before].link.and_then(output))
                && latest != Some(CANNOT_UNWIND)
                && is_uncovered
            {
                edit.trailer = Some(Trailer { alignment: 4, size: ENTRY_SIZE as u64 });
                index.stopped.extend(sections[*before].link.map(|code| (*before, code)));
                latest = Some(CANNOT_UNWIND);
            }
            let Some(table) = table else { continue };

            let entries = (0..).step_by(ENTRY_SIZE).zip(sections[table].data.as_chunks::<ENTRY_SIZE>().0);
            let repeats = entries.filter_map(|(offset, entry)| {
                let action =
                    Some(word_at(entry, 4, big_endian)).filter(|&word| word == CANNOT_UNWIND || word >> 31 == 1);
                let may_merge = action == Some(CANNOT_UNWIND) || (action.is_some() && !view.options.arm.no_merge_exidx);
                (std::mem::replace(&mut latest, action) == action && may_merge && is_final)
                    .then_some((offset, ENTRY_SIZE as u32))
            });
            edits.push((table, Edit::without(sections[table].size, repeats)));
        }
        edits.retain(|(table, edit)| edit.trailer.is_some() || edit.size != sections[*table].size);
        (index, edits)
    }

    /// The code at whose end the entry after the table `id` starts, if there is such an entry.
    pub fn stopped_after(&self, id: SectionId) -> Option<SectionId> {
        self.stopped.get(&id).copied()
    }

    /// Writes the entry that follows the table `id`, if one does.
    pub fn write_stop(&self, view: &View, id: SectionId, out: &mut [u8]) -> bool {
        let Some(code) = self.stopped_after(id) else { return false };
        let end = view.layout.addresses[code].wrapping_add(view.size(code));
        let code_start = view.plan.output_of[code].map_or(0, |output| view.layout.outputs[output].address.0);
        let base = if view.options.is_relocatable() { code_start } else { view.layout.trailers[&id] };
        let big_endian = view.loaded.format.big_endian;
        Field::Prel31.store(out, big_endian, end.wrapping_sub(base) as u32 & !(1 << 31));
        Unit::Word.store(&mut out[4..], big_endian, CANNOT_UNWIND);
        true
    }
}
