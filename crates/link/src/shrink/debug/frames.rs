//! Reads the call frame information of the inputs (DWARF 5, section 6.4), and corrects its advances.

use std::ops::Range;

use super::{Patch, Place, Source};
use crate::input::Role;
use crate::target::riscv_types as types;

const ADVANCE: u8 = 0x40;
const OFFSET: u8 = 0x80;
pub const RESTORE: u8 = 0xc0;

/// A CIE, by the ranges of its section that a CIE without augmentation would have too.
#[derive(Clone)]
pub struct Common {
    pub version: u8,
    code_unit: u64,
    pub factors: Range<usize>,
    pub instructions: Range<usize>,
    is_augmented: bool,
}

/// An FDE.
pub struct Entry {
    pub common: Common,
    pub function: Place,
    pub exception_table: Option<Place>,
    pub length: u64,
    length_field: Range<usize>,
    pub instructions: Range<usize>,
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
pub fn advances(source: &Source, entry: &Entry, patches: &mut Vec<Patch>) -> Option<()> {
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
