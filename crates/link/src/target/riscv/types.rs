//! RISC-V's relocation types, and the instruction fields that they fill.

use crate::target::bits;

crate::target::relocation_types! { "R_RISCV_"
    NONE = 0 WORD32 = 1 WORD64 = 2 RELATIVE = 3 TLS_DTPREL32 = 8 TLS_DTPREL64 = 9 BRANCH = 16 JAL = 17 CALL = 18 CALL_PLT = 19
    GOT_HI20 = 20 TLS_GOT_HI20 = 21 TLS_GD_HI20 = 22 PCREL_HI20 = 23 PCREL_LO12_I = 24 PCREL_LO12_S = 25 HI20 = 26
    LO12_I = 27 LO12_S = 28 TPREL_HI20 = 29 TPREL_LO12_I = 30 TPREL_LO12_S = 31 TPREL_ADD = 32 ADD8 = 33 ADD16 = 34
    ADD32 = 35 ADD64 = 36 SUB8 = 37 SUB16 = 38 SUB32 = 39 SUB64 = 40 GOT32_PCREL = 41 ALIGN = 43 RVC_BRANCH = 44
    RVC_JUMP = 45 RVC_LUI = 46 GPREL_I = 47 GPREL_S = 48 RELAX = 51 SUB6 = 52 SET6 = 53 SET8 = 54 SET16 = 55
    SET32 = 56 WORD32_PCREL = 57 PLT32 = 59 SET_ULEB128 = 60 SUB_ULEB128 = 61
}

pub const ZERO: u32 = 0;
pub const RA: u32 = 1;
pub const SP: u32 = 2;
pub const GP: u32 = 3;
pub const TP: u32 = 4;

pub fn destination(instruction: u32) -> u32 {
    bits(instruction, 11, 7, 0)
}

pub fn with_base(instruction: u32, register: u32) -> u32 {
    instruction & !(0x1f << 15) | register << 15
}

/// What `lui` or `auipc` must supply so that a signed 12-bit offset can add the rest.
pub fn upper_part(value: i64) -> i64 {
    value.wrapping_add(0x800) & !0xfff
}

pub fn u_type(instruction: u32, upper: u32) -> u32 {
    instruction & 0xfff | upper & !0xfff
}

pub fn i_type(instruction: u32, value: u32) -> u32 {
    instruction & 0xf_ffff | value << 20
}

pub fn s_type(instruction: u32, value: u32) -> u32 {
    instruction & 0x01ff_f07f | bits(value, 11, 5, 25) | bits(value, 4, 0, 7)
}

pub fn b_type(instruction: u32, offset: u32) -> u32 {
    let take = |high, low, to| bits(offset, high, low, to);
    instruction & 0x01ff_f07f | take(12, 12, 31) | take(10, 5, 25) | take(4, 1, 8) | take(11, 11, 7)
}

pub fn j_type(instruction: u32, offset: u32) -> u32 {
    let take = |high, low, to| bits(offset, high, low, to);
    instruction & 0xfff | take(20, 20, 31) | take(10, 1, 21) | take(11, 11, 20) | take(19, 12, 12)
}

pub fn cb_type(instruction: u32, offset: u32) -> u32 {
    let take = |high, low, to| bits(offset, high, low, to);
    instruction & 0xe383 | take(8, 8, 12) | take(4, 3, 10) | take(7, 6, 5) | take(2, 1, 3) | take(5, 5, 2)
}

pub fn cj_type(instruction: u32, offset: u32) -> u32 {
    let take = |high, low, to| bits(offset, high, low, to);
    let upper = take(11, 11, 12) | take(4, 4, 11) | take(9, 8, 9) | take(10, 10, 8);
    instruction & 0xe003 | upper | take(6, 6, 7) | take(7, 7, 6) | take(3, 1, 3) | take(5, 5, 2)
}

pub fn c_lui(register: u32, upper: u32) -> u32 {
    0x6001 | register << 7 | bits(upper, 17, 17, 12) | bits(upper, 16, 12, 2)
}
