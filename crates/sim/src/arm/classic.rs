//! The exception model of the ARM7 and of the A and R profiles: processor modes and banked registers.
//!
//! Coprocessor registers read back what was written. The MMU and MPU are not modelled: addresses stay physical.

use std::collections::BTreeMap;

use barelink_isa::arm::variant::SPSR;
use barelink_isa::arm::{Instruction, ItState, LR, NONE, Op::*, PC, SP};

use super::{Arm, GREATER_OR_EQUAL, NZCV, SATURATED, merge, never_written};
use crate::engine::Port;
use crate::value::Word;
use crate::{AccessKind, Decides, Fault, Origin, Stop, Value};

pub(super) const USER_MODE: u32 = 0x10;
const FIQ_MODE: u32 = 0x11;
const IRQ_MODE: u32 = 0x12;
const SUPERVISOR_MODE: u32 = 0x13;
const ABORT_MODE: u32 = 0x17;
const UNDEFINED_MODE: u32 = 0x1b;
const SYSTEM_MODE: u32 = 0x1f;
const MODE: u32 = 0x1f;
const MASK_FIQ: u32 = 0x40;
const MASK_IRQ: u32 = 0x80;
/// The mode and the three mask bits.
const CONTROL: u32 = 0x1df;

/// The bits of `mcr` and `mrc` that name a register, and some of CP15's registers in that form.
const REGISTER_NAME: u32 = 0x00ef_0fef;
const SCTLR: u32 = 0x0001_0f00;
const CPACR: u32 = 0x0001_0f40;
const VBAR: u32 = 0x000c_0f00;
const PMCCNTR: u32 = 0x0009_0f0d;
const HIGH_VECTORS: u32 = 1 << 13;
const THUMB_EXCEPTIONS: u32 = 1 << 30;

#[derive(Clone)]
pub(super) struct Modes {
    /// The mode and mask bits of CPSR.
    pub control: u32,
    pub fpexc: u32,
    /// The banked registers that are not in `Arm::r` just now: see [`shelf`].
    shelved: [Word; 26],
    saved_status: [Word; 8],
    /// IRQ and FIQ.
    lines: [bool; 2],
    coprocessor: BTreeMap<u32, Word>,
}

/// Whether an `mcr` is to CP15's c7, which takes commands and holds nothing.
pub(super) fn maintains_cache(encoding: u32) -> bool {
    encoding & 0x00ef_0f00 == 0x0007_0f00
}

fn bank(mode: u32) -> usize {
    match mode & MODE {
        USER_MODE | SYSTEM_MODE => 0,
        FIQ_MODE => 1,
        IRQ_MODE => 2,
        SUPERVISOR_MODE => 3,
        ABORT_MODE => 4,
        UNDEFINED_MODE => 5,
        0x16 => 6,
        _ => 7,
    }
}

/// Where a mode's register is kept while a mode that has another is running. `None` if all modes share it.
fn shelf(mode: u32, register: u8) -> Option<usize> {
    match register {
        SP | LR => Some(2 * bank(mode) + usize::from(register - SP)),
        8..SP => Some(usize::from(register) + if mode & MODE == FIQ_MODE { 13 } else { 8 }),
        _ => None,
    }
}

impl Modes {
    pub fn new() -> Self {
        Self {
            control: SUPERVISOR_MODE | MASK_IRQ | MASK_FIQ,
            fpexc: 0,
            shelved: std::array::from_fn(|at| {
                never_written(if at < 16 { SP + at as u8 % 2 } else { 8 + (at as u8 - 16) % 5 })
            }),
            saved_status: [Value::unknown(Origin::Flags).low(); 8],
            lines: [false; 2],
            coprocessor: BTreeMap::new(),
        }
    }

    pub fn set_line(&mut self, line: u32, level: bool) {
        if let Some(line) = self.lines.get_mut(line as usize) {
            *line = level;
        }
    }

    pub fn any_line_is_high(&self) -> bool {
        self.lines.contains(&true)
    }

    fn coprocessor_register(&self, name: u32) -> Word {
        self.coprocessor.get(&name).copied().unwrap_or(0.into())
    }
}

impl Arm {
    /// The shelf of another mode's register, unless the current mode shares that register.
    fn shelf_of(&self, mode: u32, register: u8) -> Option<usize> {
        shelf(mode, register).filter(|&at| Some(at) != shelf(self.classic.control, register))
    }

    pub(super) fn banked(&self, mode: u32, register: u8) -> Word {
        self.shelf_of(mode, register).map_or(self.get(register), |at| self.classic.shelved[at])
    }

    pub(super) fn set_banked(&mut self, mode: u32, register: u8, value: Word) {
        match self.shelf_of(mode, register) {
            Some(at) => self.classic.shelved[at] = value,
            None => self.set(register, value),
        }
    }

    /// Sets the mode and the interrupt masks.
    pub(super) fn set_control(&mut self, status: u32) {
        for register in 8..PC {
            if let (Some(old), Some(new)) = (shelf(self.classic.control, register), shelf(status, register)) {
                self.classic.shelved[old] = self.get(register);
                self.set(register, self.classic.shelved[new]);
            }
        }
        self.classic.control = status & CONTROL | USER_MODE;
    }

    pub(super) fn is_privileged(&self) -> bool {
        if self.microcontroller { self.special.is_privileged() } else { self.classic.control & MODE != USER_MODE }
    }

    fn saved_status(&mut self) -> &mut Word {
        &mut self.classic.saved_status[bank(self.classic.control)]
    }

    /// Jumps and restores the status: the one given, or else the mode's saved one.
    pub(super) fn return_from_mode(&mut self, port: &mut Port, target: Word, status: Option<Word>) -> Result<(), Stop> {
        if self.microcontroller {
            return Err(Fault::Undefined.into());
        }
        let target = port.decide(Decides::JumpTarget, target.wide())? as u32;
        // `movs pc, lr` in a mode with no saved status is an old way to write a plain return.
        let has_saved = bank(self.classic.control) != 0;
        if let Some(status) = status.or(has_saved.then(|| *self.saved_status())) {
            self.set_status(status);
        }
        self.go(target, false);
        port.poll_soon();
        Ok(())
    }

    fn enter_mode(&mut self, mode: u32, vector: u32, link: u32) {
        let status = self.status();
        let system_control = self.classic.coprocessor_register(SCTLR).bits;
        self.set_control(status.bits & !MODE | mode | MASK_IRQ | if mode == FIQ_MODE { MASK_FIQ } else { 0 });
        *self.saved_status() = status;
        self.set(LR, link.into());
        self.thumb = system_control & THUMB_EXCEPTIONS != 0;
        self.it_state = ItState::default();
        self.pc = if system_control & HIGH_VECTORS != 0 { 0xffff_0000 } else { self.vector_base }.wrapping_add(vector);
        self.next = self.pc;
    }

    pub(super) fn poll_interrupt_lines(&mut self) {
        let ([irq, fiq], control) = (self.classic.lines, self.classic.control);
        if fiq && control & MASK_FIQ == 0 {
            self.enter_mode(FIQ_MODE, 0x1c, self.pc.wrapping_add(4));
        } else if irq && control & MASK_IRQ == 0 {
            self.enter_mode(IRQ_MODE, 0x18, self.pc.wrapping_add(4));
        }
    }

    pub(super) fn enter_fault_mode(&mut self, fault: Fault) -> Result<(), Stop> {
        let faulting = self.pc;
        let (mode, vector, offset) = match fault {
            Fault::Breakpoint | Fault::Bus { kind: AccessKind::Fetch, .. } => (ABORT_MODE, 0x0c, 4),
            Fault::Bus { .. } | Fault::Unaligned { .. } => (ABORT_MODE, 0x10, 8),
            _ => (UNDEFINED_MODE, 0x04, if self.thumb { 2 } else { 4 }),
        };
        self.enter_mode(mode, vector, faulting.wrapping_add(offset));
        if self.pc == faulting { Err(fault.into()) } else { Ok(()) }
    }

    pub(super) fn classic_control(&mut self, it: &Instruction, port: &mut Port) -> Result<(), Stop> {
        port.poll_soon();
        match it.op {
            Svc => self.enter_mode(SUPERVISOR_MODE, 0x08, self.next),
            Mrs if it.imm == 0 => {
                let status = if it.variant & SPSR != 0 {
                    *self.saved_status()
                } else {
                    self.status().moved(|bits| bits & 0xf80f_03df)
                };
                self.set(it.rd, status);
            }
            Msr if it.rm == NONE || it.imm == 0 => self.write_status(it),
            Cps if !self.is_privileged() => {}
            Cps => {
                let (control, masks) = (self.classic.control, it.imm & !MODE);
                let control = [control, control, control & !masks, control | masks][usize::from(it.variant >> 1 & 3)];
                self.set_control(if it.variant & 1 == 0 { control } else { control & !MODE | it.imm & MODE });
            }
            Srs => {
                let (address, base) = self.block(it, port, self.banked(it.imm, SP), 8, AccessKind::Store)?;
                let status = *self.saved_status();
                self.store(port, address, 4, self.get(LR))?;
                self.store(port, address.wrapping_add(4), 4, status)?;
                if it.writeback {
                    self.set_banked(it.imm, SP, base);
                }
            }
            Rfe => {
                let (address, base) = self.block(it, port, self.get(it.rn), 8, AccessKind::Load)?;
                let (target, status) = (self.load(port, address, 4)?, self.load(port, address.wrapping_add(4), 4)?);
                self.write_back(it, base)?;
                self.return_from_mode(port, target, Some(status))?;
            }
            Mcr | Mrc => self.access_coprocessor(it, port),
            Mcrr => {}
            // The 64-bit registers that startup code reads are timers.
            Mrrc => {
                let time = Value::known(port.clock.cycles());
                self.set(it.rd, time.low());
                self.set(it.ra, time.high());
            }
            _ => return Err(Stop::Unknown { encoding: it.encoding }),
        }
        Ok(())
    }

    fn write_status(&mut self, it: &Instruction) {
        let value = self.operand(it).0;
        let fields = u32::from_le_bytes([0, 1, 2, 3].map(|field| 0xff * (it.variant >> field & 1)));
        if it.variant & SPSR != 0 {
            *self.saved_status() = merge(*self.saved_status(), value, fields);
            return;
        }
        let saturated = if self.version >= 5 { SATURATED } else { 0 };
        let lanes = if self.version >= 6 { GREATER_OR_EQUAL } else { 0 };
        self.flags = merge(self.flags, value, fields & (NZCV | saturated | lanes));
        if self.is_privileged() {
            self.set_control(self.classic.control & !fields | value.bits & fields);
        }
    }

    fn access_coprocessor(&mut self, it: &Instruction, port: &Port) {
        let name = it.encoding & REGISTER_NAME;
        let value = self.get(it.rd);
        match (it.op, name) {
            (Mcr, CPACR) => self.cpacr = value.bits,
            (Mcr, VBAR) => self.vector_base = value.bits & !0x1f,
            (Mcr, _) => _ = self.classic.coprocessor.insert(name, value),
            // An ARM9 cleans its cache by looping until such a read sets Z.
            _ if it.rd == PC => self.flags = merge(self.flags, (1 << 30).into(), NZCV),
            (_, CPACR) => self.set(it.rd, self.cpacr.into()),
            (_, VBAR) => self.set(it.rd, self.vector_base.into()),
            (_, PMCCNTR) => self.set(it.rd, (port.clock.cycles() as u32).into()),
            _ => self.set(it.rd, self.classic.coprocessor_register(name)),
        }
    }
}
