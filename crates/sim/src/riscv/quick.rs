//! A short cut for the commonest RISC-V instructions, taken when the registers that they read are wholly defined.
//!
//! It works on plain numbers, and is small enough to stay in registers. Everything else goes to `execute`.

use barelink_isa::riscv::{Instruction, Op::*};

use super::{RiscV, sign_extended};
use crate::engine::Port;
use crate::{Stop, Value};

impl RiscV {
    /// Returns false, having done nothing, if the instruction must take the general way.
    #[inline(always)]
    pub(super) fn step_quickly(&mut self, it: &Instruction, port: &mut Port) -> Result<bool, Stop> {
        let (a, b) = (&self.x[usize::from(it.rs1 & 31)], &self.x[usize::from(it.rs2 & 31)]);
        if a.undefined | b.undefined != 0 {
            return Ok(false);
        }
        let (a, b, imm) = (a.bits, b.bits, i64::from(it.imm) as u64);
        let (sum, mut step) = (a.wrapping_add(imm), u64::from(it.size));
        let word = |bits: u64| bits as i32 as u64;
        let mut branch = |is_taken: bool| step = if is_taken { imm } else { step };
        match it.op {
            Addi => self.put(it.rd, sum),
            Add => self.put(it.rd, a.wrapping_add(b)),
            Sub => self.put(it.rd, a.wrapping_sub(b)),
            Addiw => self.put(it.rd, word(sum)),
            Addw => self.put(it.rd, word(a.wrapping_add(b))),
            Subw => self.put(it.rd, word(a.wrapping_sub(b))),
            Lui => self.put(it.rd, imm),
            Andi => self.put(it.rd, a & imm),
            And => self.put(it.rd, a & b),
            Or => self.put(it.rd, a | b),
            Xor => self.put(it.rd, a ^ b),
            Slli => self.put(it.rd, a << (imm & 63)),
            Srli => self.put(it.rd, self.unsigned(a) >> (imm & 63)),
            Sltu => self.put(it.rd, (a < b).into()),
            Slt => self.put(it.rd, ((a as i64) < b as i64).into()),

            Lbu => self.set(it.rd, port.load(self.unsigned(sum), 1)?),
            Lw => self.set(it.rd, sign_extended(port.load(self.unsigned(sum), 4)?, 32)),
            Ld => self.set(it.rd, port.load(sum, 8)?),
            Sb => port.store(self.unsigned(sum), 1, Value::known(b))?,
            Sw => port.store(self.unsigned(sum), 4, Value::known(b))?,
            Sd => port.store(sum, 8, Value::known(b))?,

            // A branch to itself ends the run.
            Beq | Bne | Blt | Bge | Bltu | Bgeu | Jal if imm == 0 => return Ok(false),
            Beq => branch(a == b),
            Bne => branch(a != b),
            Blt => branch((a as i64) < b as i64),
            Bge => branch(a as i64 >= b as i64),
            Bltu => branch(a < b),
            Bgeu => branch(a >= b),
            Jal if it.rd == 0 => branch(true),
            _ => return Ok(false),
        }
        self.pc = self.unsigned(self.pc.wrapping_add(step));
        Ok(true)
    }

    #[inline(always)]
    fn put(&mut self, number: u8, bits: u64) {
        self.set(number, Value::known(bits));
    }
}
