//! The 16-bit RISC-V encodings, each decoded as the instruction that it stands for.

use super::Op::*;
use super::{Instruction, RA, SP};
use crate::bits::{field, sign_extend};

pub(super) fn decode(bits: u32, xlen: u32) -> Instruction {
    let part = |high, low, to: u32| field(bits, high, low) << to;
    let make = |op, rd, rs1, rs2, imm: u32| Instruction { op, size: 2, rd, rs1, rs2, imm: imm as i32, encoding: bits };
    let unknown = make(Unknown, 0, 0, 0, 0);
    let rv64 = xlen == 64;

    let (rd, rs2) = (part(11, 7, 0) as u8, part(6, 2, 0) as u8);
    // Three-bit fields reach x8 to x15.
    let (left, right) = (8 + (rd & 7), 8 + (rs2 & 7));
    let shift = part(12, 12, 5) | part(6, 2, 0);
    let small = sign_extend(shift, 6) as u32;
    let word = part(12, 10, 3) | part(6, 6, 2) | part(5, 5, 6);
    let double = part(12, 10, 3) | part(6, 5, 6);
    let pop_word = part(12, 12, 5) | part(6, 4, 2) | part(3, 2, 6);
    let pop_double = part(12, 12, 5) | part(6, 5, 3) | part(4, 2, 6);
    let push_word = part(12, 9, 2) | part(8, 7, 6);
    let push_double = part(12, 10, 3) | part(9, 7, 6);
    let local = part(12, 11, 4) | part(10, 7, 6) | part(6, 6, 2) | part(5, 5, 3);
    let frame = part(12, 12, 9) | part(6, 6, 4) | part(5, 5, 6) | part(4, 3, 7) | part(2, 2, 5);
    let branch = part(12, 12, 8) | part(11, 10, 3) | part(6, 5, 6) | part(4, 3, 1) | part(2, 2, 5);
    let branch = sign_extend(branch, 9) as u32;
    let jump = part(12, 12, 11) | part(11, 11, 4) | part(10, 9, 8) | part(8, 8, 10) | part(7, 7, 6) | part(6, 6, 7);
    let jump = sign_extend(jump | part(5, 3, 1) | part(2, 2, 5), 12) as u32;

    select!(bits, {
        "000 0 00000 00000 00" => make(Unimp, 0, 0, 0, 0),
        "000 x xxxxx xxxxx 00" if local != 0 => make(Addi, right, SP, 0, local),
        "001 x xxxxx xxxxx 00" => make(Fld, right, left, 0, double),
        "010 x xxxxx xxxxx 00" => make(Lw, right, left, 0, word),
        "011 x xxxxx xxxxx 00" if rv64 => make(Ld, right, left, 0, double),
        "011 x xxxxx xxxxx 00" => make(Flw, right, left, 0, word),
        "101 x xxxxx xxxxx 00" => make(Fsd, 0, left, right, double),
        "110 x xxxxx xxxxx 00" => make(Sw, 0, left, right, word),
        "111 x xxxxx xxxxx 00" if rv64 => make(Sd, 0, left, right, double),
        "111 x xxxxx xxxxx 00" => make(Fsw, 0, left, right, word),

        "000 x xxxxx xxxxx 01" => make(Addi, rd, rd, 0, small),
        "001 x xxxxx xxxxx 01" if !rv64 => make(Jal, RA, 0, 0, jump),
        "001 x xxxxx xxxxx 01" if rd != 0 => make(Addiw, rd, rd, 0, small),
        "010 x xxxxx xxxxx 01" => make(Addi, rd, 0, 0, small),
        "011 0 xxxxx 00000 01" => unknown,
        "011 x 00010 xxxxx 01" => make(Addi, SP, SP, 0, sign_extend(frame, 10) as u32),
        "011 x xxxxx xxxxx 01" => make(Lui, rd, 0, 0, small << 12),
        "100 x 00xxx xxxxx 01" if shift < xlen => make(Srli, left, left, 0, shift),
        "100 x 01xxx xxxxx 01" if shift < xlen => make(Srai, left, left, 0, shift),
        "100 x 10xxx xxxxx 01" => make(Andi, left, left, 0, small),
        "100 0 11xxx xxxxx 01" => make([Sub, Xor, Or, And][part(6, 5, 0) as usize], left, left, right, 0),
        "100 1 11xxx 0xxxx 01" if rv64 => make([Subw, Addw][part(5, 5, 0) as usize], left, left, right, 0),
        "101 x xxxxx xxxxx 01" => make(Jal, 0, 0, 0, jump),
        "110 x xxxxx xxxxx 01" => make(Beq, 0, left, 0, branch),
        "111 x xxxxx xxxxx 01" => make(Bne, 0, left, 0, branch),

        "000 x xxxxx xxxxx 10" if shift < xlen => make(Slli, rd, rd, 0, shift),
        "001 x xxxxx xxxxx 10" => make(Fld, rd, SP, 0, pop_double),
        "010 x xxxxx xxxxx 10" if rd != 0 => make(Lw, rd, SP, 0, pop_word),
        "011 x xxxxx xxxxx 10" if !rv64 => make(Flw, rd, SP, 0, pop_word),
        "011 x xxxxx xxxxx 10" if rd != 0 => make(Ld, rd, SP, 0, pop_double),
        "100 0 00000 00000 10" => unknown,
        "100 0 xxxxx 00000 10" => make(Jalr, 0, rd, 0, 0),
        "100 0 xxxxx xxxxx 10" => make(Add, rd, 0, rs2, 0),
        "100 1 00000 00000 10" => make(Ebreak, 0, 0, 0, 0),
        "100 1 xxxxx 00000 10" => make(Jalr, RA, rd, 0, 0),
        "100 1 xxxxx xxxxx 10" => make(Add, rd, rd, rs2, 0),
        "101 x xxxxx xxxxx 10" => make(Fsd, 0, SP, rs2, push_double),
        "110 x xxxxx xxxxx 10" => make(Sw, 0, SP, rs2, push_word),
        "111 x xxxxx xxxxx 10" if rv64 => make(Sd, 0, SP, rs2, push_double),
        "111 x xxxxx xxxxx 10" => make(Fsw, 0, SP, rs2, push_word),
        _ => unknown,
    })
}
