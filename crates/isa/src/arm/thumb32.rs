//! The 32-bit Thumb encodings.

use super::Op::*;
use super::variant::{SPSR, USER};
use super::{Instruction, LR, NONE, Operand, PC, vfp};
use crate::bits::sign_extend;

pub(super) fn decode(it: Instruction) -> Instruction {
    select!(it.encoding, {
        "1111 0xxx xxxx xxxx 1xxx xxxx xxxx xxxx" => branch_or_control(it),
        "1111 0x0x xxxx xxxx 0xxx xxxx xxxx xxxx" => arithmetic(modified_immediate(it)),
        "1111 0x1x xxxx xxxx 0xxx xxxx xxxx xxxx" => plain_immediate(it),
        "1111 100x xxxx xxxx xxxx xxxx xxxx xxxx" => load_or_store(it),
        "1110 1010 1100 xxxx 0xxx xxxx xxx0 xxxx" => shifted_register(it).either(5, Pkhbt, Pkhtb).d(8).n(16),
        "1110 101x xxxx xxxx 0xxx xxxx xxxx xxxx" => arithmetic(shifted_register(it)),
        "1110 100x x0xx xxxx xxxx xxxx xxxx xxxx" => multiple(it),
        "1110 100x x1xx xxxx xxxx xxxx xxxx xxxx" => dual_or_exclusive(it),
        "1111 1010 xxxx xxxx 1111 xxxx xxxx xxxx" => register_arithmetic(it),
        "1111 1011 xxxx xxxx xxxx xxxx xxxx xxxx" => multiply(it.d(8).n(16).m(0)),
        "111x 11xx xxxx xxxx xxxx xxxx xxxx xxxx" => vfp::decode_coprocessor(it),
        _ => it,
    })
}

fn twelve_bits(it: Instruction) -> u32 {
    it.bits(26, 26) << 11 | it.bits(14, 12) << 8 | it.bits(7, 0)
}

fn shift_amount(it: Instruction) -> u32 {
    it.bits(14, 12) << 2 | it.bits(7, 6)
}

fn shifted_register(it: Instruction) -> Instruction {
    it.m(0).shifted(it.bits(5, 4), shift_amount(it))
}

/// The manual's `ThumbExpandImm`.
fn modified_immediate(it: Instruction) -> Instruction {
    let (code, byte) = (twelve_bits(it), it.bits(7, 0));
    match [1, 0x0001_0001, 0x0100_0100, 0x0101_0101].get(code as usize >> 8) {
        Some(copies) => it.immediate(byte * copies),
        None => Instruction { operand: Operand::Rotated, imm: (byte | 0x80).rotate_right(code >> 7), ..it },
    }
}

fn arithmetic(operand: Instruction) -> Instruction {
    let it = operand.d(8).n(16).flags(operand.bit(20));
    let op = [And, Bic, Orr, Orn, Eor, Unknown, Unknown, Unknown, Add, Unknown, Adc, Sbc, Unknown, Sub, Rsb, Unknown]
        [usize::from(it.nibble(21))];
    let discards = it.rd == PC && it.sets_flags;
    match op {
        And if discards => Instruction { op: Tst, rd: NONE, ..it },
        Eor if discards => Instruction { op: Teq, rd: NONE, ..it },
        Add if discards => Instruction { op: Cmn, rd: NONE, ..it },
        Sub if discards => Instruction { op: Cmp, rd: NONE, ..it },
        // ARMv8.1-M's long shifts reuse the encodings that would name `sp` or `pc`.
        Orr if it.sets_flags && matches!(it.rm, 13 | 15) => it,
        Orr if it.rn == PC => Instruction { op: Mov, rn: NONE, ..it },
        Orn if it.rn == PC => Instruction { op: Mvn, rn: NONE, ..it },
        _ => it.op(op),
    }
}

fn plain_immediate(blank: Instruction) -> Instruction {
    let it = blank.d(8).n(16);
    let saturate = it.bits(4, 0) + u32::from(!it.bit(23));
    select!(it.encoding, {
        "1111 0x10 0000 xxxx 0xxx xxxx xxxx xxxx" => it.op(Addw).immediate(twelve_bits(it)),
        "1111 0x10 1010 xxxx 0xxx xxxx xxxx xxxx" => it.op(Subw).immediate(twelve_bits(it)),
        "1111 0x10 x100 xxxx 0xxx xxxx xxxx xxxx" => blank.d(8).either(23, Movw, Movt).immediate(it.bits(19, 16) << 12 | twelve_bits(it)),
        "1111 0011 x010 xxxx 0000 xxxx 0000 xxxx" => blank.d(8).m(16).either(23, Ssat16, Usat16).number(saturate),
        "1111 0011 x010 xxxx 0000 xxxx 00xx xxxx" => blank,
        "1111 0011 x0x0 xxxx 0xxx xxxx xx0x xxxx" => blank.d(8).m(16).either(23, Ssat, Usat).number(saturate).shifted(it.bits(21, 20), shift_amount(it)),
        "1111 0011 x100 xxxx 0xxx xxxx xx0x xxxx" => it.either(23, Sbfx, Ubfx).number(shift_amount(it)).variant(it.bits(4, 0) + 1),
        "1111 0011 0110 xxxx 0xxx xxxx xx0x xxxx" => it.inserting(shift_amount(it), it.bits(4, 0)),
        _ => blank,
    })
}

fn branch_or_control(it: Instruction) -> Instruction {
    let (sign, j1, j2) = (it.bits(26, 26), it.bits(13, 13), it.bits(11, 11));
    let far = sign << 24 | (j1 ^ sign ^ 1) << 23 | (j2 ^ sign ^ 1) << 22 | it.bits(25, 16) << 12 | it.bits(10, 0) << 1;
    let far = (sign_extend(far, 25) + 4) as u32;
    let near = sign << 20 | j2 << 19 | j1 << 18 | it.bits(21, 16) << 12 | it.bits(10, 0) << 1;
    let saved = it.bits(20, 20) * u32::from(SPSR);
    select!(it.encoding, {
        "1111 0xxx xxxx xxxx 1xx1 xxxx xxxx xxxx" => it.either(14, B, Bl).number(far),
        "1111 0xxx xxxx xxxx 11x0 xxxx xxxx xxx0" => it.op(BlxImmediate).number(far),
        "1111 0xxx xxxx xxxx 10x0 xxxx xxxx xxxx" if it.nibble(22) < 14 => Instruction { condition: it.nibble(22), ..it.op(B).number((sign_extend(near, 21) + 4) as u32) },
        "1111 0011 100x xxxx 1000 xxxx xxxx xxxx" => it.op(Msr).m(16).variant(it.bits(11, 8) | saved).number(it.bits(7, 0)),
        "1111 0011 111x 1111 1000 xxxx xxxx xxxx" => it.op(Mrs).d(8).variant(saved).number(it.bits(7, 0)),
        "1111 0011 1010 1111 1000 0000 xxxx xxxx" => it.hint(it.bits(7, 0)),
        "1111 0011 1010 1111 1000 0xxx xxxx xxxx" => it.op(Cps).variant(it.bits(10, 8)).number(it.bits(7, 5) << 6 | it.bits(4, 0)),
        "1111 0011 1011 1111 1000 1111 0010 1111" => it.op(Clrex),
        "1111 0011 1011 1111 1000 1111 xxxx xxxx" => it.barrier(),
        "1111 0011 1101 1110 1000 1111 xxxx xxxx" => Instruction { op: Sub, rd: PC, rn: LR, ..it.flags(true).immediate(it.bits(7, 0)) },
        "1111 0111 1111 xxxx 1000 0000 0000 0000" => it.op(Smc).number(it.bits(19, 16)),
        "1111 0111 1111 xxxx 1010 xxxx xxxx xxxx" => it.op(Udf).number(it.bits(19, 16) << 12 | it.bits(11, 0)),
        _ => it,
    })
}

fn load_or_store(blank: Instruction) -> Instruction {
    let op = match (blank.bit(24), blank.bits(22, 20)) {
        (false, kind) => [Strb, Ldrb, Strh, Ldrh, Str, Ldr, Unknown, Unknown][kind as usize],
        (true, 1) => Ldrsb,
        (true, 3) => Ldrsh,
        _ => Unknown,
    };
    let it = blank.op(op).d(12).n(16);
    let it = select!(it.encoding, {
        "xxxx xxxx xxx0 1111 xxxx xxxx xxxx xxxx" => blank,
        "xxxx xxxx xxx1 1111 xxxx xxxx xxxx xxxx" => Instruction { subtract: !it.bit(23), ..it.immediate(it.bits(11, 0)) },
        "xxxx xxxx 1xxx xxxx xxxx xxxx xxxx xxxx" => it.immediate(it.bits(11, 0)),
        "xxxx xxxx 0xxx xxxx xxxx 0000 00xx xxxx" => it.m(0).shifted(0, it.bits(5, 4)),
        "xxxx xxxx 0xxx xxxx xxxx 1110 xxxx xxxx" => it.immediate(it.bits(7, 0)).variant(USER),
        "xxxx xxxx 0xxx xxxx xxxx 10x0 xxxx xxxx" => blank,
        "xxxx xxxx 0xxx xxxx xxxx 1xxx xxxx xxxx" => it.immediate(it.bits(7, 0)).indexed(10, 9, 8),
        _ => blank,
    });
    match it.op {
        _ if it.rd != PC => it,
        Ldrb => Instruction { op: Pld, rd: NONE, ..it },
        Ldrh => Instruction { op: Pldw, rd: NONE, ..it },
        Ldrsb => Instruction { op: Pli, rd: NONE, ..it },
        Ldrsh => blank,
        _ => it,
    }
}

fn multiple(blank: Instruction) -> Instruction {
    let it = blank.n(16).indexed(24, 23, 21);
    if it.bit(24) != it.bit(23) {
        return if it.rn == PC { blank } else { it.either(20, Stm, Ldm).number(it.bits(15, 0)) };
    }
    let it = Instruction { pre_index: it.subtract, ..it };
    select!(it.encoding, {
        "xxxx xxxx xxx0 1101 1100 0000 000x xxxx" => it.op(Srs).number(it.bits(4, 0)),
        "xxxx xxxx xxx1 xxxx 1100 0000 0000 0000" => it.op(Rfe),
        _ => blank,
    })
}

fn dual_or_exclusive(blank: Instruction) -> Instruction {
    let it = blank.d(12).n(16);
    let size = 1 << it.bits(5, 4);
    let sized = if size == 8 { it.a(8) } else { it }.variant(size as u32);
    select!(it.encoding, {
        "1110 1001 0111 1111 1110 1001 0111 1111" => blank.op(Sg),
        "1110 1000 0100 xxxx 1111 xxxx xx00 0000" => blank.op(Tt).d(8).n(16).variant(it.bits(7, 6)),
        "1110 1000 0100 xxxx xxxx xxxx xxxx xxxx" => it.op(Strex).m(8).variant(4u8).number(it.bits(7, 0) * 4),
        "1110 1000 0101 xxxx xxxx 1111 xxxx xxxx" => it.op(Ldrex).variant(4u8).number(it.bits(7, 0) * 4),
        "1110 1000 1101 xxxx 1111 0000 000x xxxx" => blank.either(4, Tbb, Tbh).n(16).m(0).shifted(0, it.bits(4, 4)),
        "1110 1000 110x xxxx xxxx xxxx xxxx xxxx" if size != 8 && it.nibble(8) != PC => blank,
        "1110 1000 1100 xxxx xxxx xxxx 01xx xxxx" if size != 4 => sized.op(Strex).m(0),
        "1110 1000 1101 xxxx xxxx xxxx 01xx 1111" if size != 4 => sized.op(Ldrex),
        "1110 1000 110x xxxx xxxx 1111 10xx 1111" if size != 8 => sized.either(20, Stl, Lda),
        "1110 1000 1100 xxxx xxxx xxxx 11xx xxxx" => sized.op(Stlex).m(0),
        "1110 1000 1101 xxxx xxxx xxxx 11xx 1111" => sized.op(Ldaex),
        "1110 1000 x10x xxxx xxxx xxxx xxxx xxxx" => blank,
        _ => it.either(20, Strd, Ldrd).a(8).immediate(it.bits(7, 0) * 4).indexed(24, 23, 21),
    })
}

fn register_arithmetic(blank: Instruction) -> Instruction {
    let it = blank.d(8).n(16).m(0);
    let kind = it.bits(22, 20) as usize;
    let last = it.bits(5, 4) as usize;
    select!(it.encoding, {
        "xxxx xxxx 0xxx xxxx xxxx xxxx 0000 xxxx" => blank.op(Mov).d(8).m(16).a(0).shifted_by_register(it.bits(22, 21)).flags(it.bit(20)),
        "xxxx xxxx 0xxx xxxx xxxx xxxx 10xx xxxx" => it.op([Sxth, Uxth, Sxtb16, Uxtb16, Sxtb, Uxtb, Unknown, Unknown][kind]).extending(it.bits(5, 4)),
        "xxxx xxxx 1xxx xxxx xxxx xxxx 0xxx xxxx" if last != 3 => it.op([Add8, Add16, Asx, Unknown, Sub8, Sub16, Sax, Unknown][kind]).variant(it.bits(6, 4)),
        // The manual writes these as `rd, rm, rn`; here `rn` is the first source, as everywhere.
        "xxxx xxxx 1000 xxxx xxxx xxxx 10xx xxxx" => it.op([Qadd, Qdadd, Qsub, Qdsub][last]).n(0).m(16),
        "xxxx xxxx 1001 xxxx xxxx xxxx 10xx xxxx" => blank.op([Rev, Rev16, Rbit, Revsh][last]).d(8).m(0),
        "xxxx xxxx 1010 xxxx xxxx xxxx 1000 xxxx" => it.op(Sel),
        "xxxx xxxx 1011 xxxx xxxx xxxx 1000 xxxx" => blank.op(Clz).d(8).m(0),
        _ => blank,
    })
}

fn multiply(it: Instruction) -> Instruction {
    let halves = it.variant(it.bits(5, 4));
    select!(it.encoding, {
        "xxxx xxxx 0000 xxxx xxxx xxxx 0000 xxxx" => it.accumulating(Mul, Mla),
        "xxxx xxxx 0000 xxxx xxxx xxxx 0001 xxxx" => it.op(Mls).a(12),
        "xxxx xxxx 0001 xxxx xxxx xxxx 00xx xxxx" => halves.accumulating(SmulHalves, SmlaHalves),
        "xxxx xxxx 0010 xxxx xxxx xxxx 000x xxxx" => halves.accumulating(Smuad, Smlad),
        "xxxx xxxx 0011 xxxx xxxx xxxx 000x xxxx" => halves.accumulating(Smulw, Smlaw),
        "xxxx xxxx 0100 xxxx xxxx xxxx 000x xxxx" => halves.accumulating(Smusd, Smlsd),
        "xxxx xxxx 0101 xxxx xxxx xxxx 000x xxxx" => halves.accumulating(Smmul, Smmla),
        "xxxx xxxx 0110 xxxx xxxx xxxx 000x xxxx" => halves.op(Smmls).a(12),
        "xxxx xxxx 0111 xxxx xxxx xxxx 0000 xxxx" => it.accumulating(Usad8, Usada8),
        "xxxx xxxx 10x1 xxxx 1111 xxxx 1111 xxxx" => it.either(21, Sdiv, Udiv),
        "xxxx xxxx 10x0 xxxx xxxx xxxx 0000 xxxx" => it.either(21, Smull, Umull).a(12),
        "xxxx xxxx 11x0 xxxx xxxx xxxx 0000 xxxx" => it.either(21, Smlal, Umlal).a(12),
        "xxxx xxxx 1100 xxxx xxxx xxxx 10xx xxxx" => halves.op(SmlalHalves).a(12),
        "xxxx xxxx 110x xxxx xxxx xxxx 110x xxxx" => halves.either(20, Smlald, Smlsld).a(12),
        "xxxx xxxx 1110 xxxx xxxx xxxx 0110 xxxx" => it.op(Umaal).a(12),
        _ => it,
    })
}
