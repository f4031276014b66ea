//! Writes a `.debug_frame` for the added code, and for code whose `.eh_frame` has left the image.

use barelink_isa::riscv::SP;

use super::frames::{Common, RESTORE, advances, entries};
use super::{Place, Source};
use crate::bytes::Map;
use crate::input::{Flags, Relocation, Role};
use crate::shrink::riscv::{Body, Frame};
use crate::shrink::work::{Work, made};
use crate::symbols::Definition;
use crate::target::riscv_types as types;
use crate::view::View;

const ADVANCE_2: u8 = 0x03;
const DEFINE_CFA: u8 = 0x0c;
const SIGNED_OFFSET: u8 = 0x11;

/// A `.debug_frame` section in the making.
pub struct Table {
    bytes: Vec<u8>,
    word: usize,
    /// The offset of each CIE, by its contents.
    commons: Map<Vec<u8>, usize>,
    /// For each FDE: its offset, that of its CIE, and its function.
    entries: Vec<(usize, usize, Place)>,
}

impl Table {
    pub fn new(view: &View) -> Self {
        let word = view.loaded.format.encoding().word_size();
        Self { bytes: Vec::new(), word, commons: Map::default(), entries: Vec::new() }
    }

    fn record(&mut self, parts: &[&[u8]]) -> usize {
        let (start, contents) = (self.bytes.len(), parts.concat());
        let size = (contents.len() + 4).next_multiple_of(self.word);
        self.bytes.extend((size as u32 - 4).to_le_bytes().iter().chain(&contents));
        self.bytes.resize(start + size, 0);
        start
    }

    /// `common` is a CIE from its version on.
    fn add(&mut self, common: Vec<u8>, function: Place, length: u64, instructions: &[u8]) {
        let known = self.commons.get(&common).copied();
        let cie = known.unwrap_or_else(|| self.record(&[&[0xff; 4], &common]));
        self.commons.insert(common, cie);
        let start = self.record(&[&[0; 12][..4 + self.word], &length.to_le_bytes()[..self.word], instructions]);
        self.entries.push((start, cie, function));
    }

    /// Takes over the entries of an `.eh_frame` section.
    pub fn convert(&mut self, source: &Source) -> Option<()> {
        entries(source, |entry| {
            let Common { version, factors, instructions, .. } = entry.common.clone();
            let common = [&[version, 0], source.data.get(factors)?, source.data.get(instructions)?].concat();
            let (mut own, mut patches) = (source.data.get(entry.instructions.clone())?.to_vec(), Vec::new());
            advances(source, &entry, &mut patches)?;
            patches.iter().for_each(|patch| patch.write(patch.offset as usize - entry.instructions.start, &mut own));
            self.add(common, entry.function, source.view.span(entry.function, entry.length), &own);
            Some(())
        })
    }

    pub fn describe(&mut self, view: &View, bodies: &[Body]) {
        for body in bodies {
            // Version 3, no augmentation, code and data in bytes, the return address, and the frame on entry.
            let common = vec![3, 0, 1, 1, body.link, DEFINE_CFA, SP, 0];
            let (mut instructions, mut reached, mut old) = (Vec::new(), 0, &Frame::default());
            for (offset, frame) in &body.frames {
                if frame != old {
                    let offset = view.span((body.section, 0), (*offset).into());
                    instructions.push(ADVANCE_2);
                    instructions.extend(((offset - std::mem::replace(&mut reached, offset)) as u16).to_le_bytes());
                    change(old, frame, &mut instructions);
                    old = frame;
                }
            }
            self.add(common, (body.section, 0), view.size(body.section), &instructions);
        }
    }

    pub fn add_to(self, work: &mut Work) {
        if self.entries.is_empty() {
            return;
        }
        let file = work.loaded.inputs.host();
        // Padding between two inputs would read as a damaged record, so this one asks for no more than they all have.
        let mut section = made(file, b".debug_frame", Flags::NONE, 1, self.bytes);
        section.role = Role::Debug;
        let id = work.add_unloaded(section);
        let mut symbol_at = |(id, value): Place| work.add_symbol(file, Definition::at(id, value));
        let (own, address) = (symbol_at((id, 0)), if self.word == 8 { types::WORD64 } else { types::WORD32 });
        let pointers = self.entries.into_iter().flat_map(|(start, cie, function)| {
            [
                Relocation { offset: start as u64 + 4, kind: types::WORD32, symbol: own, addend: cie as i64 },
                Relocation { offset: start as u64 + 8, kind: address, symbol: symbol_at(function), addend: 0 },
            ]
        });
        let relocations: Vec<_> = pointers.collect();
        work.set_relocations(id, relocations);
    }
}

/// The instructions that lead from one frame to the next.
fn change(old: &Frame, new: &Frame, out: &mut Vec<u8>) {
    // Three bytes hold any offset that a run of instructions can reach, as a signed or an unsigned LEB128 number.
    let leb = |value: i32| [value as u8 | 0x80, (value >> 7) as u8 | 0x80, (value >> 14) as u8 & 0x7f];
    if (old.base, old.size) != (new.base, new.size) {
        out.extend([DEFINE_CFA, new.base]);
        out.extend(leb(new.size));
    }
    out.extend(old.saved.iter().filter(|saved| !new.saved.contains(saved)).map(|saved| RESTORE | saved.0));
    for &(register, offset) in new.saved.iter().filter(|saved| !old.saved.contains(saved)) {
        out.extend([SIGNED_OFFSET, register]);
        out.extend(leb(offset));
    }
}
