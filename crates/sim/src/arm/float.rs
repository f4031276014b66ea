//! ARM's floating-point unit, from VFPv2 to FPv5.

use std::cmp::Ordering;

use barelink_isa::arm::variant::*;
use barelink_isa::arm::{Instruction, NONE, Op::*, Operand, PC};

use super::{Arm, NZCV, merge};
use crate::engine::Port;
use crate::float::{Format, INEXACT, INPUT_FLUSHED, Rounding, Unit};
use crate::{AccessKind, Fault, Stop, Value};

// Registers of `vmrs` and `vmsr`.
const FPSCR: u32 = 1;
const MVFR1: u32 = 6;
const MVFR0: u32 = 7;
const FPEXC: u32 = 8;

const FLUSH_TO_ZERO: u32 = 1 << 24;
const DEFAULT_NAN: u32 = 1 << 25;
const ALTERNATIVE_HALF: u32 = 1 << 26;
const WRITABLE_FPSCR: u32 = 0xf7c0_009f;
const UNIT_ENABLED: u32 = 1 << 30;

impl Arm {
    fn get_float(&self, number: u8, double: bool) -> Value {
        let single = |number: u8| self.s[usize::from(number & 63)];
        if double { single(number << 1).joined(single(number << 1 | 1)) } else { single(number).wide() }
    }

    fn set_float(&mut self, number: u8, double: bool, value: Value) {
        let first = usize::from(number << u8::from(double) & 63);
        self.s[first] = value.low();
        if double {
            self.s[first + 1] = value.high();
        }
    }

    /// MVFR0 and MVFR1, which describe the unit.
    pub(super) fn float_features(&self) -> [u32; 2] {
        self.features.fpu.map_or([0; 2], |fpu| {
            [0x1011_0020 | u32::from(fpu.double_precision) << 9 | u32::from(fpu.double_registers / 16), 0x1100_0011]
        })
    }

    fn float_is_on(&self, it: &Instruction) -> bool {
        let access = self.cpacr >> 20 & 3;
        let allowed = self.version < 6 || access == 3 || access == 1 && self.is_privileged();
        let manages_unit = matches!(it.op, Vmrs | Vmsr) && it.imm != FPSCR;
        allowed && (self.microcontroller || manages_unit || self.classic.fpexc & UNIT_ENABLED != 0)
    }

    pub(super) fn float(&mut self, it: &Instruction, port: &mut Port) -> Result<(), Stop> {
        if !self.float_is_on(it) {
            return Err(Fault::FpuOff.into());
        }
        if self.microcontroller {
            self.open_float_context();
        }
        let single = usize::from(it.rm << u8::from(it.double && it.ra != NONE) & 63);
        match it.op {
            Vldr | Vstr | Vldm | Vstm => return self.float_transfer(it, port),
            VmovToCore => self.set(it.rd, self.s[single]),
            VmovFromCore => self.s[single] = self.get(it.rd),
            VmovPairToCore => {
                self.set(it.rd, self.s[single]);
                self.set(it.ra, self.s[single + 1]);
            }
            VmovPairFromCore => [self.s[single], self.s[single + 1]] = [self.get(it.rd), self.get(it.ra)],
            Vmrs => match it.imm {
                FPSCR if it.rd == PC => self.flags = merge(self.flags, self.fpscr, NZCV),
                FPSCR => self.set(it.rd, self.fpscr),
                FPEXC => self.set(it.rd, self.classic.fpexc.into()),
                MVFR0 | MVFR1 => self.set(it.rd, self.float_features()[(MVFR0 - it.imm) as usize].into()),
                _ => return Err(Stop::Unknown { encoding: it.encoding }),
            },
            Vmsr => match it.imm {
                FPSCR => self.fpscr = self.get(it.rd).moved(|bits| bits & WRITABLE_FPSCR),
                FPEXC => self.classic.fpexc = self.get(it.rd).bits,
                _ => return Err(Stop::Unknown { encoding: it.encoding }),
            },
            VcvtFromHalf | VcvtToHalf if self.fpscr.bits & ALTERNATIVE_HALF != 0 => {
                return Err(Stop::Unknown { encoding: it.encoding });
            }
            _ => self.float_arithmetic(it),
        }
        Ok(())
    }

    fn float_transfer(&mut self, it: &Instruction, port: &mut Port) -> Result<(), Stop> {
        let kind = if matches!(it.op, Vldr | Vldm) { AccessKind::Load } else { AccessKind::Store };
        let (count, (address, base)) = match it.op {
            Vldr | Vstr => (1, self.addresses(it, port)?),
            _ => (it.imm, self.block(it, port, self.get(it.rn), it.block_size(), kind)?),
        };
        let address = self.aligned(address, 4, true, kind)?;
        let first = u32::from(it.rd) << u32::from(it.double);
        for index in 0..count << u32::from(it.double) {
            let (register, address) = ((first + index) as usize & 63, address.wrapping_add(4 * index));
            if kind == AccessKind::Load {
                self.s[register] = self.load(port, address, 4)?;
            } else {
                self.store(port, address, 4, self.s[register])?;
            }
        }
        self.write_back(it, base)
    }

    fn float_unit(&self, it: &Instruction) -> Unit {
        use Rounding::*;
        let rounding = match (it.op, it.imm) {
            (VcvtToFixed, _) | (Vrint | VcvtToInteger, ROUND_TO_ZERO) => ToZero,
            (VcvtFromFixed, _) => NearestEven,
            (Vrint | VcvtToInteger, fixed @ ..ROUND_TO_ZERO) => [NearestAway, NearestEven, Up, Down][fixed as usize],
            _ => [NearestEven, Up, Down, ToZero][self.fpscr.bits as usize >> 22 & 3],
        };
        let [default_nan, flush_to_zero] = [DEFAULT_NAN, FLUSH_TO_ZERO].map(|bit| self.fpscr.bits & bit != 0);
        Unit { rounding, default_nan, flush_to_zero, tiny_before_rounding: true, flags: 0 }
    }

    fn float_arithmetic(&mut self, it: &Instruction) {
        let mut unit = self.float_unit(it);
        let format = Format::single_or_double(it.double);
        let sign = format.sign();
        let [d, n, m] = [it.rd, it.rn, it.rm]
            .map(|number| if number == NONE { Value::known(0) } else { self.get_float(number, it.double) });
        let negated_if = |negate: bool, bits: u64| if negate { bits ^ sign } else { bits };
        let (signed, width) = (it.variant & UNSIGNED == 0, if it.variant & HALF == 0 { 32 } else { 16 });
        let half_place = if it.variant == HALF { 16 } else { 0 };
        let result = match it.op {
            Vmov if it.operand == Operand::Immediate => Value::known(it.float_constant()),
            Vmov => m,
            Vabs => m & Value::known(!sign),
            Vneg => m ^ Value::known(sign),
            Vsqrt => m.mixed(m, unit.square_root(format, m.bits)),
            Vadd => n.mixed(m, unit.add(format, n.bits, m.bits)),
            Vsub => n.mixed(m, unit.subtract(format, n.bits, m.bits)),
            Vdiv => n.mixed(m, unit.divide(format, n.bits, m.bits)),
            Vmul | Vnmul => n.mixed(m, negated_if(it.op == Vnmul, unit.multiply(format, n.bits, m.bits))),
            Vmla | Vmls | Vnmla | Vnmls => {
                let product = negated_if(matches!(it.op, Vmls | Vnmla), unit.multiply(format, n.bits, m.bits));
                n.mixed(m, unit.add(format, negated_if(matches!(it.op, Vnmla | Vnmls), d.bits), product))
                    .depending_on(d)
            }
            Vfma | Vfms | Vfnma | Vfnms => {
                let factor = negated_if(matches!(it.op, Vfms | Vfnma), n.bits);
                let addend = negated_if(matches!(it.op, Vfnma | Vfnms), d.bits);
                n.mixed(m, unit.multiply_add(format, factor, m.bits, addend)).depending_on(d)
            }
            Vcmp | Vcmpe => {
                let nzcv = match unit.compare(format, d.bits, m.bits, it.op == Vcmpe) {
                    Some(Ordering::Less) => 0b1000,
                    Some(Ordering::Equal) => 0b0110,
                    Some(Ordering::Greater) => 0b0010,
                    None => 0b0011,
                };
                self.fpscr = merge(self.fpscr, d.mixed(m, nzcv << 28).low(), NZCV);
                d
            }
            Vsel => {
                let holds = self.condition(it.imm as u8);
                if holds.bits != 0 { n } else { m }.depending_on(holds.wide())
            }
            Vmaxnm | Vminnm => n.mixed(m, unit.extreme(format, [n.bits, m.bits], it.op == Vmaxnm, false)),
            Vrint => {
                let bits = unit.round_to_integral(format, m.bits);
                unit.flags &= if it.imm == ROUND_EXACTLY { !0 } else { !INEXACT };
                m.mixed(m, bits)
            }
            VcvtPrecision => m.mixed(m, unit.convert(format, Format::single_or_double(!it.double), m.bits)),
            VcvtFromInteger | VcvtFromFixed => {
                let source =
                    self.get_float(it.rm, it.double && it.op == VcvtFromFixed).moved(|bits| bits << (64 - width));
                let integer = if signed { i128::from(source.bits as i64) } else { source.bits.into() } >> (64 - width);
                source.mixed(source, unit.float_of(format, integer, it.imm))
            }
            VcvtToInteger | VcvtToFixed => {
                let fraction_bits = if it.op == VcvtToFixed { it.imm } else { 0 };
                m.mixed(m, unit.integer_of(format, m.bits, fraction_bits, width, signed).unwrap_or(0) as u64)
            }
            VcvtFromHalf => {
                let source = self.get_float(it.rm, false).moved(|bits| bits >> half_place & 0xffff);
                source.mixed(source, unit.convert(Format::HALF, format, source.bits))
            }
            _ => {
                let half = m.mixed(m, unit.convert(format, Format::HALF, m.bits) << half_place);
                merge(self.get_float(it.rd, false).low(), half.low(), 0xffff << half_place).wide()
            }
        };
        self.set_float(it.rd, it.double_registers().0, result);
        // FPSCR has the five standard flags in the opposite order.
        self.fpscr.bits |= u32::from(unit.flags.reverse_bits() >> 3 | unit.flags & INPUT_FLUSHED);
    }
}
