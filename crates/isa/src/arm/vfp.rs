//! The coprocessor and floating-point encodings, which ARM and Thumb share.

use super::Op::*;
use super::variant::*;
use super::{Instruction, NONE, PC};

/// The positions of a float register's four bits and of its fifth.
type Place = (u32, u32);
const D: Place = (12, 22);
const N: Place = (16, 7);
const M: Place = (0, 5);

fn register(it: Instruction, (four, fifth): Place, double: bool) -> u8 {
    let (four, fifth) = (it.nibble(four), u8::from(it.bit(fifth)));
    if double { fifth << 4 | four } else { four << 1 | fifth }
}

pub(super) fn decode_coprocessor(it: Instruction) -> Instruction {
    let float = Instruction { double: it.bit(8), ..it };
    select!(it.encoding, {
        "1111 1110 xxxx xxxx xxxx 101x xxx0 xxxx" => unconditional(float),
        "1111 xxxx xxxx xxxx xxxx xxxx xxxx xxxx" => it,
        "xxxx 1110 xxxx xxxx xxxx 101x xxx0 xxxx" => arithmetic(float),
        "xxxx xxxx xxxx xxxx xxxx 101x xxxx xxxx" => transfer(float),
        // Half precision and MVE live here.
        "xxxx xxxx xxxx xxxx xxxx 100x xxxx xxxx" => it,
        "xxxx 1110 xxxx xxxx xxxx xxxx xxx1 xxxx" => it.either(20, Mcr, Mrc).d(12),
        "xxxx 1100 010x xxxx xxxx xxxx xxxx xxxx" => it.either(20, Mcrr, Mrrc).d(12).a(16),
        _ => it,
    })
}

fn transfer(it: Instruction) -> Instruction {
    let memory = Instruction { rd: register(it, D, it.double), ..it.n(16).indexed(24, 23, 21) };
    let count = it.bits(7, 0) >> u32::from(it.double);
    let fits = count != 0 && u32::from(memory.rd) + count <= 32;
    // A half of a double register is moved as the single register that it would overlap.
    let single = if it.double { 2 * register(it, N, true) + u8::from(it.bit(21)) } else { register(it, N, false) };
    let to_or_from_core = Instruction { rm: single, ..it.either(20, VmovFromCore, VmovToCore).d(12) };
    select!(it.encoding, {
        "xxxx 1101 xx0x xxxx xxxx xxxx xxxx xxxx" => memory.either(20, Vstr, Vldr).immediate(it.bits(7, 0) * 4),
        "xxxx 1100 1xxx xxxx xxxx xxxx xxxx xxxx" if fits => memory.either(20, Vstm, Vldm).number(count),
        "xxxx 1101 0x1x xxxx xxxx xxxx xxxx xxxx" if fits => memory.either(20, Vstm, Vldm).number(count),
        "xxxx 1100 010x xxxx xxxx xxxx 00x1 xxxx" => Instruction { rm: register(it, M, it.double), ..it.either(20, VmovPairFromCore, VmovPairToCore).d(12).a(16) },
        "xxxx 1110 000x xxxx xxxx xxx0 x001 0000" => to_or_from_core,
        "xxxx 1110 00xx xxxx xxxx xxx1 x001 0000" => to_or_from_core,
        "xxxx 1110 111x xxxx xxxx xxx0 0001 0000" => it.either(20, Vmsr, Vmrs).d(12).number(it.bits(19, 16)),
        "1110 1100 001x xxxx 0000 xxx0 0000 0000" if it.thumb && it.nibble(16) != PC => it.either(20, Vlstm, Vlldm).n(16),
        _ => it,
    })
}

/// An operation from `rm` to `rd`, given which of them is a double register.
fn unary(it: Instruction, result_double: bool, source_double: bool) -> Instruction {
    Instruction { rd: register(it, D, result_double), rm: register(it, M, source_double), ..it }
}

fn binary(it: Instruction) -> Instruction {
    Instruction { rn: register(it, N, it.double), ..unary(it, it.double, it.double) }
}

fn unsigned_if(unsigned: bool) -> u8 {
    if unsigned { UNSIGNED } else { 0 }
}

fn arithmetic(it: Instruction) -> Instruction {
    let kind = it.bits(23, 23) << 3 | it.bits(21, 20) << 1 | it.bits(6, 6);
    let ops = [Vmla, Vmls, Vnmls, Vnmla, Vmul, Vnmul, Vadd, Vsub, Vdiv, Unknown, Vfnms, Vfnma, Vfma, Vfms];
    if let Some(&op) = ops.get(kind as usize) {
        return binary(it).op(op);
    }
    let same = unary(it, it.double, it.double);
    let constant = Instruction { rm: NONE, ..same };
    let (to_single, from_single) = (unary(it, false, it.double), unary(it, it.double, false));
    let rounding = if it.bit(7) { ROUND_TO_ZERO } else { ROUND_BY_FPSCR };
    let fraction_bits = if it.bit(7) { 32u32 } else { 16 }.checked_sub(it.bits(3, 0) << 1 | it.bits(5, 5));
    let fixed = Instruction { rm: same.rd, ..same }.variant(unsigned_if(it.bit(16)) | u8::from(!it.bit(7)));
    select!(it.encoding, {
        "xxxx xxxx xxxx xxxx xxxx xxxx 0000 xxxx" => constant.op(Vmov).immediate(it.bits(19, 16) << 4 | it.bits(3, 0)),
        "xxxx xxxx xxxx xxxx xxxx xxxx x0xx xxxx" => it,
        "xxxx xxxx xxxx 0000 xxxx xxxx xxxx xxxx" => same.either(7, Vmov, Vabs),
        "xxxx xxxx xxxx 0001 xxxx xxxx xxxx xxxx" => same.either(7, Vneg, Vsqrt),
        "xxxx xxxx xxxx 0010 xxxx xxxx xxxx xxxx" => from_single.op(VcvtFromHalf).variant(it.bit(7)),
        "xxxx xxxx xxxx 0011 xxxx xxxx xxxx xxxx" => to_single.op(VcvtToHalf).variant(it.bit(7)),
        "xxxx xxxx xxxx 0100 xxxx xxxx xxxx xxxx" => same.either(7, Vcmp, Vcmpe),
        "xxxx xxxx xxxx 0101 xxxx xxxx xx0x 0000" => constant.either(7, Vcmp, Vcmpe),
        "xxxx xxxx xxxx 0110 xxxx xxxx xxxx xxxx" => same.op(Vrint).number(rounding),
        "xxxx xxxx xxxx 0111 xxxx xxxx 0xxx xxxx" => same.op(Vrint).number(ROUND_EXACTLY),
        "xxxx xxxx xxxx 0111 xxxx xxxx 1xxx xxxx" => unary(it, !it.double, it.double).op(VcvtPrecision),
        "xxxx xxxx xxxx 1000 xxxx xxxx xxxx xxxx" => from_single.op(VcvtFromInteger).variant(unsigned_if(!it.bit(7))),
        "xxxx xxxx xxxx 110x xxxx xxxx xxxx xxxx" => to_single.op(VcvtToInteger).variant(unsigned_if(!it.bit(16))).number(rounding),
        "xxxx xxxx xxxx 1x1x xxxx xxxx xxxx xxxx" => fraction_bits.map_or(it, |bits| fixed.either(18, VcvtFromFixed, VcvtToFixed).number(bits)),
        _ => it,
    })
}

/// What FPv5 and ARMv8 added.
fn unconditional(it: Instruction) -> Instruction {
    select!(it.encoding, {
        "xxxx xxxx 0xxx xxxx xxxx xxxx x0xx xxxx" => binary(it).op(Vsel).number([0, 6, 10, 12][it.bits(21, 20) as usize]),
        "xxxx xxxx 1x00 xxxx xxxx xxxx xxxx xxxx" => binary(it).either(6, Vmaxnm, Vminnm),
        "xxxx xxxx 1x11 10xx xxxx xxxx 01xx xxxx" => unary(it, it.double, it.double).op(Vrint).number(it.bits(17, 16)),
        "xxxx xxxx 1x11 11xx xxxx xxxx x1xx xxxx" => unary(it, false, it.double).op(VcvtToInteger).variant(unsigned_if(!it.bit(7))).number(it.bits(17, 16)),
        _ => it,
    })
}

impl Instruction {
    /// For float arithmetic: whether `rd` is a double register, and whether `rn` and `rm` are.
    pub fn double_registers(&self) -> (bool, bool) {
        match self.op {
            VcvtPrecision => (!self.double, self.double),
            VcvtFromInteger | VcvtFromHalf => (self.double, false),
            VcvtToInteger | VcvtToHalf => (false, self.double),
            _ => (self.double, self.double),
        }
    }

    /// The bits of the constant in `vmov.f32 s0, #1.0`: the manual's `VFPExpandImm`.
    pub fn float_constant(&self) -> u64 {
        let exponent = if self.imm & 0x40 != 0 { 0x3e00_0000 } else { 0x4000_0000 };
        let single = (self.imm & 0x80) << 24 | exponent | (self.imm & 0x3f) << 19;
        if self.double { f64::from(f32::from_bits(single)).to_bits() } else { single.into() }
    }
}
