//! Keeps debug data, unwind data and exception tables true of rewritten RISC-V code.
//!
//! A label follows the offset map by itself. But an assembler works out the distance between two labels if nothing
//! that it knows to be relaxable lies between them, and rustc's has it so everywhere. Such numbers are found by reading
//! the DWARF, and corrected where they are: code only gets shorter, so the new number fits in place of the old.

mod frames;
mod handlers;
mod info;
mod lines;
mod source;
mod table;

pub use handlers::Handlers;

use super::riscv::Body;
use super::work::{Trial, Work};
use crate::bytes::{Map, Set};
use crate::ids::SectionId;
use crate::input::Role;
use crate::options::Strip;
use crate::view::View;
use source::Source;

/// New bytes for an input offset.
#[derive(Clone, Copy)]
pub struct Patch {
    offset: u32,
    length: u8,
    bytes: [u8; 10],
}

impl Patch {
    fn number(offset: usize, length: usize, value: u64) -> Self {
        Self {
            offset: offset as u32,
            length: length as u8,
            bytes: u128::from(value).to_le_bytes()[..10].try_into().unwrap_or_default(),
        }
    }

    /// A ULEB128 number, padded to `length`.
    fn uleb(offset: usize, length: usize, value: u64) -> Self {
        let byte = |index: usize| (value >> (7 * index)) as u8 & 0x7f | if index + 1 < length { 0x80 } else { 0 };
        Self { offset: offset as u32, length: length as u8, bytes: std::array::from_fn(byte) }
    }

    fn write(&self, at: usize, out: &mut [u8]) {
        let bytes = &self.bytes[..self.length.into()];
        if let Some(field) = out.get_mut(at..at + bytes.len()) {
            field.copy_from_slice(bytes);
        }
    }

    pub fn apply(&self, view: &View, id: SectionId, out: &mut [u8]) {
        match view.shapes.edit(id).and_then(|edit| edit.piece_at(self.offset.into())) {
            None => self.write(self.offset as usize, out),
            Some(piece) if piece.is_kept() => self.write(piece.locate(id, self.offset.into()).1 as usize, out),
            Some(_) => {}
        }
    }
}

/// An offset in an input section.
type Place = (SectionId, u64);

impl View<'_> {
    /// What has become of `length` bytes of code from a place on.
    pub(in crate::shrink) fn span(&self, (id, offset): Place, length: u64) -> u64 {
        self.shapes.locate(id, offset.wrapping_add(length)).1.wrapping_sub(self.shapes.locate(id, offset).1)
    }

    fn is_rewritten(&self, id: SectionId) -> bool {
        !self.loaded.shrunk.jumps(self.shapes.survivor(id)).is_empty()
    }
}

/// Corrects the inputs' data, and describes the added code and that whose `.eh_frame` was dropped.
pub fn mend(work: &mut Work, trial: &Trial, dropped_frames: &[SectionId], bodies: &[Body]) {
    if work.is_arm() {
        return;
    }
    let view = work.view(trial);
    let inputs = &view.loaded.inputs;
    let changed = work.loaded.shrunk.jumps.keys().copied().chain(work.loaded.shrunk.folds.iter().map(|it| it.section));
    let files: Set<_> = changed.filter(|&id| view.is_rewritten(id)).map(|id| inputs.sections[id].file).collect();
    let sections = files.into_iter().flat_map(|file| inputs.files[file].sections());
    let mut sections: Vec<_> = sections
        .filter(|&id| view.plan.is_placed(id) && matches!(inputs.sections[id].role, Role::Debug | Role::EhFrame))
        .collect();
    sections.sort_unstable();
    let is_large = sections.iter().map(|&id| inputs.sections[id].size).sum::<u64>() > 1 << 18;
    let found = crate::parallel::map(&sections, is_large, |&id| {
        // Data that does not parse is left as it is from there on: a debugger will not get further either.
        let (mut own, mut others) = (Vec::new(), Vec::new());
        let _ = match inputs.sections[id].name {
            b".debug_line" => lines::mend(&Source::new(&view, id), &mut own),
            b".debug_frame" | b".eh_frame" => frames::mend(&Source::new(&view, id), &mut own),
            b".debug_aranges" => info::mend_address_ranges(&Source::new(&view, id), &mut own),
            b".debug_info" => info::mend(&Source::new(&view, id), &mut others),
            _ => None,
        };
        others.push((id, own));
        others
    });
    let mut patches = Map::<_, Vec<Patch>>::default();
    found.into_iter().flatten().for_each(|(id, mut more)| match patches.entry(id).or_default() {
        known if known.is_empty() => *known = more,
        known => known.append(&mut more),
    });

    Handlers::of(&view).mend(&view, &mut patches);

    let mut table = table::Table::new(&view);
    if work.options.strip == Strip::Nothing {
        dropped_frames.iter().for_each(|&id| _ = table.convert(&Source::new(&view, id)));
        table.describe(&view, bodies);
    }
    work.loaded.shrunk.patches = patches;
    table.add_to(work);
}
