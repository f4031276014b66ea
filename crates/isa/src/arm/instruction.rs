//! A decoded ARM or Thumb instruction, and the small steps from which the decoders build one.

use super::Op;
use crate::bits::{bit, field};

pub const SP: u8 = 13;
pub const LR: u8 = 14;
pub const PC: u8 = 15;
/// In a register field: the instruction has no such register.
pub const NONE: u8 = 0xff;
/// The condition that always holds.
pub const ALWAYS: u8 = 14;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shift {
    Lsl,
    Lsr,
    Asr,
    Ror,
    Rrx,
}

/// The last operand of arithmetic, or the offset of a load or store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// `rm` as it is, if there is one.
    Plain,
    /// `imm`.
    Immediate,
    /// `imm`, whose top bit becomes the carry of a logical operation.
    Rotated,
    /// `rm` shifted by 1 to 32.
    Shifted(Shift, u8),
    /// `rm` shifted by the low byte of `ra`.
    ShiftedByRegister(Shift),
}

/// The meanings of [`Instruction::variant`]. Besides these, it holds the size in bytes of an exclusive, ordered
/// or swapping access, the width of a bit field, and the field mask of `msr`.
pub mod variant {
    /// 16-bit arithmetic written with two operands.
    pub const TWO_OPERANDS: u8 = 1;
    /// `ldrt` and its like, and `ldm` or `stm` with `^`.
    pub const USER: u8 = 1;
    /// `mrs` and `msr` on the saved status register.
    pub const SPSR: u8 = 16;

    // Multiplication of halves. `TOP_M` also means "exchange" in dual multiplies and "round" in `smmul`.
    pub const TOP_M: u8 = 1;
    pub const TOP_N: u8 = 2;

    // Parallel addition and subtraction, and conversion of integers.
    pub const SATURATING: u8 = 1;
    pub const HALVING: u8 = 2;
    pub const UNSIGNED: u8 = 4;
    /// A fixed-point number of 16 bits, or the top half of a register in a half-precision conversion.
    pub const HALF: u8 = 1;

    // `imm` of `vrint` and of conversion to an integer. Below these, 0 to 3 round away, to even, up and down.
    pub const ROUND_TO_ZERO: u32 = 4;
    pub const ROUND_BY_FPSCR: u32 = 5;
    pub const ROUND_EXACTLY: u32 = 6;
}

/// Fields follow the manual's names, with these conventions:
/// - A load or store transfers `rd` (and `ra`, for a pair). A store-exclusive puts its status in `rm`.
/// - A long multiply has its low half in `ra` and its high half in `rd`.
/// - `imm` is a branch's distance from the instruction itself, the list of `ldm`, or the count of `vldm`.
/// - In float operations the registers are float registers, except the base `rn` and, in moves to and from the
///   core, `rd` and `ra`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub op: Op,
    /// In bytes: 2 or 4.
    pub size: u8,
    pub thumb: bool,
    /// From the encoding or from the IT block.
    pub condition: u8,
    pub sets_flags: bool,
    pub rd: u8,
    pub rn: u8,
    pub rm: u8,
    pub ra: u8,
    pub operand: Operand,
    pub variant: u8,
    /// The offset applies before the access.
    pub pre_index: bool,
    pub subtract: bool,
    pub writeback: bool,
    /// Double precision.
    pub double: bool,
    pub imm: u32,
    /// For 32-bit Thumb, the first halfword is the upper one.
    pub encoding: u32,
}

impl Instruction {
    pub const fn unknown(encoding: u32) -> Self {
        Self {
            op: Op::Unknown,
            size: 4,
            thumb: false,
            condition: ALWAYS,
            sets_flags: false,
            rd: NONE,
            rn: NONE,
            rm: NONE,
            ra: NONE,
            operand: Operand::Plain,
            variant: 0,
            pre_index: true,
            subtract: false,
            writeback: false,
            double: false,
            imm: 0,
            encoding,
        }
    }

    /// What the instruction at `address` sees in `pc`.
    pub fn pc_value(&self, address: u32) -> u32 {
        address.wrapping_add(if self.thumb { 4 } else { 8 })
    }

    /// Where a direct branch or call at `address` goes, without the Thumb bit.
    pub fn target(&self, address: u32) -> Option<u32> {
        match self.op {
            Op::B | Op::Bl | Op::Cbz | Op::Cbnz => Some(address.wrapping_add(self.imm)),
            Op::BlxImmediate => Some((address & !3).wrapping_add(self.imm)),
            _ => None,
        }
    }

    /// The immediate offset with its sign.
    pub fn offset(&self) -> i32 {
        if self.subtract { (self.imm as i32).wrapping_neg() } else { self.imm as i32 }
    }

    /// The address that a load relative to `pc` reads.
    pub fn literal(&self, address: u32) -> Option<u32> {
        let accesses = (Op::Ldr..=Op::Pli).contains(&self.op) || matches!(self.op, Op::Vldr | Op::Vstr);
        (accesses && self.rn == PC && self.operand == Operand::Immediate)
            .then(|| (self.pc_value(address) & !3).wrapping_add_signed(self.offset()))
    }

    /// The bytes that `ldm`, `stm`, `vldm` or `vstm` moves its base by.
    pub fn block_size(&self) -> u32 {
        4 * if self.op.is_float() { self.encoding & 0xff } else { self.imm.count_ones() }
    }

    /// The core registers that the operands name as results, as a mask. A written-back base counts; the `pc` and
    /// `lr` of a branch or call do not.
    pub fn writes(&self) -> u16 {
        use Op::*;
        let mask = |register: u8| 1u16.checked_shl(register.into()).unwrap_or(0);
        let results = match self.op {
            Ldm => self.imm as u16,
            Strex | Stlex => mask(self.rm),
            Str | Strb | Strh | Strd | Stl | Mcr | Mcrr => 0,
            Mrc | Vmrs if self.rd == PC => 0,
            Ldrd | Ldrex | Ldaex | Mrrc | VmovPairToCore | VmovToCore | Vmrs => mask(self.rd) | mask(self.ra),
            _ if self.is_long_multiply() => mask(self.rd) | mask(self.ra),
            op if op.is_float() => 0,
            _ => mask(self.rd),
        };
        results | if self.writeback { mask(self.rn) } else { 0 }
    }

    pub fn is_long_multiply(&self) -> bool {
        use Op::*;
        matches!(self.op, Umull | Umlal | Smull | Smlal | Umaal | SmlalHalves | Smlald | Smlsld)
    }
}

/// Building steps. `d`, `n`, `m` and `a` take the four bits of the encoding that start at a position.
impl Instruction {
    pub(super) fn bits(&self, high: u32, low: u32) -> u32 {
        field(self.encoding, high, low)
    }

    pub(super) fn bit(&self, position: u32) -> bool {
        bit(self.encoding, position)
    }

    pub(super) fn nibble(&self, at: u32) -> u8 {
        self.bits(at + 3, at) as u8
    }

    pub(super) fn op(self, op: Op) -> Self {
        Self { op, ..self }
    }

    /// The first operation if the bit at `position` is clear, the second if it is set.
    pub(super) fn either(self, position: u32, clear: Op, set: Op) -> Self {
        self.op(if self.bit(position) { set } else { clear })
    }

    pub(super) fn d(self, at: u32) -> Self {
        Self { rd: self.nibble(at), ..self }
    }

    pub(super) fn n(self, at: u32) -> Self {
        Self { rn: self.nibble(at), ..self }
    }

    pub(super) fn m(self, at: u32) -> Self {
        Self { rm: self.nibble(at), ..self }
    }

    pub(super) fn a(self, at: u32) -> Self {
        Self { ra: self.nibble(at), ..self }
    }

    pub(super) fn variant(self, variant: impl Into<u32>) -> Self {
        Self { variant: variant.into() as u8, ..self }
    }

    pub(super) fn flags(self, sets_flags: bool) -> Self {
        Self { sets_flags, ..self }
    }

    /// Sets `imm` without making it the operand.
    pub(super) fn number(self, imm: u32) -> Self {
        Self { imm, ..self }
    }

    pub(super) fn immediate(self, imm: u32) -> Self {
        Self { operand: Operand::Immediate, imm, ..self }
    }

    /// The manual's `DecodeImmShift`.
    pub(super) fn shifted(self, kind: u32, amount: u32) -> Self {
        let operand = match (Shift::from_bits(kind), amount as u8) {
            (Shift::Lsl, 0) => Operand::Plain,
            (Shift::Ror, 0) => Operand::Shifted(Shift::Rrx, 1),
            (shift, 0) => Operand::Shifted(shift, 32),
            (shift, amount) => Operand::Shifted(shift, amount),
        };
        Self { operand, ..self }
    }

    pub(super) fn shifted_by_register(self, kind: u32) -> Self {
        Self { operand: Operand::ShiftedByRegister(Shift::from_bits(kind)), ..self }
    }

    /// From the positions of the manual's P, U and W bits.
    pub(super) fn indexed(self, p: u32, u: u32, w: u32) -> Self {
        Self { pre_index: self.bit(p), subtract: !self.bit(u), writeback: self.bit(w), ..self }
    }

    /// An extension of `rm`, rotated by whole bytes and added to `rn` unless that is `pc`.
    pub(super) fn extending(self, bytes: u32) -> Self {
        let extension = if bytes == 0 { self } else { self.shifted(3, 8 * bytes) };
        Self { rn: if self.nibble(16) == PC { NONE } else { self.nibble(16) }, ..extension.m(0) }
    }

    /// `bfi` from `rn`, or `bfc` if that is `pc`.
    pub(super) fn inserting(self, lowest: u32, highest: u32) -> Self {
        match highest.checked_sub(lowest) {
            Some(span) if self.rn == PC => Self { rn: NONE, ..self }.op(Op::Bfc).number(lowest).variant(span + 1),
            Some(span) => self.op(Op::Bfi).number(lowest).variant(span + 1),
            None => self,
        }
    }

    /// A multiply that adds `ra`, or its plain form if that is `pc`.
    pub(super) fn accumulating(self, plain: Op, accumulating: Op) -> Self {
        if self.nibble(12) == PC { self.op(plain) } else { self.op(accumulating).a(12) }
    }

    pub(super) fn hint(self, number: u32) -> Self {
        let op = [Op::Nop, Op::Yield, Op::Wfe, Op::Wfi, Op::Sev].get(number as usize).copied();
        op.map_or(self.op(Op::Nop).number(number), |op| self.op(op))
    }

    pub(super) fn barrier(self) -> Self {
        let op = match self.nibble(4) {
            4 => Op::Dsb,
            5 => Op::Dmb,
            6 => Op::Isb,
            _ => Op::Unknown,
        };
        self.op(op).number(self.bits(3, 0))
    }
}

impl Shift {
    fn from_bits(kind: u32) -> Self {
        [Self::Lsl, Self::Lsr, Self::Asr, Self::Ror][kind as usize & 3]
    }
}

/// The manual's ITSTATE: the condition of the next instruction, and the rest of the block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ItState(pub u8);

impl ItState {
    pub fn is_active(self) -> bool {
        self.0 & 15 != 0
    }

    pub fn condition(self) -> u8 {
        if self.is_active() { self.0 >> 4 } else { ALWAYS }
    }

    /// The state one instruction on.
    #[inline]
    pub fn advanced(self) -> Self {
        Self(if self.0 & 7 == 0 { 0 } else { self.0 & 0xe0 | self.0 << 1 & 0x1f })
    }

    pub fn after(self, instruction: &Instruction) -> Self {
        if instruction.op == Op::It { Self(instruction.imm as u8) } else { self.advanced() }
    }
}
