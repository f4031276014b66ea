//! Cortex-A8 erratum 657417: a 32-bit Thumb branch may go astray if it straddles two 4 KiB pages, follows another
//! 32-bit instruction that is no branch, and targets the first page. Such a branch is sent through a veneer.

use super::branch::{Branch, Route};
use super::field::{Field, Unit};
use super::stubs::Stub;
use super::{Arm, mapping_symbols};
use crate::ids::SectionId;
use crate::target::Target;
use crate::view::View;

const PAGE: u64 = 0x1000;

/// The branch that a 32-bit Thumb instruction is.
fn branch_of(word: u32) -> Option<Branch> {
    match word & 0xf800_d000 {
        0xf000_9000 => Some(Branch::ThumbJump),
        0xf000_d000 | 0xf000_c000 => Some(Branch::ThumbCall),
        0xf000_8000 if word >> 23 & 7 != 7 => Some(Branch::ThumbConditional),
        _ => None,
    }
}

/// The offsets of the affected branches in a section, with the veneer that each needs.
pub fn find(arm: &Arm, view: &View, id: SectionId) -> Vec<(u64, Stub)> {
    let (start, data) = (view.layout.addresses[id], view.loaded.inputs.sections[id].data);
    let mut found = Vec::new();
    if start % PAGE + data.len() as u64 <= PAGE {
        return found;
    }
    for (span, _) in mapping_symbols(view, id).into_iter().filter(|span| span.1 == b't') {
        let (mut at, mut follows_wide) = (span.start, false);
        while let Some(half) = data.get(at..span.end).and_then(|rest| Unit::Half.load(rest, arm.big_endian)) {
            let word = Unit::Halves.load(&data[at..], arm.big_endian).filter(|_| half >= 0xe800);
            let place = start.wrapping_add(at as u64);
            if follows_wide
                && place % PAGE == PAGE - 2
                && let Some((target, stub)) = destination(arm, view, id, at as u64)
                && u64::from(target) / PAGE == place / PAGE
            {
                found.push((at as u64, stub));
            }
            follows_wide = word.is_some_and(|word| branch_of(word).is_none());
            at += if word.is_some() { 4 } else { 2 };
        }
    }
    found
}

/// Where the branch at `offset` goes, and the veneer that would take it there. `None` if it has another veneer.
pub fn destination(arm: &Arm, view: &View, id: SectionId, offset: u64) -> Option<(u32, Stub)> {
    let section = &view.loaded.inputs.sections[id];
    let word = Unit::Halves.load(section.data.get(offset as usize..)?, arm.big_endian)?;
    let (branch, place) = (branch_of(word)?, view.address_in(id, offset));
    let exchanges = branch == Branch::ThumbCall && word & 1 << 12 == 0;
    let (target, to_arm) = match section.relocations().iter().find(|relocation| relocation.offset == offset) {
        Some(relocation) => {
            let symbol = view.referent(view.loaded.inputs.file_of(id), relocation.symbol)?;
            let target =
                view.address(&symbol, arm.addend(&relocation, section.data)).ok()?.wrapping_add(branch.pipeline())
                    as u32;
            let Route::Direct(to_thumb) = arm.route(view, section, branch, place as u32, target, &symbol) else {
                return None;
            };
            (target, to_thumb.map_or(exchanges, |to_thumb| !to_thumb))
        }
        None => {
            let field = if branch == Branch::ThumbConditional { Field::ThumbConditional } else { Field::ThumbBranch };
            let base = if exchanges { place & !3 } else { place };
            (base.wrapping_add(branch.pipeline()).wrapping_add_signed(field.addend(word)) as u32, exchanges)
        }
    };
    let stub = match branch {
        Branch::ThumbConditional => Stub::ErratumConditional((word >> 22 & 0xf) as u8),
        _ if to_arm => Stub::ErratumArm,
        _ => Stub::ErratumThumb,
    };
    Some((target, stub))
}

/// Points the branch in `bytes`, which is at `place`, at its veneer.
pub fn redirect(bytes: &mut [u8], big_endian: bool, place: u64, veneer: u64, stub: Stub) -> Option<()> {
    let (opcode, base) = match stub {
        Stub::ErratumArm => (0xf000_c000, place & !3),
        Stub::ErratumThumb => (Unit::Halves.load(bytes, big_endian)? | 1 << 12, place),
        _ => (0xf000_9000, place),
    };
    Unit::Halves.store(
        bytes,
        big_endian,
        Field::ThumbBranch.encode(opcode, veneer.wrapping_sub(base + 4) as i64).ok()?,
    );
    Some(())
}
