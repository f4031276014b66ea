//! Applies RISC-V relocations, and writes the short forms that relaxation chose.

use barelink_image::elf::abi;

use super::RiscV;
use super::relax::{Savings, is_marked, may_rebase};
use super::types::{self, *};
use crate::ids::SectionId;
use crate::input::{Relocation, Role, word_at};
use crate::tables::{Demand, moves};
use crate::target::patch::{Fixup, Mark, Patcher, Reach, checked, field};
use crate::target::{Fault, FaultKind, Target, fits_signed};
use crate::view::View;

const LUI: u32 = 0x37;
const JAL_OPCODE: u32 = 0x6f;
const C_J: u32 = 0xa001;
const C_JAL: u32 = 0x2001;
const NOP: [u8; 4] = [0x13, 0, 0, 0];
const C_NOP: [u8; 2] = [0x01, 0];

struct Code<'c> {
    riscv: &'c RiscV,
    savings: Savings<'c>,
    /// The offset and index of each pc-relative upper part, sorted; made when a lower part first asks.
    upper_parts: Option<Vec<(u64, usize)>>,
    /// The value of a `SET_ULEB128`, which waits for its `SUB_ULEB128`.
    minuend: Option<u64>,
}

pub fn relocate(riscv: &RiscV, view: &View, id: SectionId, out: &mut [u8], faults: &mut Vec<Fault>) {
    let mut code = Code::new(riscv, view, id);
    for (offset, length) in code.savings.paddings() {
        let (words, rest) = out[view.shapes.locate(id, offset).1 as usize..][..length].as_chunks_mut::<4>();
        words.fill(NOP);
        rest.iter_mut().zip(C_NOP).for_each(|(byte, nop)| *byte = nop);
    }
    let mut patcher = Patcher::new(view, id, faults);
    let is_movable = view.options.is_position_independent() && patcher.section.is_allocated();
    let is_plain_debug_data = patcher.section.role == Role::Debug && view.shapes.edit(id).is_none();
    let labels = is_plain_debug_data.then(|| riscv.labels.of(view, patcher.section.file));
    let tombstone = patcher.tombstone();
    patcher.run(
        out,
        #[inline(always)]
        |relocation, out| {
            let (value, is_gone) = match labels.as_ref().and_then(|labels| labels.mark(relocation.symbol)) {
                Some(Mark::At(address)) => (address.wrapping_add_signed(relocation.addend), false),
                Some(Mark::Gone) => (tombstone, true),
                None => return matches!(relocation.kind, types::NONE | RELAX | ALIGN | TPREL_ADD),
            };
            fill_data(relocation.kind, out, relocation.offset as usize, value, is_gone) == Some(Ok(()))
        },
        |patcher, fixup, out| {
            let kind = fixup.relocation.kind;
            let reach = patcher.reach(&fixup.relocation, &fixup.symbol, fixup.relocation.addend)?;
            let (value, is_gone) = match reach {
                Reach::At(address) => (address, false),
                Reach::Nothing => (fixup.relocation.addend as u64, false),
                Reach::Gone(value) => (value, true),
            };
            // The load-time relocation carries the value.
            if is_movable && riscv.demand(kind) == Demand::Pointer && moves(&fixup.symbol) {
                return Ok(());
            }
            fill_data(kind, out, fixup.at, value, is_gone)
                .unwrap_or_else(|| code.apply(patcher, fixup, value, reach == Reach::Nothing, out))
        },
    );
}

/// `None` unless the relocation is one that needs nothing but `value`.
#[inline(always)]
fn fill_data(kind: u32, out: &mut [u8], at: usize, value: u64, is_gone: bool) -> Option<Result<(), FaultKind>> {
    // The difference between two labels in code that is gone is zero.
    let change = |old: u64| match is_gone {
        true => 0,
        false if kind < SUB8 => old.wrapping_add(value),
        false => old.wrapping_sub(value),
    };
    Some(match kind {
        types::NONE | RELAX | ALIGN | TPREL_ADD => Ok(()),
        WORD32 | SET32 => update::<4>(out, at, |_| value),
        WORD64 => update::<8>(out, at, |_| value),
        SET16 => update::<2>(out, at, |_| value),
        SET8 => update::<1>(out, at, |_| value),
        SET6 => update::<1>(out, at, |old| old & 0xc0 | value & 0x3f),
        SUB6 => update::<1>(out, at, |old| old & 0xc0 | change(old) & 0x3f),
        ADD8 | SUB8 => update::<1>(out, at, change),
        ADD16 | SUB16 => update::<2>(out, at, change),
        ADD32 | SUB32 => update::<4>(out, at, change),
        ADD64 | SUB64 => update::<8>(out, at, change),
        WORD32_PCREL | TLS_DTPREL32 if is_gone => update::<4>(out, at, |_| 0),
        TLS_DTPREL64 if is_gone => update::<8>(out, at, |_| 0),
        _ => return None,
    })
}

#[inline(always)]
fn update<const N: usize>(out: &mut [u8], at: usize, change: impl FnOnce(u64) -> u64) -> Result<(), FaultKind> {
    let (bytes, mut wide) = (field::<N>(out, at)?, [0; 8]);
    wide[..N].copy_from_slice(bytes);
    bytes.copy_from_slice(&change(u64::from_le_bytes(wide)).to_le_bytes()[..N]);
    Ok(())
}

fn instruction<const N: usize>(out: &mut [u8], at: usize, change: impl FnOnce(u32) -> u32) -> Result<(), FaultKind> {
    update::<N>(out, at, |old| change(old as u32).into())
}

/// The register to put in place of the upper part's, if that can go, and the value whose low 12 bits are the offset.
type Lower = (Option<u32>, i64);

impl<'c> Code<'c> {
    fn new(riscv: &'c RiscV, view: &View, id: SectionId) -> Self {
        Self { riscv, savings: riscv.relaxation.savings(view, id), upper_parts: None, minuend: None }
    }

    #[inline(never)]
    fn apply(
        &mut self,
        patcher: &Patcher,
        fixup: &Fixup,
        address: u64,
        is_absent: bool,
        out: &mut [u8],
    ) -> Result<(), FaultKind> {
        let (view, registers, at) = (patcher.view, self.riscv.registers, fixup.at);
        let distance = registers.signed(address.wrapping_sub(fixup.place));
        let upper = |value: i64| {
            checked(registers.signed(upper_part(value) as u64), 32, 1).map_err(|_| FaultKind::OutOfRange(value))
        };
        let thread_offsets = || self.riscv.thread_offsets(view, address);
        match fixup.relocation.kind {
            BRANCH => checked(distance, 13, 2).and_then(|offset| instruction::<4>(out, at, |old| b_type(old, offset))),
            JAL => checked(distance, 21, 2).and_then(|offset| instruction::<4>(out, at, |old| j_type(old, offset))),
            RVC_BRANCH => {
                checked(distance, 9, 2).and_then(|offset| instruction::<2>(out, at, |old| cb_type(old, offset)))
            }
            RVC_JUMP => {
                checked(distance, 12, 2).and_then(|offset| instruction::<2>(out, at, |old| cj_type(old, offset)))
            }
            CALL | CALL_PLT => {
                let jump = patcher.section.data.get(fixup.relocation.offset as usize..).and_then(|rest| rest.get(4..8));
                let jump = word_at(jump.ok_or(FaultKind::Damaged)?, 0, false);
                match self.savings.of(fixup.index, &fixup.relocation) {
                    6 => instruction::<2>(out, at, |_| {
                        cj_type(if destination(jump) == RA { C_JAL } else { C_J }, distance as u32)
                    }),
                    4 if fits_signed(distance, 21) => {
                        instruction::<4>(out, at, |_| j_type(JAL_OPCODE | destination(jump) << 7, distance as u32))
                    }
                    4 => instruction::<4>(out, at, |_| i_type(with_base(jump, ZERO), address as u32)),
                    // Address zero may be out of reach, so a call to an absent function goes there through x0.
                    _ if is_absent && !view.options.is_position_independent() => {
                        instruction::<4>(out, at, |old| u_type(old, 0))?;
                        instruction::<4>(out, at + 4, |_| i_type(with_base(jump, ZERO), 0))
                    }
                    _ => {
                        upper(distance).and_then(|upper| instruction::<4>(out, at, |old| u_type(old, upper)))?;
                        instruction::<4>(out, at + 4, |_| i_type(jump, distance as u32))
                    }
                }
            }
            HI20 if self.savings.of(fixup.index, &fixup.relocation) == 2 => upper(registers.signed(address))
                .and_then(|upper| instruction::<2>(out, at, |old| c_lui(destination(old), upper))),
            HI20 => {
                upper(registers.signed(address)).and_then(|upper| instruction::<4>(out, at, |old| u_type(old, upper)))
            }
            TPREL_HI20 => {
                upper(thread_offsets().0 as i64).and_then(|upper| instruction::<4>(out, at, |old| u_type(old, upper)))
            }
            GOT_HI20 if fixup.relocation.addend != 0 => Err(FaultKind::Unusable("cannot have an addend")),
            PCREL_HI20 | GOT_HI20 | TLS_GOT_HI20 | TLS_GD_HI20 => {
                let (value, is_absolute) = self.pc_relative(view, patcher.id, &fixup.relocation, address);
                let upper = upper(value)?;
                instruction::<4>(out, at, |old| u_type(if is_absolute { old & !0x7f | LUI } else { old }, upper))
            }
            kind @ (LO12_I | LO12_S | TPREL_LO12_I | TPREL_LO12_S | PCREL_LO12_I | PCREL_LO12_S) => {
                let (base, value) = self.lower_part(view, patcher.id, fixup, address)?;
                let encode = if matches!(kind, LO12_I | TPREL_LO12_I | PCREL_LO12_I) { i_type } else { s_type };
                instruction::<4>(out, at, |old| encode(base.map_or(old, |base| with_base(old, base)), value as u32))
            }
            WORD32_PCREL | PLT32 => checked(distance, 32, 1).and_then(|offset| update::<4>(out, at, |_| offset.into())),
            GOT32_PCREL => {
                update::<4>(out, at, |_| self.pc_relative(view, patcher.id, &fixup.relocation, address).0 as u64)
            }
            TLS_DTPREL32 => update::<4>(out, at, |_| thread_offsets().1),
            TLS_DTPREL64 => update::<8>(out, at, |_| thread_offsets().1),
            SET_ULEB128 => {
                self.minuend = Some(address);
                Ok(())
            }
            SUB_ULEB128 => {
                let minuend = self.minuend.take().ok_or(FaultKind::Unusable("follows no R_RISCV_SET_ULEB128"))?;
                overwrite_uleb128(out.get_mut(at..).ok_or(FaultKind::Damaged)?, minuend.wrapping_sub(address))
            }
            _ => Err(FaultKind::UnknownType),
        }
    }

    /// What an `auipc` pair must add to its place; or, where that is too far and the `auipc` becomes `lui`, to zero.
    fn pc_relative(&self, view: &View, id: SectionId, upper: &Relocation, address: u64) -> (i64, bool) {
        let target = match self.riscv.demand(upper.kind) {
            Demand::Entry(entry) => {
                view.tables.entry_address(view, id, upper.symbol, entry).wrapping_add_signed(upper.addend)
            }
            _ => address,
        };
        let registers = self.riscv.registers;
        let distance = registers.signed(target.wrapping_sub(view.address_in(id, upper.offset)));
        let reaches = |value: i64| !registers.is_64 || fits_signed(upper_part(value), 32);
        let is_absolute = !reaches(distance) && reaches(target as i64) && !view.options.is_position_independent();
        (if is_absolute { target as i64 } else { distance }, is_absolute)
    }

    fn lower_part(&mut self, view: &View, id: SectionId, fixup: &Fixup, address: u64) -> Result<Lower, FaultKind> {
        let (section, registers) = (&view.loaded.inputs.sections[id], self.riscv.registers);
        let rebased = |address: u64| registers.near(address).map(|(base, offset)| (Some(base), offset));
        match fixup.relocation.kind {
            LO12_I | LO12_S => {
                let loads_gp = || {
                    section.data.get(fixup.relocation.offset as usize..).and_then(<[u8]>::first_chunk::<4>).is_some_and(
                        |word| fixup.relocation.kind == LO12_I && destination(u32::from_le_bytes(*word)) == GP,
                    )
                };
                let allowed =
                    is_marked(view, section, fixup.index) && may_rebase(view, &fixup.symbol, false) && !loads_gp();
                Ok(rebased(address).filter(|_| allowed).unwrap_or((None, address as i64)))
            }
            TPREL_LO12_I | TPREL_LO12_S => {
                let offset = self.riscv.thread_offsets(view, address).0 as i64;
                Ok(((is_marked(view, section, fixup.index) && fits_signed(offset, 12)).then_some(TP), offset))
            }
            _ => {
                let (index, upper) = self
                    .upper_part_of(view, id, fixup)
                    .ok_or(FaultKind::Unusable("has no matching %pcrel_hi in its section"))?;
                // A fault of the symbol is reported at the upper part, unless that is gone.
                let symbol = view.referent(view.loaded.inputs.file_of(id), upper.symbol).ok_or(FaultKind::Damaged)?;
                let target = view.address(&symbol, upper.addend).unwrap_or(upper.addend as u64);
                let extra = fixup.relocation.addend;
                if extra != 0 && (upper.kind != PCREL_HI20 || fixup.symbol.kind == abi::STT_SECTION) {
                    return Err(FaultKind::Unusable("cannot have an addend here"));
                }
                if self.savings.of(index, &upper) > 0 {
                    return rebased(target.wrapping_add_signed(extra)).ok_or(FaultKind::OutOfRange(extra));
                }
                let value = self.pc_relative(view, id, &upper, target).0;
                if upper_part(value) != upper_part(value.wrapping_add(extra)) {
                    return Err(FaultKind::Unusable("has an addend that changes its %pcrel_hi"));
                }
                Ok((None, value.wrapping_add(extra)))
            }
        }
    }

    /// The relocation at the label that a pc-relative lower part names.
    fn upper_part_of(&mut self, view: &View, id: SectionId, lower: &Fixup) -> Option<(usize, Relocation)> {
        let relocations = view.loaded.inputs.sections[id].relocations();
        let all = self.upper_parts.get_or_insert_with(|| {
            let uppers = relocations
                .iter()
                .enumerate()
                .filter(|entry| matches!(entry.1.kind, PCREL_HI20 | GOT_HI20 | TLS_GOT_HI20 | TLS_GD_HI20));
            let mut all: Vec<_> = uppers.map(|(index, upper)| (upper.offset, index)).collect();
            all.sort_unstable();
            all
        });

        let label = (lower.symbol.section() == Some(id)).then_some(lower.symbol.value)?;
        let index = all[all.binary_search_by_key(&label, |entry| entry.0).ok()?].1;
        Some((index, relocations.get(index)?))
    }
}

/// Replaces a ULEB128 number with one of the same length.
fn overwrite_uleb128(bytes: &mut [u8], value: u64) -> Result<(), FaultKind> {
    let length = bytes.iter().position(|byte| byte & 0x80 == 0).ok_or(FaultKind::Damaged)? + 1;
    let mut rest = value;
    for byte in &mut bytes[..length] {
        *byte = *byte & 0x80 | rest as u8 & 0x7f;
        rest >>= 7;
    }
    if rest == 0 { Ok(()) } else { Err(FaultKind::OutOfRange(value as i64)) }
}

/// The relocation that describes the instruction as it is now.
pub fn emitted(riscv: &RiscV, view: &View, id: SectionId, index: usize, relocation: Relocation) -> Relocation {
    let mut code = Code::new(riscv, view, id);
    let symbol =
        view.referent(view.loaded.inputs.file_of(id), relocation.symbol).filter(|_| !view.options.is_relocatable());
    let Some(symbol) = symbol else { return relocation };
    let (address, place) =
        (view.address(&symbol, relocation.addend).unwrap_or(0), view.address_in(id, relocation.offset));
    let kind = match (relocation.kind, code.savings.of(index, &relocation)) {
        (ALIGN, _) => types::NONE,
        (CALL | CALL_PLT, 6) => RVC_JUMP,
        (CALL | CALL_PLT, 4) => {
            if fits_signed(riscv.registers.signed(address.wrapping_sub(place)), 21) {
                JAL
            } else {
                LO12_I
            }
        }
        (HI20, 2) => RVC_LUI,
        (kind @ (LO12_I | LO12_S | PCREL_LO12_I | PCREL_LO12_S), _) => {
            let fixup = Fixup { index, relocation, place, at: 0, symbol };
            let Ok((Some(base), _)) = code.lower_part(view, id, &fixup, address) else { return relocation };
            let named =
                code.upper_part_of(view, id, &fixup).filter(|_| kind < HI20).map_or(relocation, |upper| upper.1);
            let kind = if base == GP { GPREL_I } else { LO12_I } + u32::from(matches!(kind, LO12_S | PCREL_LO12_S));
            return Relocation { kind, offset: relocation.offset, ..named };
        }
        (kind, _) => kind,
    };
    Relocation { kind, ..relocation }
}
