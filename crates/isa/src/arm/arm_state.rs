//! The encodings of ARM state.

use super::Op::*;
use super::variant::{HALVING, SATURATING, SPSR, UNSIGNED, USER};
use super::{ALWAYS, Instruction, NONE, Operand, vfp};
use crate::bits::sign_extend;

pub fn decode_arm(word: u32) -> Instruction {
    let it = Instruction { condition: ALWAYS.min((word >> 28) as u8), ..Instruction::unknown(word) };
    select!(word, {
        "1111 xxxx xxxx xxxx xxxx xxxx xxxx xxxx" => unconditional(it),
        "xxxx 0000 xxxx xxxx xxxx xxxx 1001 xxxx" => multiply(it.d(16).n(0).m(8).flags(it.bit(20))),
        "xxxx 0001 xxxx xxxx xxxx xxxx 1001 xxxx" => synchronisation(it),
        "xxxx 000x xxxx xxxx xxxx xxxx 1xx1 xxxx" => halfword_or_dual(it),
        "xxxx 00x1 0xx0 xxxx xxxx xxxx xxxx xxxx" => miscellaneous(it),
        "xxxx 000x xxxx xxxx xxxx xxxx xxx0 xxxx" => arithmetic(shifted_register(it)),
        "xxxx 000x xxxx xxxx xxxx xxxx 0xx1 xxxx" => arithmetic(it.m(0).a(8).shifted_by_register(it.bits(6, 5))),
        "xxxx 001x xxxx xxxx xxxx xxxx xxxx xxxx" => arithmetic(modified_immediate(it)),
        "xxxx 011x xxxx xxxx xxxx xxxx xxx1 xxxx" => media(it),
        "xxxx 01xx x0xx xxxx xxxx xxxx xxxx xxxx" => indexed(word_offset(it).either(20, Str, Ldr).d(12)),
        "xxxx 01xx x1xx xxxx xxxx xxxx xxxx xxxx" => indexed(word_offset(it).either(20, Strb, Ldrb).d(12)),
        "xxxx 100x xxxx xxxx xxxx xxxx xxxx xxxx" => it.either(20, Stm, Ldm).n(16).indexed(24, 23, 21).number(it.bits(15, 0)).variant(it.bit(22)),
        "xxxx 101x xxxx xxxx xxxx xxxx xxxx xxxx" => it.either(24, B, Bl).number(branch_distance(it)),
        "xxxx 1111 xxxx xxxx xxxx xxxx xxxx xxxx" => it.op(Svc).number(it.bits(23, 0)),
        _ => vfp::decode_coprocessor(it),
    })
}

fn branch_distance(it: Instruction) -> u32 {
    (sign_extend(it.encoding << 2, 26) + 8) as u32
}

fn shifted_register(it: Instruction) -> Instruction {
    it.m(0).shifted(it.bits(6, 5), it.bits(11, 7))
}

fn modified_immediate(it: Instruction) -> Instruction {
    let operand = if it.bits(11, 8) == 0 { Operand::Immediate } else { Operand::Rotated };
    Instruction { operand, imm: it.bits(7, 0).rotate_right(2 * it.bits(11, 8)), ..it }
}

fn word_offset(it: Instruction) -> Instruction {
    if it.bit(25) { shifted_register(it) } else { it.immediate(it.bits(11, 0)) }
}

/// Post-indexing always writes back, which frees the W bit to ask for an unprivileged access.
fn indexed(access: Instruction) -> Instruction {
    let it = access.n(16).indexed(24, 23, 21);
    if it.pre_index { it } else { Instruction { writeback: true, variant: if it.writeback { USER } else { 0 }, ..it } }
}

fn arithmetic(operand: Instruction) -> Instruction {
    let op = [And, Eor, Sub, Rsb, Add, Adc, Sbc, Rsc, Tst, Teq, Cmp, Cmn, Orr, Mov, Bic, Mvn]
        [usize::from(operand.nibble(21))];
    let it = operand.op(op).flags(operand.bit(20));
    match op {
        Mov | Mvn => it.d(12),
        _ if op.is_comparison() => it.n(16),
        _ => it.d(12).n(16),
    }
}

fn multiply(it: Instruction) -> Instruction {
    match [Mul, Mla, Umaal, Mls, Umull, Umlal, Smull, Smlal][it.bits(23, 21) as usize] {
        Mul => it.op(Mul),
        Umaal | Mls if it.sets_flags => it,
        op => it.op(op).a(12),
    }
}

fn synchronisation(blank: Instruction) -> Instruction {
    let size = [4u8, 8, 1, 2][blank.bits(22, 21) as usize];
    let transfer =
        |at| Instruction { ra: if size == 8 { blank.nibble(at) | 1 } else { NONE }, ..blank.d(at).n(16).variant(size) };
    select!(blank.encoding, {
        "xxxx xxxx 0x00 xxxx xxxx 0000 xxxx xxxx" => transfer(12).op(Swp).m(0),
        "xxxx xxxx 1xx0 xxxx xxxx 111x xxxx xxxx" => transfer(0).either(8, Stlex, Strex).m(12),
        "xxxx xxxx 1xx1 xxxx xxxx 111x xxxx 1111" => transfer(12).either(8, Ldaex, Ldrex),
        "xxxx xxxx 1xx0 xxxx 1111 1100 xxxx xxxx" if size != 8 => transfer(0).op(Stl),
        "xxxx xxxx 1xx1 xxxx xxxx 1100 xxxx 1111" if size != 8 => transfer(12).op(Lda),
        _ => blank,
    })
}

fn halfword_or_dual(blank: Instruction) -> Instruction {
    let offset = if blank.bit(22) { blank.immediate(blank.bits(11, 8) << 4 | blank.bits(3, 0)) } else { blank.m(0) };
    let it = indexed(offset.d(12));
    match [Unknown, Strh, Ldrd, Strd, Unknown, Ldrh, Ldrsb, Ldrsh][(it.bits(20, 20) << 2 | it.bits(6, 5)) as usize] {
        _ if !it.bit(22) && it.nibble(8) != 0 => blank,
        Ldrd | Strd if it.variant == USER => blank,
        op @ (Ldrd | Strd) => Instruction { op, ra: it.rd | 1, ..it },
        op => it.op(op),
    }
}

/// What takes the place of comparisons that would not set the flags.
fn miscellaneous(it: Instruction) -> Instruction {
    let saved = it.bits(22, 22) * u32::from(SPSR);
    let halves = it.d(16).n(0).m(8).variant(it.bits(5, 5) << 1 | it.bits(6, 6));
    select!(it.encoding, {
        "xxxx 0001 0010 1111 1111 1111 00x1 xxxx" => it.either(5, Bx, Blx).m(0),
        "xxxx 0011 0x00 xxxx xxxx xxxx xxxx xxxx" => it.either(22, Movw, Movt).d(12).immediate(it.bits(19, 16) << 12 | it.bits(11, 0)),
        "xxxx 0011 0010 0000 1111 0000 xxxx xxxx" => it.hint(it.bits(7, 0)),
        "xxxx 0011 0x10 xxxx 1111 xxxx xxxx xxxx" => modified_immediate(it).op(Msr).variant(it.bits(19, 16) | saved),
        "xxxx 0001 0x10 xxxx 1111 0000 0000 xxxx" => it.op(Msr).m(0).variant(it.bits(19, 16) | saved),
        "xxxx 0001 0x00 1111 xxxx 0000 0000 0000" => it.op(Mrs).d(12).variant(saved),
        "xxxx 0001 0110 1111 xxxx 1111 0001 xxxx" => it.op(Clz).d(12).m(0),
        "xxxx 0001 0xx0 xxxx xxxx 0000 0101 xxxx" => it.op([Qadd, Qsub, Qdadd, Qdsub][it.bits(22, 21) as usize]).d(12).n(0).m(16),
        "1110 0001 0010 xxxx xxxx xxxx 0111 xxxx" => it.op(Bkpt).number(it.bits(19, 8) << 4 | it.bits(3, 0)),
        "xxxx 0001 0110 0000 0000 0000 0111 xxxx" => it.op(Smc).number(it.bits(3, 0)),
        "xxxx 0001 0000 xxxx xxxx xxxx 1xx0 xxxx" => halves.op(SmlaHalves).a(12),
        "xxxx 0001 0010 xxxx xxxx xxxx 1x00 xxxx" => halves.op(Smlaw).a(12),
        "xxxx 0001 0010 xxxx 0000 xxxx 1x10 xxxx" => halves.op(Smulw).variant(it.bit(6)),
        "xxxx 0001 0100 xxxx xxxx xxxx 1xx0 xxxx" => halves.op(SmlalHalves).a(12),
        "xxxx 0001 0110 xxxx 0000 xxxx 1xx0 xxxx" => halves.op(SmulHalves),
        _ => it,
    })
}

fn media(blank: Instruction) -> Instruction {
    let it = blank.d(12).n(16).m(0);
    let unary = blank.d(12).m(0);
    let product = blank.d(16).n(0).m(8).variant(blank.bit(5));
    let from_field = blank.d(12).n(0);
    let saturate = it.bits(20, 16) + u32::from(!it.bit(22));
    let lanes = [0, 0, SATURATING, HALVING][it.bits(21, 20) as usize] | if it.bit(22) { UNSIGNED } else { 0 };
    select!(it.encoding, {
        "xxxx xxx0 0xxx xxxx xxxx 1111 xxxx xxxx" if it.bits(21, 20) != 0 => it.op([Add16, Asx, Sax, Sub16, Add8, Unknown, Unknown, Sub8][it.bits(7, 5) as usize]).variant(lanes),
        "xxxx xxx0 1000 xxxx xxxx xxxx xx01 xxxx" => shifted_register(it).either(6, Pkhbt, Pkhtb),
        "xxxx xxx0 1000 xxxx xxxx 1111 1011 xxxx" => it.op(Sel),
        "xxxx xxx0 1xxx xxxx xxxx xx00 0111 xxxx" => it.op([Sxtb16, Unknown, Sxtb, Sxth, Uxtb16, Unknown, Uxtb, Uxth][it.bits(22, 20) as usize]).extending(it.bits(11, 10)),
        "xxxx xxx0 1x1x xxxx xxxx xxxx xx01 xxxx" => shifted_register(unary).either(22, Ssat, Usat).number(saturate),
        "xxxx xxx0 1x10 xxxx xxxx 1111 0011 xxxx" => unary.either(22, Ssat16, Usat16).number(saturate),
        "xxxx xxx0 1011 1111 xxxx 1111 x011 xxxx" => unary.either(7, Rev, Rev16),
        "xxxx xxx0 1111 1111 xxxx 1111 x011 xxxx" => unary.either(7, Rbit, Revsh),
        "xxxx xxx1 0000 xxxx xxxx xxxx 00x1 xxxx" => product.accumulating(Smuad, Smlad),
        "xxxx xxx1 0000 xxxx xxxx xxxx 01x1 xxxx" => product.accumulating(Smusd, Smlsd),
        "xxxx xxx1 00x1 xxxx 1111 xxxx 0001 xxxx" => product.either(21, Sdiv, Udiv),
        "xxxx xxx1 0100 xxxx xxxx xxxx 0xx1 xxxx" => product.either(6, Smlald, Smlsld).a(12),
        "xxxx xxx1 0101 xxxx xxxx xxxx 00x1 xxxx" => product.accumulating(Smmul, Smmla),
        "xxxx xxx1 0101 xxxx xxxx xxxx 11x1 xxxx" => product.op(Smmls).a(12),
        "xxxx xxx1 1000 xxxx xxxx xxxx 0001 xxxx" => product.accumulating(Usad8, Usada8),
        "1110 xxx1 1111 xxxx xxxx xxxx 1111 xxxx" => blank.op(Udf).number(it.bits(19, 8) << 4 | it.bits(3, 0)),
        "xxxx xxx1 1x1x xxxx xxxx xxxx x101 xxxx" => from_field.either(22, Sbfx, Ubfx).number(it.bits(11, 7)).variant(it.bits(20, 16) + 1),
        "xxxx xxx1 110x xxxx xxxx xxxx x001 xxxx" => from_field.inserting(it.bits(11, 7), it.bits(20, 16)),
        _ => blank,
    })
}

fn unconditional(it: Instruction) -> Instruction {
    let preload = Instruction { subtract: !it.bit(23), ..word_offset(it).n(16) };
    select!(it.encoding, {
        "1111 101x xxxx xxxx xxxx xxxx xxxx xxxx" => it.op(BlxImmediate).number(branch_distance(it) | it.bits(24, 24) << 1),
        "1111 0001 0000 xxx0 0000 000x xx0x xxxx" => it.op(Cps).variant(it.bits(19, 17)).number(it.bits(8, 0)),
        "1111 0101 0111 1111 1111 0000 0001 1111" => it.op(Clrex),
        "1111 0101 0111 1111 1111 0000 xxxx xxxx" => it.barrier(),
        "1111 01x1 xx01 xxxx 1111 xxxx xxxx xxxx" => preload.either(22, Pldw, Pld),
        "1111 01x0 x101 xxxx 1111 xxxx xxxx xxxx" => preload.op(Pli),
        "1111 100x x1x0 1101 0000 0101 000x xxxx" => it.op(Srs).n(16).indexed(24, 23, 21).number(it.bits(4, 0)),
        "1111 100x x0x1 xxxx 0000 1010 0000 0000" => it.op(Rfe).n(16).indexed(24, 23, 21),
        "1111 11xx xxxx xxxx xxxx xxxx xxxx xxxx" => vfp::decode_coprocessor(it),
        _ => it,
    })
}
