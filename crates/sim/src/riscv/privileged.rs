//! RISC-V's control registers, privilege levels, traps and interrupts.
//!
//! A register that has no rule here reads back what was written, and zero before that. So a vendor's own registers
//! do no harm.

use std::collections::BTreeMap;

use barelink_isa::riscv::{Instruction, Op::*};

use super::RiscV;
use crate::engine::{Clock, Port};
use crate::{AccessKind, Decides, Fault, Stop, Value};

const FFLAGS: u16 = 0x001;
const FRM: u16 = 0x002;
pub(super) const FCSR: u16 = 0x003;
const SSTATUS: u16 = 0x100;
const SIE: u16 = 0x104;
const SIP: u16 = 0x144;
const SATP: u16 = 0x180;
pub(super) const MSTATUS: u16 = 0x300;
const MISA: u16 = 0x301;
const MEDELEG: u16 = 0x302;
const MIDELEG: u16 = 0x303;
const MIE: u16 = 0x304;
pub(super) const MTVEC: u16 = 0x305;
const MIP: u16 = 0x344;
const MCYCLE: u16 = 0xb00;
const MINSTRET: u16 = 0xb02;
const CYCLE: u16 = 0xc00;
const TIME: u16 = 0xc01;
const INSTRET: u16 = 0xc02;
/// Added to a counter's number, gives its upper half on RV32.
const UPPER_HALF: u16 = 0x80;

// A level's trap registers are at these offsets from 0x100 times its number.
const TVEC: u16 = 0x05;
const EPC: u16 = 0x41;
const CAUSE: u16 = 0x42;
const TVAL: u16 = 0x43;

const USER: u16 = 0;
const SUPERVISOR: u16 = 1;
const MACHINE: u16 = 3;

const FLOAT_STATE: u64 = 3 << 13;
const SUPERVISOR_VIEW: u64 = 0x8000_0003_800d_e762;
/// From the most urgent to the least; the platform's own come before all of these.
const INTERRUPT_ORDER: [u32; 6] = [11, 3, 7, 9, 1, 5];

/// The `slli` before and the `srai` after an `ebreak` that asks for semihosting.
const SEMIHOSTING_MARKS: [u32; 2] = [0x01f0_1013, 0x4070_5013];

#[derive(Clone)]
pub(super) struct Csrs {
    level: u16,
    status: u64,
    pub fcsr: u8,
    interrupt_lines: u64,
    /// What software added to the counts of cycles and of instructions.
    counter_offsets: [u64; 2],
    plain: BTreeMap<u16, Value>,
}

impl Csrs {
    pub fn new() -> Self {
        // On the many cores with machine mode alone, the previous level is fixed at it.
        let status = u64::from(MACHINE) << 11;
        Self { level: MACHINE, status, fcsr: 0, interrupt_lines: 0, counter_offsets: [0; 2], plain: BTreeMap::new() }
    }

    pub fn float_is_on(&self) -> bool {
        self.status & FLOAT_STATE != 0
    }

    pub fn touch_float_state(&mut self) {
        self.status |= FLOAT_STATE;
    }

    fn value(&self, number: u16) -> Value {
        self.plain.get(&number).copied().unwrap_or(Value::known(0))
    }

    fn bits(&self, number: u16) -> u64 {
        self.value(number).bits
    }

    fn pending(&self) -> u64 {
        (self.bits(MIP) | self.interrupt_lines) & self.bits(MIE)
    }
}

/// In `mstatus`, for a level: its interrupt enable, the saved enable, and the saved level's place and mask.
fn status_fields(level: u16) -> (u64, u64, u32, u64) {
    (1 << level, 16 << level, if level == MACHINE { 11 } else { 8 }, level.into())
}

fn merge(old: u64, new: u64, mask: u64) -> u64 {
    old & !mask | new & mask
}

impl RiscV {
    /// Which counter a register shows, its count without software's offset, and the shift to the part shown.
    fn counter(&self, number: u16, clock: Clock) -> Option<(usize, u64, u32)> {
        let shift = if number & UPPER_HALF == 0 { 0 } else { 32 };
        match number & !UPPER_HALF {
            MCYCLE | CYCLE | TIME => Some((0, clock.cycles(), shift)),
            MINSTRET | INSTRET => Some((1, clock.instructions, shift)),
            _ => None,
        }
    }

    pub(super) fn read_csr(&self, number: u16, clock: Clock) -> Value {
        let csrs = &self.csrs;
        if let Some((index, count, shift)) = self.counter(number, clock) {
            return Value::known(count.wrapping_add(csrs.counter_offsets[index]) >> shift);
        }
        let dirty = u64::from(csrs.status & FLOAT_STATE == FLOAT_STATE) << (self.xlen - 1);
        Value::known(match number {
            FFLAGS => (csrs.fcsr & 31).into(),
            FRM => (csrs.fcsr >> 5).into(),
            FCSR => csrs.fcsr.into(),
            MSTATUS => csrs.status | dirty,
            SSTATUS => csrs.status & SUPERVISOR_VIEW | dirty,
            MIP => csrs.bits(MIP) | csrs.interrupt_lines,
            SIP => (csrs.bits(MIP) | csrs.interrupt_lines) & csrs.bits(MIDELEG),
            SIE => csrs.bits(MIE) & csrs.bits(MIDELEG),
            MISA => {
                self.isa.extensions().iter().fold(u64::from(self.xlen / 32) << (self.xlen - 2), |bits, extension| {
                    if let [letter @ b'a'..=b'z'] = extension.name.as_bytes() {
                        bits | 1 << (letter - b'a')
                    } else {
                        bits
                    }
                })
            }
            _ => return csrs.value(number),
        })
    }

    pub(super) fn write_csr(&mut self, number: u16, value: Value, clock: Clock) {
        let value = value.moved(|bits| self.unsigned(bits));
        if let Some((index, count, shift)) = self.counter(number, clock) {
            let old = count.wrapping_add(self.csrs.counter_offsets[index]);
            let new = merge(old, value.bits << shift, self.unsigned(u64::MAX) << shift);
            self.csrs.counter_offsets[index] = new.wrapping_sub(count);
            return;
        }
        let writable_status = self.unsigned(u64::MAX) >> 1 & if self.has_float { !0 } else { !FLOAT_STATE };
        let csrs = &mut self.csrs;
        match number {
            FFLAGS => csrs.fcsr = csrs.fcsr & !31 | value.bits as u8 & 31,
            FRM => csrs.fcsr = csrs.fcsr & 31 | (value.bits as u8) << 5,
            FCSR => csrs.fcsr = value.bits as u8,
            MSTATUS => csrs.status = value.bits & writable_status,
            SSTATUS => csrs.status = merge(csrs.status, value.bits, writable_status & SUPERVISOR_VIEW),
            // The machine level's own bits follow their lines.
            MIP => _ = csrs.plain.insert(MIP, Value::known(value.bits & 0x222)),
            SIE | SIP => {
                let shared = number + (MIE - SIE);
                csrs.plain.insert(shared, Value::known(merge(csrs.bits(shared), value.bits, csrs.bits(MIDELEG))));
            }
            _ => _ = csrs.plain.insert(number, value),
        }
    }

    pub(super) fn access_csr(&mut self, it: &Instruction, port: &mut Port) -> Result<Value, Stop> {
        let number = it.imm as u16;
        let is_float = matches!(number, FFLAGS..=FCSR);
        let is_vendors = number >> 6 & 3 == 3 || number >> 8 == 8;
        if number >> 8 & 3 > self.csrs.level && !is_vendors {
            return Err(Fault::Privilege.into());
        } else if is_float && !self.csrs.float_is_on() {
            return Err(if self.has_float { Fault::FpuOff } else { Fault::Lacks("f") }.into());
        }
        let old = self.read_csr(number, port.clock);
        let operand =
            if matches!(it.op, Csrrw | Csrrs | Csrrc) { self.get(it.rs1) } else { Value::known(it.rs1.into()) };
        let new = match it.op {
            Csrrw | Csrrwi => operand,
            _ if it.rs1 == 0 => return Ok(old),
            Csrrs | Csrrsi => old | operand,
            _ => old & !operand,
        };
        let turns_paging_on = number == SATP && self.unsigned(new.bits) >> if self.xlen == 32 { 31 } else { 60 } != 0;
        if turns_paging_on {
            return Err(Stop::Unknown { encoding: it.encoding });
        }
        self.write_csr(number, new, port.clock);
        if is_float {
            self.csrs.touch_float_state();
        }
        port.poll_soon();
        Ok(old)
    }

    pub(super) fn system(&mut self, it: &Instruction, port: &mut Port, next: u64) -> Result<(), Stop> {
        match it.op {
            Ecall => self.trap(8 + u32::from(self.csrs.level), false, 0),
            Ebreak if it.size == 4 && self.is_semihosting(port) => return Err(Stop::Semihosting),
            Ebreak => return Err(Fault::Breakpoint.into()),
            Mret => self.return_from_trap(MACHINE, port)?,
            Sret => self.return_from_trap(SUPERVISOR, port)?,
            Wfi | SfenceVma => self.pc = next,
            _ => return Err(Stop::Unknown { encoding: it.encoding }),
        }
        if it.op == Wfi && self.csrs.pending() == 0 { Err(Stop::Sleep) } else { Ok(()) }
    }

    fn is_semihosting(&self, port: &mut Port) -> bool {
        let mut word =
            |at: u64| Some(u32::from(port.fetch(at).ok()?) | u32::from(port.fetch(at.wrapping_add(2)).ok()?) << 16);
        word(self.pc.wrapping_sub(4)) == Some(SEMIHOSTING_MARKS[0])
            && word(self.pc.wrapping_add(4)) == Some(SEMIHOSTING_MARKS[1])
    }

    fn return_from_trap(&mut self, level: u16, port: &mut Port) -> Result<(), Stop> {
        if self.csrs.level < level {
            return Err(Fault::Privilege.into());
        }
        self.jump(port.decide(Decides::JumpTarget, self.csrs.value(level << 8 | EPC))?);
        let (enable, saved_enable, place, mask) = status_fields(level);
        let status = self.csrs.status;
        self.csrs.level = (status >> place & mask) as u16;
        // A core with lower levels would now save the lowest. Firmware that uses none must stay where it is.
        let next_saved = if self.csrs.level == MACHINE { MACHINE } else { USER };
        self.csrs.status =
            merge(merge(status, status >> 4, enable), u64::from(next_saved) << place, mask << place) | saved_enable;
        port.poll_soon();
        Ok(())
    }

    /// The level that handles a trap.
    fn handler_level(&self, cause: u32, interrupt: bool) -> u16 {
        let delegated = self.csrs.bits(if interrupt { MIDELEG } else { MEDELEG }) >> cause & 1 != 0;
        if delegated && (interrupt || self.csrs.level < MACHINE) { SUPERVISOR } else { MACHINE }
    }

    fn trap(&mut self, cause: u32, interrupt: bool, detail: u64) {
        let level = self.handler_level(cause, interrupt);
        let (enable, saved_enable, place, mask) = status_fields(level);
        let csrs = &mut self.csrs;
        let code = u64::from(cause) | u64::from(interrupt) << (self.xlen - 1);
        for (register, bits) in [(EPC, self.pc), (CAUSE, code), (TVAL, detail)] {
            csrs.plain.insert(level << 8 | register, Value::known(bits));
        }
        let status = merge(csrs.status, csrs.status << 4, saved_enable) & !enable;
        csrs.status = merge(status, u64::from(csrs.level) << place, mask << place);
        csrs.level = level;
        let vector = csrs.bits(level << 8 | TVEC);
        self.reservation = None;
        self.jump((vector & !3).wrapping_add(if interrupt && vector & 3 == 1 { 4 * u64::from(cause) } else { 0 }));
    }

    pub(super) fn take_interrupt(&mut self) {
        let pending = self.csrs.pending();
        if pending == 0 {
            return;
        }
        let ready = (16..64).rev().chain(INTERRUPT_ORDER).filter(|cause| pending >> cause & 1 != 0).find(|&cause| {
            let level = self.handler_level(cause, true);
            level > self.csrs.level || level == self.csrs.level && self.csrs.status & status_fields(level).0 != 0
        });
        if let Some(cause) = ready {
            self.trap(cause, true, 0);
        }
    }

    pub fn set_interrupt(&mut self, line: u32, level: bool) {
        let bit = 1u64.unbounded_shl(line);
        self.csrs.interrupt_lines = merge(self.csrs.interrupt_lines, if level { bit } else { 0 }, bit);
    }

    pub fn take_fault(&mut self, _port: &mut Port, fault: Fault) -> Result<(), Stop> {
        let misaligned = |kind| match kind {
            AccessKind::Fetch => 0,
            AccessKind::Load => 4,
            AccessKind::Store => 6,
        };
        let (cause, detail) = match fault {
            Fault::Unaligned { address, kind } => (misaligned(kind), address),
            Fault::Bus { address, kind } => (misaligned(kind) + 1, address),
            Fault::Breakpoint => (3, self.pc),
            _ => (2, 0),
        };
        let faulting = self.pc;
        self.trap(cause, false, detail);
        if self.pc == faulting { Err(fault.into()) } else { Ok(()) }
    }
}
