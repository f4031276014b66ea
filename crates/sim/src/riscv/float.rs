//! RISC-V's F and D extensions.

use std::cmp::Ordering;

use barelink_isa::riscv::{Instruction, Op::*};

use super::{RiscV, sign_extended};
use crate::engine::Port;
use crate::float::{Format, Rounding, Unit};
use crate::{Fault, Stop, Value};

/// A single sits in a register under 32 ones, so that it reads as a NaN if taken for a double.
const BOX: u64 = 0xffff_ffff_0000_0000;
const DYNAMIC_ROUNDING: u8 = 7;

impl RiscV {
    fn get_float(&self, number: u8, double: bool) -> Value {
        match self.f[usize::from(number & 31)] {
            value if double => value,
            value if value.greatest() & BOX == BOX => value.moved(|bits| bits & !BOX),
            _ => Value::known(Format::SINGLE.default_nan()),
        }
    }

    fn set_float(&mut self, number: u8, double: bool, value: Value) {
        self.f[usize::from(number & 31)] = value | Value::known(if double { 0 } else { BOX });
        self.csrs.touch_float_state();
    }

    pub(super) fn float(&mut self, it: &Instruction, port: &mut Port) -> Result<(), Stop> {
        if !self.csrs.float_is_on() {
            return Err(Fault::FpuOff.into());
        }
        let raw = |number: u8| self.f[usize::from(number & 31)];
        match it.op {
            Flw => self.set_float(it.rd, false, self.load(it, port, 4)?),
            Fld => self.set_float(it.rd, true, self.load(it, port, 8)?),
            Fsw => _ = self.store(it, port, 4, raw(it.rs2))?,
            Fsd => _ = self.store(it, port, 8, raw(it.rs2))?,
            FmvXW => self.set(it.rd, sign_extended(raw(it.rs1), 32)),
            FmvXD => self.set(it.rd, raw(it.rs1)),
            FmvWX | FmvDX => self.set_float(it.rd, it.op == FmvDX, self.get(it.rs1)),
            _ => self.float_arithmetic(it)?,
        }
        Ok(())
    }

    fn float_arithmetic(&mut self, it: &Instruction) -> Result<(), Stop> {
        use Rounding::*;
        // Operations that do not round have a valid mode in these bits all the same.
        let mode = if it.rounding_mode() == DYNAMIC_ROUNDING { self.csrs.fcsr >> 5 } else { it.rounding_mode() };
        let rounding = *[NearestEven, ToZero, Down, Up, NearestAway].get(usize::from(mode)).ok_or(Fault::Undefined)?;
        let mut unit =
            Unit { rounding, default_nan: true, flush_to_zero: false, tiny_before_rounding: false, flags: 0 };

        let double = if let FcvtSD | FcvtDS = it.op { it.op == FcvtSD } else { it.is_double() };
        let format = Format::single_or_double(double);
        let [a, b, c] = [it.rs1, it.rs2, it.rs3()].map(|number| self.get_float(number, double));
        let (sign, integer) = (format.sign(), self.get(it.rs1));
        let with_sign = |from: Value| a & Value::known(!sign) | from & Value::known(sign);
        let result = match it.op {
            Fadd => a.mixed(b, unit.add(format, a.bits, b.bits)),
            Fsub => a.mixed(b, unit.subtract(format, a.bits, b.bits)),
            Fmul => a.mixed(b, unit.multiply(format, a.bits, b.bits)),
            Fdiv => a.mixed(b, unit.divide(format, a.bits, b.bits)),
            Fsqrt => a.mixed(a, unit.square_root(format, a.bits)),
            Fmadd | Fmsub | Fnmsub | Fnmadd => {
                let factor = a.bits ^ if matches!(it.op, Fnmsub | Fnmadd) { sign } else { 0 };
                let addend = c.bits ^ if matches!(it.op, Fmsub | Fnmadd) { sign } else { 0 };
                a.mixed(b, unit.multiply_add(format, factor, b.bits, addend)).depending_on(c)
            }
            Fsgnj => with_sign(b),
            Fsgnjn => with_sign(!b),
            Fsgnjx => with_sign(a ^ b),
            Fmin | Fmax => a.mixed(b, unit.extreme(format, [a.bits, b.bits], it.op == Fmax, true)),
            Feq | Flt | Fle => {
                let order = unit.compare(format, a.bits, b.bits, it.op != Feq);
                let holds =
                    order == Some(Ordering::Less) && it.op != Feq || order == Some(Ordering::Equal) && it.op != Flt;
                a.mixed(b, holds.into()).moved(|bits| bits & 1)
            }
            Fclass => a.mixed(a, 1 << class(format, a.bits)),
            FcvtToW | FcvtToWu | FcvtToL | FcvtToLu => {
                let (width, signed) =
                    (if matches!(it.op, FcvtToW | FcvtToWu) { 32 } else { 64 }, matches!(it.op, FcvtToW | FcvtToL));
                let greatest = u64::MAX >> (64 - width + u32::from(signed));
                let bits = unit.integer_of(format, a.bits, 0, width, signed).map_or(greatest, |bits| bits as u64);
                sign_extended(a.mixed(a, bits), width)
            }
            FcvtSD | FcvtDS => a.mixed(a, unit.convert(format, Format::single_or_double(!double), a.bits)),
            op => {
                let number = match op {
                    FcvtFromW => i128::from(integer.bits as i32),
                    FcvtFromWu => i128::from(integer.bits as u32),
                    FcvtFromL => i128::from(integer.bits as i64),
                    _ => i128::from(integer.bits),
                };
                integer.mixed(integer, unit.float_of(format, number, 0))
            }
        };
        match it.op {
            Feq | Flt | Fle | Fclass | FcvtToW | FcvtToWu | FcvtToL | FcvtToLu => self.set(it.rd, result),
            FcvtSD | FcvtDS => self.set_float(it.rd, !double, result),
            _ => self.set_float(it.rd, double, result),
        }
        if unit.flags != 0 {
            self.csrs.fcsr |= unit.flags;
            self.csrs.touch_float_state();
        }
        Ok(())
    }
}

/// The bit that `fclass` sets: from minus infinity (0) to plus infinity (7), then signalling and quiet NaN.
fn class(format: Format, bits: u64) -> u32 {
    if format.is_nan(bits) {
        return if format.is_signalling(bits) { 8 } else { 9 };
    }
    let steps = [1, format.smallest_normal(), format.infinity()];
    let size = steps.iter().filter(|&&step| bits & !format.sign() >= step).count() as u32;
    if bits & format.sign() == 0 { 4 + size } else { 3 - size }
}
