//! The 16-bit Thumb encodings.

use super::Op::{self, *};
use super::variant::TWO_OPERANDS;
use super::{ALWAYS, Instruction, LR, NONE, PC, SP};
use crate::bits::sign_extend;

pub(super) fn decode(it: Instruction, in_it_block: bool) -> Instruction {
    let low = |at| it.bits(at + 2, at) as u8;
    let registers = |op, rd, rn, rm| Instruction { op, rd, rn, rm, ..it };
    // Most arithmetic on low registers sets the flags, but not inside an IT block.
    let arithmetic = |op, rd, rn, rm| registers(op, rd, rn, rm).flags(!in_it_block);
    let in_place = |op, rd, rm| arithmetic(op, rd, rd, rm).variant(TWO_OPERANDS);
    let compare = |op, rn, rm| registers(op, NONE, rn, rm).flags(true);
    let shift = |kind| Instruction {
        ra: low(3),
        ..arithmetic(Mov, low(0), NONE, low(0)).shifted_by_register(kind).variant(TWO_OPERANDS)
    };
    let transfer = |store, load, scale: u32| {
        registers(store, low(0), low(3), NONE).either(11, store, load).immediate(it.bits(10, 6) * scale)
    };
    let branch = |offset: u32, width| it.op(B).number((sign_extend(offset << 1, width) + 4) as u32);
    let block = |op: Op, rn, list| Instruction { op, rn, imm: list, pre_index: false, writeback: true, ..it };
    let pick = |ops: &[Op], high, low| ops[it.bits(high, low) as usize];
    let byte = it.bits(7, 0);
    let high = (it.bits(7, 7) << 3) as u8 | low(0);

    select!(it.encoding, {
        "0001 10xx xxxx xxxx" => arithmetic(Add, low(0), low(3), low(6)).either(9, Add, Sub),
        "0001 11xx xxxx xxxx" => arithmetic(Add, low(0), low(3), NONE).either(9, Add, Sub).immediate(it.bits(8, 6)),
        "000x xxxx xxxx xxxx" => arithmetic(Mov, low(0), NONE, low(3)).shifted(it.bits(12, 11), it.bits(10, 6)),
        "0010 0xxx xxxx xxxx" => arithmetic(Mov, low(8), NONE, NONE).immediate(byte),
        "0010 1xxx xxxx xxxx" => compare(Cmp, low(8), NONE).immediate(byte),
        "0011 xxxx xxxx xxxx" => in_place(Add, low(8), NONE).either(11, Add, Sub).immediate(byte),
        "0100 00xx xxxx xxxx" => match it.bits(9, 6) {
            0 => in_place(And, low(0), low(3)),
            1 => in_place(Eor, low(0), low(3)),
            kind @ 2..=4 => shift(kind - 2),
            5 => in_place(Adc, low(0), low(3)),
            6 => in_place(Sbc, low(0), low(3)),
            7 => shift(3),
            8 => compare(Tst, low(0), low(3)),
            9 => arithmetic(Rsb, low(0), low(3), NONE).immediate(0),
            10 => compare(Cmp, low(0), low(3)),
            11 => compare(Cmn, low(0), low(3)),
            12 => in_place(Orr, low(0), low(3)),
            13 => in_place(Mul, low(0), low(3)),
            14 => in_place(Bic, low(0), low(3)),
            _ => arithmetic(Mvn, low(0), NONE, low(3)),
        },
        "0100 0100 xxxx xxxx" => in_place(Add, high, it.nibble(3)).flags(false),
        "0100 0101 xxxx xxxx" => compare(Cmp, high, it.nibble(3)),
        "0100 0110 xxxx xxxx" => registers(Mov, high, NONE, it.nibble(3)),
        "0100 0111 xxxx x000" => it.either(7, Bx, Blx).m(3),
        "0100 0111 xxxx x100" => it.either(7, Bxns, Blxns).m(3),
        "0100 1xxx xxxx xxxx" => registers(Ldr, low(8), PC, NONE).immediate(byte * 4),
        "0101 xxxx xxxx xxxx" => registers(pick(&[Str, Strh, Strb, Ldrsb, Ldr, Ldrh, Ldrb, Ldrsh], 11, 9), low(0), low(3), low(6)),
        "0110 xxxx xxxx xxxx" => transfer(Str, Ldr, 4),
        "0111 xxxx xxxx xxxx" => transfer(Strb, Ldrb, 1),
        "1000 xxxx xxxx xxxx" => transfer(Strh, Ldrh, 2),
        "1001 xxxx xxxx xxxx" => registers(Str, low(8), SP, NONE).either(11, Str, Ldr).immediate(byte * 4),
        "1010 0xxx xxxx xxxx" => registers(Addw, low(8), PC, NONE).immediate(byte * 4),
        "1010 1xxx xxxx xxxx" => registers(Add, low(8), SP, NONE).immediate(byte * 4),
        "1101 1110 xxxx xxxx" => it.op(Udf).number(byte),
        "1101 1111 xxxx xxxx" => it.op(Svc).number(byte),
        "1101 xxxx xxxx xxxx" => Instruction { condition: it.nibble(8), ..branch(byte, 9) },
        "1110 0xxx xxxx xxxx" => branch(it.bits(10, 0), 12),

        "1011 0000 xxxx xxxx" => in_place(Add, SP, NONE).flags(false).either(7, Add, Sub).immediate(it.bits(6, 0) * 4),
        "1011 010x xxxx xxxx" => Instruction { pre_index: true, subtract: true, ..block(Stm, SP, byte | it.bits(8, 8) << LR) },
        "1011 110x xxxx xxxx" => block(Ldm, SP, byte | it.bits(8, 8) << PC),
        "1011 x0x1 xxxx xxxx" => registers(Cbz, NONE, low(0), NONE).either(11, Cbz, Cbnz).number((it.bits(9, 9) << 6 | it.bits(7, 3) << 1) + 4),
        "1011 0010 xxxx xxxx" => registers(pick(&[Sxth, Sxtb, Uxth, Uxtb], 7, 6), low(0), NONE, low(3)),
        "1011 1010 xxxx xxxx" => registers(pick(&[Rev, Rev16, Unknown, Revsh], 7, 6), low(0), NONE, low(3)),
        "1011 0110 011x 0xxx" => it.op(Cps).variant(4 | it.bits(4, 4) << 1).number(it.bits(2, 0) << 6),
        "1011 1110 xxxx xxxx" => Instruction { condition: ALWAYS, ..it.op(Bkpt).number(byte) },
        "1011 1111 xxxx 0000" => it.hint(it.bits(7, 4)),
        "1011 1111 xxxx xxxx" => it.op(It).number(byte),
        "1100 0xxx xxxx xxxx" => block(Stm, low(8), byte),
        "1100 1xxx xxxx xxxx" => Instruction { writeback: byte >> low(8) & 1 == 0, ..block(Ldm, low(8), byte) },
        _ => it,
    })
}
