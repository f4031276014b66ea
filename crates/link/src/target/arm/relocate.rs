//! Applies ARM relocations.

use super::Arm;
use super::branch::{Branch, Route};
use super::field::{Field, Unit};
use super::types::{self, Base, Recipe, Source};
use crate::ids::SectionId;
use crate::symbols::Site;
use crate::target::patch::{Fixup, Patcher, Reach, checked};
use crate::target::{Fault, FaultKind, Target, sign_extend};
use crate::view::View;

pub fn relocate(arm: &Arm, view: &View, id: SectionId, out: &mut [u8], faults: &mut Vec<Fault>) {
    let mut patcher = Patcher::new(view, id, faults);
    let is_usual = !arm.big_endian && !patcher.section.relocations().explicit_addends;
    let is_plain = is_usual && view.shapes.edit(id).is_none() && !patcher.section.is_code();
    if !is_plain || patcher.fill_words(out, types::ABS32) {
        let is_idle = |kind| {
            matches!(kind, types::NONE | types::GNU_VTENTRY | types::GNU_VTINHERIT)
                || (is_plain && kind == types::ABS32)
        };
        patcher.run(
            out,
            |relocation, _| is_idle(relocation.kind),
            |patcher, fixup, out| apply(arm, patcher, fixup, out.get_mut(fixup.at..).ok_or(FaultKind::Damaged)?),
        );
    }
    arm.veneers.redirect_branches(view, id, out);
    // BE8 images keep data big-endian and code little-endian.
    if view.options.arm.be8 && view.loaded.inputs.sections[id].is_code() {
        for (span, state) in super::mapping_symbols(view, id).into_iter().filter(|span| span.1 != b'd') {
            let code = out.get_mut(span).unwrap_or_default();
            code.chunks_exact_mut(if state == b'a' { 4 } else { 2 }).for_each(<[u8]>::reverse);
        }
    }
}

#[inline(never)]
fn apply(arm: &Arm, patcher: &mut Patcher, fixup: &Fixup, bytes: &mut [u8]) -> Result<(), FaultKind> {
    let (view, kind) = (patcher.view, arm.real_kind(fixup.relocation.kind));
    if kind == types::V4BX {
        let word = Unit::Word.load(bytes, arm.big_endian).ok_or(FaultKind::Damaged)?;
        if view.options.arm.fix_v4bx {
            const MOV_PC: u32 = 0x01a0_f000;
            Unit::Word.store(bytes, arm.big_endian, word & 0xf000_000f | MOV_PC);
        }
        return Ok(());
    }
    let Recipe { source, base, field } = types::recipe(kind).ok_or(FaultKind::UnknownType)?;
    let word = field.load(bytes, arm.big_endian).ok_or(FaultKind::Damaged)?;
    let addend =
        if patcher.section.relocations().explicit_addends { fixup.relocation.addend } else { field.addend(word) };
    let reach = match source {
        Source::GotOrigin => Reach::Nothing,
        _ => patcher.reach(&fixup.relocation, &fixup.symbol, addend)?,
    };
    let word = match (reach, Branch::of(kind, word)) {
        (Reach::Gone(value), _) => field.encode(word, value as i64)?,
        (Reach::Nothing, Some(branch)) => skip_branch(arm, branch, word),
        (Reach::At(address), Some(branch)) => encode_branch(arm, patcher, fixup, branch, word, address, addend)?,
        (_, None) => {
            let address = if let Reach::At(address) = reach { address } else { addend as u64 };
            let value = match source {
                Source::Address => address,
                Source::Pointer => address | u64::from(fixup.symbol.thumb),
                Source::GotEntry(entry) => view
                    .tables
                    .entry_address(view, patcher.id, fixup.relocation.symbol, entry)
                    .wrapping_add_signed(addend),
                Source::GotOrigin => view.tables.origin(view).wrapping_add_signed(addend),
                Source::ThreadOffset => arm.thread_offsets(view, address).0,
                Source::ModuleOffset => arm.thread_offsets(view, address).1,
            };
            let base = match base {
                Base::Zero => 0,
                Base::Place => fixup.place,
                Base::PlaceWord => fixup.place & !3,
                Base::Section => {
                    view.output_of(&fixup.symbol).map_or(0, |output| view.layout.outputs[output].address.0)
                }
                Base::GotOrigin => view.tables.origin(view),
            };
            match field.encode(word, (value.wrapping_sub(base) as i32).into()) {
                // Nothing follows a reference to an absent personality routine, so it need not reach address zero.
                Err(_) if reach == Reach::Nothing && field == Field::Prel31 => {
                    word & 1 << 31 | value.wrapping_sub(base) as u32 & !(1 << 31)
                }
                outcome => outcome?,
            }
        }
    };
    field.store(bytes, arm.big_endian, word);
    Ok(())
}

/// A branch to an undefined weak symbol goes on to the next instruction.
fn skip_branch(arm: &Arm, branch: Branch, word: u32) -> u32 {
    const ALWAYS: u32 = 0xe << 28;
    match branch {
        Branch::ArmCall | Branch::ArmJump => {
            (word & 0xf << 28).min(ALWAYS) | if arm.core.has_arm_nop { 0x0320_f000 } else { 0x01a0_0000 }
        }
        _ if arm.core.has_thumb2 => 0xf3af_8000,
        // `b .+4; nop`
        _ => 0xe000_bf00,
    }
}

/// Sends the branch to its target or to a veneer, as `bl` or `blx` by the state that is needed there.
fn encode_branch(
    arm: &Arm,
    patcher: &Patcher,
    fixup: &Fixup,
    branch: Branch,
    word: u32,
    address: u64,
    addend: i64,
) -> Result<u32, FaultKind> {
    let destination = address.wrapping_add(branch.pipeline()) as u32;
    let (destination, to_thumb) =
        match arm.route(patcher.view, patcher.section, branch, fixup.place as u32, destination, &fixup.symbol) {
            Route::Direct(to_thumb) => (destination, to_thumb),
            Route::Veneer(stub) => {
                let veneer = arm.veneers.address(
                    patcher.view,
                    patcher.id,
                    fixup.relocation.symbol,
                    addend + branch.pipeline() as i64,
                    stub,
                );
                let distance = destination.wrapping_sub(fixup.place as u32) as i32;
                (veneer.ok_or(FaultKind::OutOfRange(distance.into()))? as u32, Some(stub.starts_in_thumb()))
            }
        };
    // Where options let a symbol stay undefined, GNU ld keeps the bits of the distance that fit.
    let width = if fixup.symbol.site == Site::Undefined { branch.width(&arm.core) } else { 32 };
    let from = |place: u64| sign_extend(destination.wrapping_sub(place.wrapping_add(branch.pipeline()) as u32), width);
    const THUMB_STAYS: u32 = 1 << 12;
    match branch {
        Branch::ArmCall if to_thumb.unwrap_or(word >> 28 == 0xf) => {
            Field::ArmBranch.encode(0xfa << 24 | (destination & 2) << 23, from(fixup.place))
        }
        Branch::ArmCall if word >> 28 == 0xf => Field::ArmBranch.encode(0xeb << 24, from(fixup.place)),
        Branch::ArmCall | Branch::ArmJump => Field::ArmBranch.encode(word, from(fixup.place)),
        Branch::ThumbConditional => Field::ThumbConditional.encode(word, from(fixup.place)),
        Branch::ThumbCall | Branch::ThumbJump => {
            let exchanges = branch == Branch::ThumbCall && !to_thumb.unwrap_or(word & THUMB_STAYS != 0);
            let (word, offset) = if exchanges {
                (word & !THUMB_STAYS, from(fixup.place & !3) & !3)
            } else {
                (word | THUMB_STAYS, from(fixup.place))
            };
            checked(offset, branch.width(&arm.core), 1)?;
            Field::ThumbBranch.encode(word, offset)
        }
    }
}
