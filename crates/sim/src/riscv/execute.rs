//! RISC-V's integer, memory and atomic instructions.

use barelink_isa::riscv::{Instruction, Op, Op::*, RA, SP, T0};

use super::{RiscV, sign_extended};
use crate::engine::Port;
use crate::{AccessKind, Decides, Fault, Stop, Value};

#[inline]
fn is_less(a: Value, b: Value) -> Value {
    let biased = |value: Value| value ^ Value::known(1 << 63);
    biased(a).is_below(biased(b))
}

#[inline]
fn word(value: Value) -> Value {
    sign_extended(value, 32)
}

#[inline]
fn truncated(value: Value, width: u32) -> Value {
    value.moved(|bits| bits & u64::MAX >> (64 - width))
}

/// Shifts or rotates the low `width` bits of `value`.
#[inline]
fn shift(value: Value, amount: Value, width: u32, operation: impl Fn(u64, u32) -> u64) -> Value {
    let amount = amount.moved(|bits| bits & u64::from(width - 1));
    sign_extended(truncated(value, width).moved(|bits| operation(bits, amount.bits as u32)), width).depending_on(amount)
}

impl RiscV {
    #[inline(never)]
    pub(super) fn step(&mut self, it: &Instruction, port: &mut Port) -> Result<(), Stop> {
        let (a, b, imm) = (self.get(it.rs1), self.get(it.rs2), Value::known(i64::from(it.imm) as u64));
        let next = self.unsigned(self.pc.wrapping_add(it.size.into()));
        let xlen = self.xlen;
        let left = |amount, width| shift(a, amount, width, |bits, by| bits << by);
        let right = |amount, width| shift(a, amount, width, |bits, by| bits >> by);
        let signed_right = |amount, width| {
            shift(a, amount, width, |bits, by| ((bits << (64 - width)) as i64 >> (64 - width + by)) as u64)
        };
        let result = match it.op {
            Addi => a.plus(imm),
            Add => a.plus(b),
            // Startup code clears registers this way, whatever they hold.
            Sub | Subw | Xor if it.rs1 == it.rs2 => Value::known(0),
            Sub => a.minus(b),
            Lui => imm,
            Auipc => imm.plus(self.pc),
            Andi => a & imm,
            And => a.and(b),
            Ori => a | imm,
            Or => a | b,
            Xori => a ^ imm,
            Xor => a ^ b,
            Slti => is_less(a, imm),
            Slt => is_less(a, b),
            Sltiu => a.is_below(imm),
            Sltu => a.is_below(b),
            Slli => left(imm, xlen),
            Sll => left(b, xlen),
            Srli => right(imm, xlen),
            Srl => right(b, xlen),
            Srai => signed_right(imm, xlen),
            Sra => signed_right(b, xlen),
            Addiw => word(a.plus(imm)),
            Addw => word(a.plus(b)),
            Subw => word(a.minus(b)),
            Slliw => left(imm, 32),
            Sllw => left(b, 32),
            Srliw => right(imm, 32),
            Srlw => right(b, 32),
            Sraiw => signed_right(imm, 32),
            Sraw => signed_right(b, 32),
            Mul => a.times(b),
            Mulw => word(a.times(b)),

            Lb => sign_extended(self.load(it, port, 1)?, 8),
            Lh => sign_extended(self.load(it, port, 2)?, 16),
            Lw => word(self.load(it, port, 4)?),
            Lbu => self.load(it, port, 1)?,
            Lhu => self.load(it, port, 2)?,
            Lwu => self.load(it, port, 4)?,
            Ld => self.load(it, port, 8)?,
            Sb => self.store(it, port, 1, b)?,
            Sh => self.store(it, port, 2, b)?,
            Sw => self.store(it, port, 4, b)?,
            Sd => self.store(it, port, 8, b)?,

            Beq => return self.branch(it, port, (a ^ b).is_zero(), 1, next),
            Bne => return self.branch(it, port, (a ^ b).is_zero(), 0, next),
            Blt => return self.branch(it, port, is_less(a, b), 1, next),
            Bge => return self.branch(it, port, is_less(a, b), 0, next),
            Bltu => return self.branch(it, port, a.is_below(b), 1, next),
            Bgeu => return self.branch(it, port, a.is_below(b), 0, next),
            Jal => return self.jump_and_link(it, port, imm.plus(self.pc), next),
            Jalr => return self.jump_and_link(it, port, a.plus(imm), next),

            Fence | FenceI => Value::known(0),
            Ecall | Ebreak | Mret | Sret | Wfi | SfenceVma | Unimp | Unknown => return self.system(it, port, next),
            Csrrw | Csrrs | Csrrc | Csrrwi | Csrrsi | Csrrci => self.access_csr(it, port)?,
            op if is_between(op, Mulh, Remuw) => self.multiply_or_divide(op, a, b),
            op if is_between(op, Lr, Amomaxu) => self.atomic(it, port)?,
            op if is_between(op, Flw, FmvDX) => return self.float(it, port).map(|()| self.pc = next),
            op => self.manipulate_bits(op, a, if it.encoding & 0x20 == 0 { imm } else { b }),
        };
        self.set(it.rd, result);
        self.pc = next;
        Ok(())
    }

    #[inline(always)]
    fn address(&self, it: &Instruction, port: &mut Port, alignment: u8, kind: AccessKind) -> Result<u64, Stop> {
        let address =
            self.unsigned(port.decide(Decides::Address, self.get(it.rs1))?.wrapping_add_signed(it.imm.into()));
        if address & u64::from(alignment - 1) != 0 && is_between(it.op, Lr, Amomaxu) {
            return Err(Fault::Unaligned { address, kind }.into());
        }
        Ok(address)
    }

    #[inline(always)]
    pub(super) fn load(&self, it: &Instruction, port: &mut Port, size: u8) -> Result<Value, Stop> {
        let address = self.address(it, port, size, AccessKind::Load)?;
        port.load(address, size)
    }

    /// Returns the value, for the benefit of a caller that writes every result to `rd`: here, `zero`.
    #[inline(always)]
    pub(super) fn store(&self, it: &Instruction, port: &mut Port, size: u8, value: Value) -> Result<Value, Stop> {
        let address = self.address(it, port, size, AccessKind::Store)?;
        port.store(address, size, value).and(Ok(value))
    }

    #[inline(always)]
    fn branch(&mut self, it: &Instruction, port: &mut Port, test: Value, wanted: u64, next: u64) -> Result<(), Stop> {
        if port.decide(Decides::Branch, test)? != wanted {
            self.pc = next;
        } else if it.imm == 0 {
            return Err(Stop::Spin);
        } else {
            self.jump(self.pc.wrapping_add_signed(it.imm.into()));
        }
        Ok(())
    }

    #[inline(always)]
    fn jump_and_link(&mut self, it: &Instruction, port: &mut Port, target: Value, next: u64) -> Result<(), Stop> {
        let target = self.unsigned(port.decide(Decides::JumpTarget, target)?) & !1;
        if it.rd == RA || it.rd == T0 {
            port.call(target, next, truncated(self.get(SP), self.xlen));
        } else if target == self.pc && it.rd == 0 {
            return Err(Stop::Spin);
        }
        self.set(it.rd, Value::known(next));
        self.pc = target;
        Ok(())
    }

    fn multiply_or_divide(&self, op: Op, a: Value, b: Value) -> Value {
        let width = if is_between(op, Mulw, Remuw) { 32 } else { self.xlen };
        let (a, b) = (truncated(a, width), truncated(b, width));
        let signed = |value| sign_extended(value, width).bits as i64;
        let high = |a: i128, b: i128| (a.wrapping_mul(b) >> width) as u64;
        let bits = match op {
            Mulh => high(signed(a).into(), signed(b).into()),
            Mulhsu => high(signed(a).into(), b.bits.into()),
            Mulhu => high(a.bits.into(), b.bits.into()),
            Div | Divw | Divu | Divuw if b.bits == 0 => u64::MAX,
            _ if b.bits == 0 => a.bits,
            Div | Divw => signed(a).wrapping_div(signed(b)) as u64,
            Divu | Divuw => a.bits / b.bits,
            Rem | Remw => signed(a).wrapping_rem(signed(b)) as u64,
            _ => a.bits % b.bits,
        };
        sign_extended(a.mixed(b, bits), width)
    }

    fn atomic(&mut self, it: &Instruction, port: &mut Port) -> Result<Value, Stop> {
        let size = if it.is_double() { 8 } else { 4 };
        let address = self.address(it, port, size, if it.op == Lr { AccessKind::Load } else { AccessKind::Store })?;
        let operand = sign_extended(self.get(it.rs2), 8 * u32::from(size));
        if it.op == Sc {
            let holds = self.reservation == Some(address);
            if holds {
                port.store(address, size, operand)?;
            }
            self.reservation = None;
            return Ok(Value::known((!holds).into()));
        }
        let old = sign_extended(port.load(address, size)?, 8 * u32::from(size));
        let new = match it.op {
            Lr => {
                self.reservation = Some(address);
                return Ok(old);
            }
            Amoswap => operand,
            Amoadd => old.plus(operand),
            Amoxor => old ^ operand,
            Amoand => old & operand,
            Amoor => old | operand,
            op => extreme(op, old, operand),
        };
        port.store(address, size, new).and(Ok(old))
    }

    /// Zba, Zbb and Zbs. `b` is the second register or the immediate.
    fn manipulate_bits(&self, op: Op, a: Value, b: Value) -> Value {
        let xlen = self.xlen;
        let width = if matches!(op, Rolw | Rorw | Roriw | Clzw | Ctzw | Cpopw) { 32 } else { xlen };
        let scaled = |value: Value, by: u32| value.moved(|bits| bits << by).plus(b);
        let rotate = |bits: u64, by: u32| bits >> by | bits.unbounded_shl(width - by);
        let single_bit = shift(Value::known(1), b, xlen, |bits, by| bits << by);
        // Counts leading zeros in the top `width` bits: a one just below them ends the count.
        let count = |value: Value| (value | Value::known(u64::MAX.unbounded_shr(width))).leading_zeros();
        let any_in_byte =
            |bits: u64| u64::from_le_bytes(bits.to_le_bytes().map(|byte| if byte == 0 { 0 } else { 0xff }));
        match op {
            Sh1add => scaled(a, 1),
            Sh2add => scaled(a, 2),
            Sh3add => scaled(a, 3),
            AddUw => scaled(truncated(a, 32), 0),
            Sh1addUw => scaled(truncated(a, 32), 1),
            Sh2addUw => scaled(truncated(a, 32), 2),
            Sh3addUw => scaled(truncated(a, 32), 3),
            SlliUw => truncated(a, 32).moved(|bits| bits << b.bits),
            Andn => a & !b,
            Orn => a | !b,
            Xnor => !(a ^ b),
            Rol | Rolw => shift(a, Value::known(0).minus(b), width, rotate),
            Ror | Rori | Rorw | Roriw => shift(a, b, width, rotate),
            Clz | Clzw => count(a.moved(|bits| bits << (64 - width))),
            Ctz | Ctzw => count(a.moved(u64::reverse_bits)),
            Cpop | Cpopw => {
                Value::known(truncated(a, width).bits.count_ones().into()).depending_on(truncated(a, width))
            }
            SextB => sign_extended(a, 8),
            SextH => sign_extended(a, 16),
            ZextH32 | ZextH64 => truncated(a, 16),
            Rev8In32 | Rev8In64 => a.moved(|bits| bits.swap_bytes() >> (64 - xlen)),
            OrcB => Value { undefined: any_in_byte(a.undefined) & !any_in_byte(a.least()), ..a.moved(any_in_byte) },
            Bclr | Bclri => a & !single_bit,
            Bset | Bseti => a | single_bit,
            Binv | Binvi => a ^ single_bit,
            Bext | Bexti => shift(a, b, xlen, |bits, by| bits >> by & 1),
            _ => extreme(op, a, b),
        }
    }
}

fn extreme(op: Op, a: Value, b: Value) -> Value {
    let less = if matches!(op, Min | Max | Amomin | Amomax) { is_less(a, b) } else { a.is_below(b) };
    let wants_less = matches!(op, Min | Minu | Amomin | Amominu);
    if (less.bits == 1) == wants_less { a } else { b }.depending_on(less)
}

/// The decoder's table keeps each extension's operations together.
#[inline]
fn is_between(op: Op, first: Op, last: Op) -> bool {
    (first as u8..=last as u8).contains(&(op as u8))
}
