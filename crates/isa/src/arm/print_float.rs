//! The floating-point part of the ARM printer.

use super::Op::*;
use super::print::{Printer, condition_name};
use super::variant::{HALF, ROUND_TO_ZERO, UNSIGNED};
use super::{Instruction, NONE, Operand, PC};
use crate::bits::word;

fn letter(double: bool) -> char {
    if double { 'd' } else { 's' }
}

impl Printer<'_, '_> {
    pub fn float(&mut self) {
        if self.it.op < Vmov { self.float_transfer() } else { self.float_arithmetic() }
    }

    fn float_registers(&mut self, double: bool, registers: &[u8]) {
        for register in registers.iter().filter(|&&register| register != NONE) {
            put!(self.next(), "{}{register}", letter(double));
        }
    }

    fn float_transfer(&mut self) {
        let it = self.it;
        let to_core = matches!(it.op, Vmrs | VmovToCore | VmovPairToCore);
        let is_lane = it.double && matches!(it.op, VmovToCore | VmovFromCore);
        if matches!(it.op, Vldm | Vstm) {
            return self.float_multiple();
        }
        self.mnemonic(&[it.op.name()], if is_lane { ".32" } else { "" });
        if matches!(it.op, Vldr | Vstr) {
            self.float_registers(it.double, &[it.rd]);
            self.memory_operand();
            let Some(literal) = it.literal(self.address) else { return self.comment(it.offset()) };
            self.out.push_str("\t@ ");
            return self.symbol(literal);
        }
        if it.op == Vmrs && it.rd == PC {
            self.next().push_str("APSR_nzcv");
        } else if to_core {
            self.registers(&[it.rd, it.ra]);
        }
        match it.op {
            Vmrs | Vmsr => match word("fpsid fpscr    mvfr2 mvfr1 mvfr0 fpexc fpinst fpinst2", it.imm) {
                "" => put!(self.next(), "<impl def {:#x}>", it.imm),
                name => self.next().push_str(name),
            },
            _ if is_lane => put!(self.next(), "d{}[{}]", it.rm / 2, it.rm % 2),
            _ => self.float_registers(it.double, &[it.rm, if it.ra == NONE || it.double { NONE } else { it.rm + 1 }]),
        }
        if !to_core {
            self.registers(&[it.rd, it.ra]);
        }
    }

    fn float_multiple(&mut self) {
        let it = self.it;
        if it.double && it.bit(0) {
            self.mnemonic(&["f", &it.op.name()[1..], self.block_mode(), "x"], "");
            self.block_base();
        } else if it.rn == super::SP && it.writeback && it.subtract == (it.op == Vstm) {
            self.mnemonic(&[if it.op == Vstm { "vpush" } else { "vpop" }], "");
        } else {
            self.mnemonic(&[it.op.name(), self.block_mode()], "");
            self.block_base();
        }
        put!(self.next(), "{{{}{}", letter(it.double), it.rd);
        if it.imm > 1 {
            put!(self.out, "-{}{}", letter(it.double), u32::from(it.rd) + it.imm - 1);
        }
        self.out.push('}');
    }

    fn float_arithmetic(&mut self) {
        let it = self.it;
        let precision = |double| if double { ".f64" } else { ".f32" };
        let own = precision(it.double);
        let integer = word(".s32 .s16   .u32 .u16", it.variant & (UNSIGNED | HALF));
        let half = if it.variant == HALF { "t" } else { "b" };
        let rounding = word("a n p m z r x", it.imm.min(7));
        let doubles = it.double_registers();
        let (kind, types) = match it.op {
            VcvtPrecision => ("", [precision(!it.double), own]),
            VcvtToInteger if it.imm == ROUND_TO_ZERO => ("", [integer, own]),
            VcvtToInteger => (rounding, [integer, own]),
            VcvtFromInteger | VcvtFromFixed => ("", [own, integer]),
            VcvtToFixed => ("", [integer, own]),
            VcvtFromHalf => (half, [own, ".f16"]),
            VcvtToHalf => (half, [".f16", own]),
            Vrint => (rounding, [own, ""]),
            Vsel => (condition_name(it.imm as u8), [own, ""]),
            _ => ("", [own, ""]),
        };
        self.mnemonic(&[it.op.name(), kind], types[0]);
        self.out.push_str(types[1]);
        self.float_registers(doubles.0, &[it.rd]);
        self.float_registers(doubles.1, &[it.rn, it.rm]);
        match it.op {
            VcvtFromFixed | VcvtToFixed => put!(self.next(), "#{}", it.imm),
            Vcmp | Vcmpe if it.rm == NONE => self.next().push_str("#0.0"),
            Vmov if it.operand == Operand::Immediate => {
                let bits = Instruction { double: false, ..*it }.float_constant() as u32;
                let value = f32::from_bits(bits);
                let places =
                    [1, 3].into_iter().find(|&places| (value * 10f32.powi(places)).fract() == 0.0).unwrap_or(7);
                let sign = if value < 0.0 { "" } else { " " };
                put!(self.next(), "#{}\t@ {bits:#010x} {sign}{value:.1$}", it.imm, places as usize);
            }
            _ => {}
        }
    }
}
