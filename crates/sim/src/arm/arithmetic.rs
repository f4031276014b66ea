//! ARM's data processing, multiplication, division and bit-field instructions.

use barelink_isa::arm::{Instruction, NONE, Op::*, Operand, PC, SP, Shift};
use barelink_isa::sign_extend;

use super::{Arm, CARRY, NZ, NZCV, merge};
use crate::engine::Port;
use crate::value::Word;
use crate::{Fault, Stop, Value};

/// The result in the upper half, and the last bit shifted out in bit 31. `amount` is not zero.
#[inline]
fn shift_with_carry(bits: u32, shift: Shift, amount: u32) -> u64 {
    let high = u64::from(bits) << 32;
    let carrying = |result: u32, carry: u32| u64::from(result) << 32 | u64::from(carry & 1) << 31;
    match shift {
        Shift::Lsl => carrying(bits.unbounded_shl(amount), (u64::from(bits).unbounded_shl(amount) >> 32) as u32),
        Shift::Lsr | Shift::Rrx => high.unbounded_shr(amount),
        Shift::Asr => (high as i64 >> amount.min(63)) as u64,
        Shift::Ror => carrying(bits.rotate_right(amount), bits.rotate_right(amount) >> 31),
    }
}

/// The N and Z flags of a result.
#[inline]
fn sign_and_zero(result: Word) -> Word {
    let zero = result.is_zero();
    let place = |sign: u32, zero: u32| sign & 1 << 31 | zero << 30;
    Word { bits: place(result.bits, zero.bits), undefined: place(result.undefined, zero.undefined), ..result }
}

impl Arm {
    /// The last operand, and the flags with the carry that its shift leaves.
    #[inline(always)]
    pub(super) fn operand(&self, it: &Instruction) -> (Word, Word) {
        match it.operand {
            Operand::Plain => (self.get(it.rm), self.flags),
            Operand::Immediate => (it.imm.into(), self.flags),
            Operand::Rotated => (it.imm.into(), merge(self.flags, (it.imm >> 2).into(), CARRY)),
            Operand::Shifted(shift, amount) => self.shifted(self.get(it.rm), shift, u32::from(amount).into()),
            Operand::ShiftedByRegister(shift) => {
                self.shifted(self.get(it.rm), shift, self.get(it.ra).moved(|bits| bits & 0xff))
            }
        }
    }

    #[inline(always)]
    fn shifted(&self, value: Word, shift: Shift, amount: Word) -> (Word, Word) {
        if amount.bits == 0 {
            return (value.depending_on(amount), self.flags);
        }
        let both =
            value.wide().moved(|bits| shift_with_carry(bits as u32, shift, amount.bits)).depending_on(amount.wide());
        let result = if shift == Shift::Rrx {
            merge(both.high(), self.flags.moved(|bits| bits << 2), 1 << 31)
        } else {
            both.high()
        };
        (result, merge(self.flags, both.low().moved(|bits| bits >> 2), CARRY))
    }

    /// The manual's `AddWithCarry`. `carry` is 1 or 0.
    #[inline(always)]
    fn add(&mut self, a: Word, b: Word, carry: Word, sets_flags: bool) -> Word {
        let sum = if carry.is_defined() {
            a.wide().add_with_carry(b.wide(), carry.bits != 0)
        } else {
            a.wide().plus(b.wide()).plus(carry.wide())
        };
        let result = sum.low();
        if sets_flags {
            let overflow = ((a.bits ^ result.bits) & (b.bits ^ result.bits)) >> 31;
            let mut flags = sign_and_zero(result);
            flags.bits |= sum.high().bits << 29 | overflow << 28;
            flags.undefined |= sum.high().undefined << 29 | result.undefined >> 31 << 28;
            self.flags.assign(merge(self.flags, flags, NZCV));
        }
        result
    }

    #[inline(always)]
    pub(super) fn arithmetic(&mut self, it: &Instruction, port: &mut Port) -> Result<(), Stop> {
        let (mut b, shifted_flags) = self.operand(it);
        let mut a = self.get(it.rn);
        if !a.is_defined()
            && it.rn == it.rm
            && it.operand == Operand::Plain
            && matches!(it.op, Eor | Sub | Sbc | Cmp | Bic)
        {
            // A register taken from itself gives the same whatever it holds.
            (a, b) = (a.bits.into(), b.bits.into());
        }
        let old_flags = self.flags;
        let carry = old_flags.moved(|bits| bits >> 29 & 1);
        let result = match it.op {
            Add | Cmn => self.add(a, b, 0.into(), it.sets_flags),
            Sub | Cmp => self.add(a, !b, 1.into(), it.sets_flags),
            Rsb => self.add(!a, b, 1.into(), it.sets_flags),
            Adc => self.add(a, b, carry, it.sets_flags),
            Sbc => self.add(a, !b, carry, it.sets_flags),
            Rsc => self.add(!a, b, carry, it.sets_flags),
            op => {
                let result = match op {
                    Mov => b,
                    And | Tst => a.and(b),
                    Eor | Teq => a ^ b,
                    Orr => a | b,
                    Bic => a & !b,
                    Orn => a | !b,
                    _ => !b,
                };
                if it.sets_flags {
                    self.flags.assign(merge(shifted_flags, sign_and_zero(result), NZ));
                }
                result
            }
        };
        match it.rd {
            NONE => {}
            SP => self.move_stack(result)?,
            PC if it.sets_flags => {
                self.flags = old_flags;
                self.return_from_mode(port, result, None)?;
            }
            PC => self.branch(port, result, !it.thumb && self.version >= 7)?,
            _ => self.set(it.rd, result),
        }
        Ok(())
    }

    /// Instructions that compute `rd`, and perhaps `ra`, without shifting into the carry.
    pub(super) fn compute(&mut self, it: &Instruction) -> Result<(), Stop> {
        let (n, m, a) = (self.get(it.rn), self.get(it.rm), self.get(it.ra));
        let base = if it.rn == PC { n.moved(|pc| pc & !3) } else { n };
        let width = u32::from(it.variant);
        let field = || (!u32::MAX.unbounded_shl(width)) << it.imm;
        let extended = |extend: fn(u32) -> u32| {
            let value = self.operand(it).0.moved(extend);
            if it.rn == NONE { value } else { value.plus(n) }
        };
        let result = match it.op {
            Addw => base.plus(it.imm),
            Subw => base.minus(it.imm),
            Movw => it.imm.into(),
            Movt => merge(self.get(it.rd), (it.imm << 16).into(), 0xffff_0000),
            Mul => n.times(m),
            Mla => n.times(m).plus(a),
            Mls => a.minus(n.times(m)),
            Umull | Umlal | Smull | Smlal | Umaal => self.long_multiply(it),
            Sdiv | Udiv if m.bits == 0 && self.system.traps_division() => return Err(Fault::DivideByZero.into()),
            Sdiv | Udiv if m.bits == 0 => m.mixed(m, 0),
            Sdiv => n.mixed(m, (n.bits as i32).wrapping_div(m.bits as i32) as u32),
            Udiv => n.mixed(m, n.bits / m.bits),
            Clz => m.leading_zeros(),
            Rbit => m.moved(u32::reverse_bits),
            Rev => m.moved(u32::swap_bytes),
            Rev16 => m.moved(|bits| bits.swap_bytes().rotate_right(16)),
            Revsh => m.moved(|bits| (bits as i16).swap_bytes() as u32),
            Bfc => self.get(it.rd).moved(|bits| bits & !field()),
            Bfi => merge(self.get(it.rd), n.moved(|bits| bits << it.imm), field()),
            Ubfx => n.moved(|bits| (bits & field()) >> it.imm),
            Sbfx => n.moved(|bits| sign_extend(bits >> it.imm, width) as u32),
            Sxtb => extended(|bits| bits as i8 as u32),
            Sxth => extended(|bits| bits as i16 as u32),
            Uxtb => extended(|bits| bits & 0xff),
            Uxth => extended(|bits| bits & 0xffff),
            _ => self.dsp(it),
        };
        if it.sets_flags {
            let low = if it.is_long_multiply() { self.get(it.ra) } else { 0.into() };
            self.flags = merge(self.flags, sign_and_zero(result | (!low.is_zero() & 1.into())), NZ);
        }
        if it.rd == SP {
            return self.move_stack(result);
        }
        self.set(it.rd, result);
        Ok(())
    }

    /// Writes the low half to `ra`, and returns the high half.
    fn long_multiply(&mut self, it: &Instruction) -> Word {
        let widened = |number| match it.op {
            Smull | Smlal => self.get(number).wide().moved(|bits| bits as i32 as u64),
            _ => self.get(number).wide(),
        };
        let addend = match it.op {
            Umlal | Smlal => self.get(it.ra).joined(self.get(it.rd)),
            Umaal => widened(it.ra).plus(widened(it.rd)),
            _ => Value::known(0),
        };
        let result = widened(it.rn).times(widened(it.rm)).plus(addend);
        self.set(it.ra, result.low());
        result.high()
    }
}
