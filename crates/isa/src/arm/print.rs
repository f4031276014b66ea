//! ARM and Thumb instructions as text, in the spelling of GNU objdump 2.40.

use super::Op::*;
use super::variant::{SPSR, TOP_M, TOP_N, TWO_OPERANDS, USER};
use super::{ALWAYS, Instruction, ItState, NONE, Operand, PC, SP, Shift};
use crate::bits::{Text, word};
use crate::disassembler::Namer;

static REGISTERS: [Text<2>; 16] =
    texts!("r0" "r1" "r2" "r3" "r4" "r5" "r6" "r7" "r8" "r9" "sl" "fp" "ip" "sp" "lr" "pc");
static CONDITIONS: [Text<5>; 16] =
    texts!("eq" "ne" "cs" "cc" "mi" "pl" "vs" "vc" "hi" "ls" "ge" "lt" "gt" "le" "al" "<und>");
static SHIFTS: [Text<3>; 5] = texts!("lsl" "lsr" "asr" "ror" "rrx");

pub fn register_name(number: u8) -> &'static str {
    REGISTERS[usize::from(number & 15)].as_str()
}

pub(super) fn condition_name(condition: u8) -> &'static str {
    CONDITIONS[usize::from(condition & 15)].as_str()
}

fn shift_name(shift: Shift) -> &'static str {
    SHIFTS[shift as usize].as_str()
}

pub(crate) fn print(it: &Instruction, address: u32, it_state: ItState, out: &mut String, name: Namer) {
    let conditional = it.condition != ALWAYS || it_state.is_active();
    let condition = if conditional { condition_name(it.condition) } else { "" };
    let mut printer = Printer { it, address, condition, out, name, separator: "" };
    match it.op {
        Unknown => {
            put!(printer.out, "\t\t@ <UNDEFINED> instruction: {:#01$x}", it.encoding, usize::from(2 + 2 * it.size))
        }
        op if op <= Movt => printer.arithmetic(),
        op if op <= Pkhtb => printer.computation(),
        Ldm | Stm => printer.multiple(),
        op if op <= Pli => printer.load_or_store(),
        op if op <= Swp => printer.exclusive(),
        op if op.is_float() => printer.float(),
        _ => printer.control(),
    }
}

pub(super) struct Printer<'a, 'n> {
    pub it: &'a Instruction,
    pub address: u32,
    condition: &'static str,
    pub out: &'a mut String,
    name: Namer<'n>,
    /// What goes before the next operand.
    separator: &'static str,
}

impl Printer<'_, '_> {
    /// Writes the parts of the name, the condition and the suffix.
    pub fn mnemonic(&mut self, parts: &[&str], suffix: &str) {
        self.out.extend(parts.iter().copied().chain([self.condition, suffix]));
        self.separator = "\t";
    }

    /// Starts an operand.
    pub fn next(&mut self) -> &mut String {
        self.out.push_str(std::mem::replace(&mut self.separator, ", "));
        self.out
    }

    pub fn registers(&mut self, registers: &[u8]) {
        for &register in registers.iter().filter(|&&register| register != NONE) {
            self.next().push_str(register_name(register));
        }
    }

    pub fn symbol(&mut self, address: u32) {
        (self.name)(address.into(), self.out);
    }

    /// Repeats a number in hexadecimal, unless it is small.
    pub fn comment(&mut self, number: i32) {
        if !(-16..=32).contains(&number) {
            put!(self.out, "\t@ {number:#x}");
        }
    }

    fn wide(&self, has_narrow_form: bool) -> &'static str {
        if self.it.thumb && self.it.size == 4 && has_narrow_form { ".w" } else { "" }
    }

    fn flags(&self) -> &'static str {
        if self.it.sets_flags && !self.it.op.is_comparison() { "s" } else { "" }
    }

    fn shift(&mut self) {
        match self.it.operand {
            Operand::Shifted(Shift::Rrx, _) => self.out.push_str(", rrx"),
            Operand::Shifted(shift, amount) => put!(self.out, ", {} #{amount}", shift_name(shift)),
            Operand::ShiftedByRegister(shift) => {
                put!(self.out, ", {} {}", shift_name(shift), register_name(self.it.ra))
            }
            _ => {}
        }
    }

    fn arithmetic(&mut self) {
        let it = self.it;
        let narrow = it.size == 2;
        let unless_short = |register| if it.variant == TWO_OPERANDS { NONE } else { register };
        match (it.op, it.operand) {
            (Mov, _) if it.encoding == if it.thumb { 0x46c0 } else { 0xe1a0_0000 } => {
                self.mnemonic(&["nop"], "");
                put!(self.out, "\t\t\t@ (mov {0}, {0})", register_name(it.rd));
            }
            (Mov, Operand::ShiftedByRegister(shift)) => {
                self.mnemonic(&[shift_name(shift), self.flags()], self.wide(true));
                self.registers(&[it.rd, unless_short(it.rm), it.ra]);
            }
            (Mov, Operand::Shifted(shift, amount)) if narrow || !it.thumb => {
                self.mnemonic(&[shift_name(shift), self.flags()], "");
                self.registers(&[it.rd, it.rm]);
                if shift != Shift::Rrx {
                    put!(self.next(), "#{amount}");
                }
            }
            (Rsb, _) if narrow => {
                self.mnemonic(&["neg", self.flags()], "");
                self.registers(&[it.rd, it.rn]);
            }
            (Addw, _) if narrow => {
                self.mnemonic(&["add"], "");
                put!(self.next(), "{0}, pc, #{1}\t@ (adr {0}, ", register_name(it.rd), it.imm);
                self.symbol((it.pc_value(self.address) & !3).wrapping_add(it.imm));
                self.out.push(')');
            }
            (op, operand) => {
                let has_narrow_form = op <= Mvn && !matches!(op, Rsb | Teq) && it.rd != PC;
                self.mnemonic(&[op.name(), self.flags()], self.wide(has_narrow_form));
                self.registers(&[it.rd, unless_short(it.rn), it.rm]);
                self.shift();
                if matches!(operand, Operand::Immediate | Operand::Rotated) {
                    self.immediate();
                }
            }
        }
    }

    fn immediate(&mut self) {
        let it = self.it;
        // A rotation that an assembler would not choose is shown as it is encoded.
        let rotation = 2 * it.bits(11, 8);
        if it.thumb {
            put!(self.next(), "#{}", it.imm);
            if it.imm > 32 {
                put!(self.out, "\t@ {:#x}", it.imm);
            }
            return;
        } else if it.operand == Operand::Rotated && (0..rotation).step_by(2).any(|less| it.imm.rotate_left(less) < 256)
        {
            put!(self.next(), "#{}, {rotation}", it.bits(7, 0));
        } else {
            put!(self.next(), "#{}", it.imm as i32);
        }
        self.comment(it.imm as i32);
    }

    /// Multiplication, bit manipulation and the DSP extension.
    fn computation(&mut self) {
        let it = self.it;
        let name = it.op.name();
        let pick = |flag, set, clear| if it.variant & flag != 0 { set } else { clear };
        let parts = match it.op {
            SmulHalves | SmlaHalves | SmlalHalves => [name, pick(TOP_N, "t", "b"), pick(TOP_M, "t", "b")],
            Smulw | Smlaw => [name, pick(TOP_M, "t", "b"), ""],
            Smuad | Smusd | Smlad | Smlsd | Smlald | Smlsld => [name, pick(TOP_M, "x", ""), ""],
            Smmul | Smmla | Smmls => [name, pick(TOP_M, "r", ""), ""],
            Add16 | Asx | Sax | Sub16 | Add8 | Sub8 => [word("s q sh - u uq uh", it.variant), name, ""],
            Sxtb | Sxth | Uxtb | Uxth | Sxtb16 | Uxtb16 if it.rn != NONE => [&name[..3], "a", &name[3..]],
            _ => [name, self.flags(), ""],
        };
        let has_narrow_form =
            matches!(it.op, Mul | Rev | Rev16 | Revsh) || (Sxtb..=Uxth).contains(&it.op) && it.rn == NONE;
        self.mnemonic(&parts, self.wide(has_narrow_form));
        match it.op {
            Mul if it.size == 2 => self.registers(&[it.rd, it.rm]),
            _ if it.is_long_multiply() => self.registers(&[it.ra, it.rd, it.rn, it.rm]),
            Ssat | Usat | Ssat16 | Usat16 => {
                put!(self.next(), "{}, #{}, {}", register_name(it.rd), it.imm, register_name(it.rm))
            }
            _ => self.registers(&[it.rd, it.rn, it.rm, it.ra]),
        }
        self.shift();
        if matches!(it.op, Bfc | Bfi | Sbfx | Ubfx) {
            put!(self.next(), "#{}, #{}", it.imm, it.variant);
        }
    }

    fn load_or_store(&mut self) {
        let it = self.it;
        let moves_stack = !it.thumb && it.rn == SP && it.writeback && it.variant != USER && it.imm == 4;
        if moves_stack && matches!((it.op, it.pre_index, it.subtract), (Str, true, true) | (Ldr, false, false)) {
            self.mnemonic(&[if it.op == Str { "push" } else { "pop" }], "");
            let (register, condition) = (register_name(it.rd), self.condition);
            let address = if it.op == Str { "[sp, #-4]!" } else { "[sp], #4" };
            return put!(self.next(), "{{{register}}}\t\t@ ({}{condition} {register}, {address})", it.op.name());
        }
        let dual = matches!(it.op, Ldrd | Strd);
        let unprivileged = if it.variant == USER { "t" } else { "" };
        self.mnemonic(&[it.op.name(), unprivileged], self.wide(!dual && it.variant != USER && it.rd != NONE));
        self.registers(&[it.rd, if it.thumb { it.ra } else { NONE }]);
        self.memory_operand();

        if let Some(literal) = it.literal(self.address) {
            let bracketed = it.size == 2;
            self.out.push_str(if bracketed { "\t@ (" } else { "\t@ " });
            self.symbol(literal);
            self.out.push_str(if bracketed { ")" } else { "" });
        } else if it.thumb && dual {
            self.comment(it.imm as i32);
        } else if it.rm == NONE && (!it.thumb || it.size == 2 || it.bit(23)) {
            self.comment(it.offset());
        }
    }

    pub fn memory_operand(&mut self) {
        let it = self.it;
        put!(self.next(), "[{}{}", register_name(it.rn), if it.pre_index { "" } else { "]" });
        let sign = if it.subtract { "-" } else { "" };
        if it.rm != NONE {
            put!(self.out, ", {sign}{}", register_name(it.rm));
            self.shift();
        } else if it.imm != 0 || it.subtract || it.writeback || it.size == 2 {
            put!(self.out, ", #{sign}{}", it.imm);
        }
        if it.pre_index {
            self.out.push_str(if it.writeback { "]!" } else { "]" });
        }
    }

    pub fn block_mode(&self) -> &'static str {
        word("ia ib da db", u8::from(self.it.subtract) << 1 | u8::from(self.it.pre_index))
    }

    pub fn block_base(&mut self) {
        let it = self.it;
        put!(self.next(), "{}{}", register_name(it.rn), if it.writeback { "!" } else { "" });
    }

    fn multiple(&mut self) {
        let it = self.it;
        let mode = self.block_mode();
        let on_stack =
            it.rn == SP && it.writeback && it.variant != USER && mode == if it.op == Stm { "db" } else { "ia" };
        if on_stack && (it.size == 2 || !it.thumb && it.imm.count_ones() != 1) {
            self.mnemonic(&[if it.op == Stm { "push" } else { "pop" }], "");
        } else {
            let implied = !it.thumb && mode == "ia" && (it.op == Ldm || !it.writeback && it.variant != USER);
            let mode = if on_stack && !it.thumb {
                "fd"
            } else if implied {
                ""
            } else {
                mode
            };
            self.mnemonic(&[it.op.name(), mode], self.wide(mode == "ia"));
            self.block_base();
        }
        self.next().push('{');
        self.separator = "";
        (0..16).filter(|register| it.imm >> register & 1 != 0).for_each(|register| self.registers(&[register]));
        self.out.push_str(if it.variant == USER { "}^" } else { "}" });
    }

    fn exclusive(&mut self) {
        let it = self.it;
        self.mnemonic(&[it.op.name(), word(" b h      d", it.variant)], "");
        let second = if it.thumb || it.op == Ldaex || it.op == Stlex { it.ra } else { NONE };
        self.registers(&if it.op == Swp { [it.rd, it.rm, NONE] } else { [it.rm, it.rd, second] });
        put!(self.next(), "[{}", register_name(it.rn));
        if it.imm != 0 {
            put!(self.out, ", #{}", it.imm);
        }
        self.out.push(']');
        self.comment(it.imm as i32);
    }

    fn control(&mut self) {
        let it = self.it;
        let name = it.op.name();
        match it.op {
            B if it.size == 2 => self.mnemonic(&[name], ".n"),
            B | Nop | Yield | Wfe | Wfi | Sev | Udf => self.mnemonic(&[name], self.wide(true)),
            Tt => self.mnemonic(&[name, word(" t a at", it.variant)], ""),
            Cps => self
                .mnemonic(&[name, word("  ie id", it.variant >> 1)], self.wide(it.variant >= 4 && it.variant & 1 == 0)),
            Srs | Rfe => self.mnemonic(&[name, self.block_mode()], ""),
            It => {
                let steps = (it.imm.trailing_zeros() + 1..4).rev();
                self.out.push_str(name);
                self.out.extend(steps.map(|step| if it.bit(step) == it.bit(4) { 't' } else { 'e' }));
                return put!(self.out, "\t{}", condition_name(it.nibble(4)));
            }
            _ => self.mnemonic(&[name], ""),
        }
        if let Some(target) = it.target(self.address) {
            self.registers(&[it.rn]);
            self.next();
            return self.symbol(target);
        }
        match it.op {
            Tbb | Tbh => self.memory_operand(),
            Nop if it.imm != 0 || !it.thumb => put!(self.next(), "{{{}}}", it.imm),
            Svc if !it.thumb => put!(self.next(), "{:#010x}", it.imm),
            Bkpt => put!(self.next(), "{:#06x}", it.imm),
            Svc | Udf | Smc => {
                put!(self.next(), "{}{}", if it.op == Udf { "#" } else { "" }, it.imm);
                self.comment(it.imm as i32);
            }
            Dsb | Dmb | Isb => match word(" oshld oshst osh  nshld unst un  ishld ishst ish  ld st sy", it.imm) {
                option if option.is_empty() || it.op == Isb && option != "sy" => put!(self.next(), "#{}", it.imm),
                option => self.next().push_str(option),
            },
            Cps => {
                if it.variant >= 4 {
                    self.next().extend("aif".char_indices().filter(|(at, _)| it.imm & 0x100 >> at != 0).map(|it| it.1));
                }
                if it.variant & 1 != 0 {
                    put!(
                        self.out,
                        "{}#{}",
                        if it.variant >= 4 && !it.thumb { "," } else { self.separator },
                        it.imm & 31
                    );
                }
            }
            Mrs => {
                self.registers(&[it.rd]);
                self.special_register();
            }
            Msr => {
                self.special_register();
                if it.rm == NONE { self.immediate() } else { self.registers(&[it.rm]) }
            }
            Rfe => self.block_base(),
            Srs => {
                self.block_base();
                put!(self.next(), "#{}", it.imm);
            }
            Mcr | Mrc => {
                let register = if it.op == Mrc && it.rd == PC { "APSR_nzcv" } else { register_name(it.rd) };
                let [unit, first, major, minor] = [it.bits(11, 8), it.bits(23, 21), it.bits(19, 16), it.bits(3, 0)];
                put!(self.next(), "{unit}, {first}, {register}, cr{major}, cr{minor}, {{{}}}", it.bits(7, 5));
            }
            Mcrr | Mrrc => {
                put!(self.next(), "{}, {}", it.bits(11, 8), it.bits(7, 4));
                self.registers(&[it.rd, it.ra]);
                put!(self.next(), "cr{}", it.bits(3, 0));
            }
            _ => self.registers(&[it.rd, it.rn, it.rm]),
        }
    }

    fn special_register(&mut self) {
        let it = self.it;
        if it.thumb && it.imm != 0 {
            let names = "APSR IAPSR EAPSR PSR  IPSR EPSR IEPSR MSP PSP MSPLIM PSPLIM     PRIMASK BASEPRI BASEPRI_MAX FAULTMASK CONTROL";
            let name = if it.imm == 0x98 { "SP" } else { word(names, it.imm & 0x7f) };
            return self
                .next()
                .extend([if name.is_empty() { "<unknown>" } else { name }, if it.imm >= 0x80 { "_NS" } else { "" }]);
        }
        self.next().push_str(if it.variant & SPSR != 0 { "SPSR" } else { "CPSR" });
        if it.op == Msr {
            self.out.push('_');
            self.out.extend("fsxc".char_indices().filter(|(at, _)| it.variant & 8 >> at != 0).map(|it| it.1));
        }
    }
}
