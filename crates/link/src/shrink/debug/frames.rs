//! Call frame information (DWARF 5, section 6.4): corrects that of the inputs, and writes a `.debug_frame` for the
//! added code and for code whose `.eh_frame` has left the image.

use std::ops::Range;

use barelink_isa::riscv::{RA, SP, T0};

use super::{Patch, Place, Source};
use crate::bytes::Map;
use crate::input::{Flags, Relocation, Role, SymbolKind};
use crate::shrink::riscv::{Body, Frame};
use crate::shrink::work::{Work, made};
use crate::symbols::{Definition, Site};
use crate::target::riscv_types as types;
use crate::view::View;

const ADVANCE: u8 = 0x40;
const OFFSET: u8 = 0x80;
const RESTORE: u8 = 0xc0;
const ADVANCE_2: u8 = 0x03;
const DEFINE_CFA: u8 = 0x0c;
const DEFINE_CFA_OFFSET: u8 = 0x0e;
const SIGNED_OFFSET: u8 = 0x11;

/// A CIE, by the ranges of its section that a CIE without augmentation would have too.
#[derive(Clone)]
struct Common {
    version: u8,
    code_unit: u64,
    factors: Range<usize>,
    instructions: Range<usize>,
    is_augmented: bool,
}

/// An FDE.
pub struct Entry {
    common: Common,
    pub function: Place,
    pub exception_table: Option<Place>,
    length: u64,
    length_field: Range<usize>,
    instructions: Range<usize>,
}

fn common(source: &Source, start: usize) -> Option<Common> {
    let at = &mut { start };
    let end = source.number(at, 4)? as u32 as usize + *at;
    source.skip(at, 4)?;
    let (version, is_augmented) = (source.byte(at)?, source.data.get(*at) == Some(&b'z'));
    source.skip(at, memchr::memchr(0, source.data.get(*at..)?)? as u64 + if version >= 4 { 3 } else { 1 })?;
    let (first, code_unit) = (*at, source.uleb(at).filter(|&unit| unit > 0)?);
    source.uleb(at).and_then(|_| source.uleb(at))?;
    let factors = first..*at;
    if is_augmented {
        source.uleb(at).and_then(|length| source.skip(at, length))?;
    }
    Some(Common { version, code_unit, factors, instructions: *at..end, is_augmented })
}

/// The entries for functions that are in the image.
pub fn entries(source: &Source, mut visit: impl FnMut(Entry) -> Option<()>) -> Option<()> {
    let (is_eh, mut start) = (source.view.loaded.inputs.sections[source.id].role == Role::EhFrame, 0);
    while start < source.data.len() {
        let at = &mut { start };
        let end = source.number(at, 4)? as u32 as usize + *at;
        let function = source.pointer(start + 8).filter(|place| end > start + 8 && source.view.plan.is_placed(place.0));
        if let Some(function) = function {
            let pointer = source.number(at, 4)? as u32 as usize;
            let common = common(source, if is_eh { (start + 4).checked_sub(pointer)? } else { pointer })?;
            let width = if source.relocations_at(*at).any(|it| it.kind == types::WORD64) { 8 } else { 4 };
            *at += width;
            let (length_field, length) = (*at..*at + width, source.number(at, width)? & u64::from(u32::MAX));
            let augmentation = if common.is_augmented { source.uleb(at)? } else { 0 };
            let exception_table = if augmentation > 0 { source.pointer(*at) } else { None };
            source.skip(at, augmentation)?;
            visit(Entry { common, function, exception_table, length, length_field, instructions: *at..end })?;
        }
        start = end;
    }
    Some(())
}

pub fn mend(source: &Source, patches: &mut Vec<Patch>) -> Option<()> {
    entries(source, |entry| {
        if source.view.is_rewritten(entry.function.0) {
            let length = source.view.span(entry.function, entry.length);
            patches.push(Patch::number(entry.length_field.start, entry.length_field.len(), length));
            advances(source, &entry, patches)?;
        }
        Some(())
    })
}

/// Gives every advance of an entry its new value.
fn advances(source: &Source, entry: &Entry, patches: &mut Vec<Patch>) -> Option<()> {
    let (at, unit) = (&mut entry.instructions.start.clone(), entry.common.code_unit);
    let (mut old, mut new) = (0_u64, 0);
    while *at < entry.instructions.end {
        let (here, opcode) = (*at, source.byte(at)?);
        let (field, length, mask, by) = match opcode {
            ADVANCE..OFFSET => (here, 1, 0x3f, source.relocated(here, opcode.into())),
            2..=4 => {
                let length = 1 << (opcode - 2);
                (here + 1, length, u64::MAX >> (64 - 8 * length), source.number(at, length)?)
            }
            _ => {
                skip_operands(source, opcode, at)?;
                continue;
            }
        };
        old = old.wrapping_add((by & mask).wrapping_mul(unit));
        let step = (source.view.span(entry.function, old).saturating_sub(new) / unit).min(mask);
        new += step * unit;
        patches.push(Patch::number(field, length, if field == here { u64::from(ADVANCE) | step } else { step }));
    }
    Some(())
}

fn skip_operands(source: &Source, opcode: u8, at: &mut usize) -> Option<()> {
    let (numbers, has_block) = match opcode {
        0x00 | 0x0a | 0x0b | RESTORE.. => (0, false),
        0x06..=0x08 | 0x0d | 0x0e | 0x13 | 0x2e | OFFSET.. => (1, false),
        0x05 | 0x09 | 0x0c | 0x11 | 0x12 | 0x14 | 0x15 | 0x2f => (2, false),
        0x0f => (0, true),
        0x10 | 0x16 => (1, true),
        _ => return None,
    };
    (0..numbers).try_for_each(|_| source.uleb(at).map(drop))?;
    if has_block { source.uleb(at).and_then(|length| source.skip(at, length)) } else { Some(()) }
}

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
            let common = vec![3, 0, 1, 1, if body.link == T0 { T0 } else { RA }, DEFINE_CFA, SP, 0];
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
        let mut symbol_at = |(id, value): Place| {
            work.add_symbol(file, Definition { site: Site::Section(id), value, kind: SymbolKind::NONE, thumb: false })
        };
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
    if old.size != new.size {
        out.push(DEFINE_CFA_OFFSET);
        out.extend(leb(new.size));
    }
    out.extend(old.saved.iter().filter(|saved| !new.saved.contains(saved)).map(|saved| RESTORE | saved.0));
    for &(register, offset) in new.saved.iter().filter(|saved| !old.saved.contains(saved)) {
        out.extend([SIGNED_OFFSET, register]);
        out.extend(leb(offset));
    }
}
