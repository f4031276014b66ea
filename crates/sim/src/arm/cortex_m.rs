//! The Cortex-M exception model: two stacks, the mask registers, and entry to and return from handlers.
//!
//! The core is always in Secure state. Float registers are stacked at once, where a chip may wait until the handler
//! uses the FPU; the frame is the same.

use barelink_isa::arm::{Instruction, LR, Op::*, SP, Thumb};

use super::system_space::{BUS_FAULT, HARD_FAULT, NMI, SUPERVISOR_CALL, SYSTICK, USAGE_FAULT};
use super::{Arm, GREATER_OR_EQUAL, NZCV, SATURATED, merge, never_written};
use crate::engine::Port;
use crate::value::Word;
use crate::{AccessKind, Decides, Fault, Stop};

// Bits of CONTROL.
const UNPRIVILEGED: u32 = 1;
const PROCESS_STACK: u32 = 2;
const FLOAT_CONTEXT: u32 = 4;

// Bits of EXC_RETURN.
const TO_PROCESS_STACK: u32 = 1 << 2;
const TO_THREAD: u32 = 1 << 3;
const BASIC_FRAME: u32 = 1 << 4;

/// In a stacked xPSR: a word of padding lies above the frame.
const PADDED: u32 = 1 << 9;
const STACKED_REGISTERS: [u8; 6] = [0, 1, 2, 3, 12, LR];
/// Frame sizes in words.
const BASIC_WORDS: usize = 8;
const EXTENDED_WORDS: usize = 26;

/// The priority of code that nothing has raised.
const THREAD_PRIORITY: i32 = 256;
/// `tt`: readable, writable and Secure.
const SECURE_AND_ACCESSIBLE: u32 = 0x004c_0000;

#[derive(Clone)]
pub(super) struct SpecialRegisters {
    /// IPSR: the exception being handled, or 0.
    pub exception: u32,
    /// An EXC_RETURN value that was just branched to.
    pub returning: Option<u32>,
    control: u32,
    /// The stack pointer that is not in `r[13]`.
    other_sp: Word,
    /// Of the main and the process stack.
    stack_limits: [u32; 2],
    primask: bool,
    faultmask: bool,
    basepri: u8,
    /// The Non-secure copies, which Secure code sets up before it starts a Non-secure program.
    non_secure: [u32; 32],
}

impl SpecialRegisters {
    pub fn new() -> Self {
        Self {
            exception: 0,
            returning: None,
            control: 0,
            other_sp: never_written(SP),
            stack_limits: [0; 2],
            primask: false,
            faultmask: false,
            basepri: 0,
            non_secure: [0; 32],
        }
    }

    pub fn is_privileged(&self) -> bool {
        self.exception != 0 || self.control & UNPRIVILEGED == 0
    }

    fn on_process_stack(&self) -> bool {
        self.control & PROCESS_STACK != 0
    }
}

impl Arm {
    pub fn reset_from_vectors(&mut self, port: &mut Port, table: u32) -> Result<(), Stop> {
        if self.microcontroller {
            self.vector_base = table;
            let stack = port.load(table.into(), 4)?.low();
            self.set_stack(false, stack);
            self.jump(port.load(u64::from(table) + 4, 4)?.bits);
        }
        Ok(())
    }

    pub(super) fn stack(&self, process: bool) -> Word {
        if process == self.special.on_process_stack() { self.get(SP) } else { self.special.other_sp }
    }

    pub(super) fn set_stack(&mut self, process: bool, value: Word) {
        let value = value.moved(|bits| bits & !3);
        if process == self.special.on_process_stack() { self.set(SP, value) } else { self.special.other_sp = value }
    }

    /// Writes `sp` for an instruction. A Cortex-M keeps it aligned, and ARMv8-M above its limit.
    #[inline]
    pub(super) fn move_stack(&mut self, value: Word) -> Result<(), Stop> {
        if value.bits < self.special.stack_limits[usize::from(self.special.on_process_stack())] {
            return Err(Fault::StackLimit.into());
        }
        self.set(SP, if self.microcontroller { value.moved(|bits| bits & !3) } else { value });
        Ok(())
    }

    fn set_control_register(&mut self, control: u32) {
        if (control ^ self.special.control) & PROCESS_STACK != 0 {
            std::mem::swap(&mut self.r[usize::from(SP)], &mut self.special.other_sp);
        }
        self.special.control = control;
    }

    /// The first float instruction marks the context as one whose float registers must be stacked.
    pub(super) fn open_float_context(&mut self) {
        if self.special.control & FLOAT_CONTEXT == 0
            && let Some(defaults) = self.system.float_defaults()
        {
            self.special.control |= FLOAT_CONTEXT;
            self.fpscr = defaults.into();
        }
    }

    /// An exception must be more urgent, that is lower, than this to be taken.
    fn priority(&self, heed_primask: bool) -> i32 {
        let special = &self.special;
        let raised = [
            self.system.active_priority(),
            (special.basepri != 0).then(|| self.system.group(special.basepri.into())),
            (special.primask && heed_primask).then_some(0),
            special.faultmask.then_some(-1),
        ];
        raised.into_iter().flatten().min().unwrap_or(THREAD_PRIORITY)
    }

    pub fn open_interrupts(&self) -> Vec<u32> {
        self.system.enabled_interrupts().filter(|&exception| self.preempts(exception, true)).collect()
    }

    fn preempts(&self, exception: u32, heed_primask: bool) -> bool {
        self.system.group(self.system.priority(exception)) < self.priority(heed_primask)
    }

    /// How long until an exception would be taken or, for a sleeping core, would be but for PRIMASK.
    pub(super) fn cycles_to_exception(&mut self, now: u64, asleep: bool) -> Option<u64> {
        let wait = self.system.tick(now);
        if self.system.most_urgent().is_some_and(|exception| self.preempts(exception, !asleep)) {
            return Some(0);
        }
        wait.filter(|_| self.system.tick_interrupts() && self.preempts(SYSTICK, !asleep))
    }

    pub(super) fn poll_exceptions(&mut self, port: &mut Port) -> Result<u64, Stop> {
        if let Some(code) = self.special.returning {
            self.return_from_exception(port, code)?;
        }
        if std::mem::take(&mut self.system.reset_requested) {
            return Err(Stop::ResetRequest);
        }
        let wait = self.system.tick(port.clock.cycles());
        if let Some(exception) = self.system.most_urgent().filter(|&exception| self.preempts(exception, true)) {
            self.enter_exception(port, exception)?;
        }
        Ok(wait.filter(|_| self.system.tick_interrupts()).unwrap_or(u64::MAX))
    }

    fn enter_exception(&mut self, port: &mut Port, exception: u32) -> Result<(), Stop> {
        let control = self.special.control;
        let words = if control & FLOAT_CONTEXT != 0 { EXTENDED_WORDS } else { BASIC_WORDS };
        let top = port.decide(Decides::Address, self.get(SP).wide())? as u32;
        let frame = top.wrapping_sub(4 * words as u32) & !7;
        let status = self.status() | if top & 4 != 0 { PADDED } else { 0 }.into();
        let core = STACKED_REGISTERS.map(|register| self.get(register)).into_iter().chain([self.pc.into(), status]);
        let contents = core.chain(self.s[..16].iter().copied()).chain([self.fpscr]).take(words);
        let limit = self.special.stack_limits[usize::from(self.special.on_process_stack())];
        for (index, value) in (0..).zip(contents).filter(|_| frame >= limit) {
            port.store(frame.wrapping_add(4 * index).into(), 4, value.wide())?;
        }
        let handler = port.load(self.vector_table().wrapping_add(4 * exception).into(), 4)?;
        let handler = port.decide(Decides::JumpTarget, handler)?;

        let mut code = 0xffff_ffe1;
        code |= if words == BASIC_WORDS { BASIC_FRAME } else { 0 };
        code |= if self.special.exception == 0 { TO_THREAD } else { 0 };
        code |= if control & PROCESS_STACK != 0 { TO_PROCESS_STACK } else { 0 };
        self.set(SP, frame.max(limit).into());
        self.set(LR, code.into());
        self.set_control_register(control & UNPRIVILEGED);
        self.special.exception = exception;
        self.system.activate(exception);
        self.exclusive = None;
        self.jump(handler);
        Ok(())
    }

    fn return_from_exception(&mut self, port: &mut Port, code: u32) -> Result<(), Stop> {
        let fixed_ones = if self.version >= 8 { 0xffff_ff80 } else { 0xffff_ffe1 };
        let process = code & TO_PROCESS_STACK != 0;
        if code & fixed_ones != fixed_ones || code & 2 != 0 || process && code & TO_THREAD == 0 {
            return Err(Fault::BadExceptionReturn.into());
        }
        let extended = code & BASIC_FRAME == 0;
        let words = if extended { EXTENDED_WORDS } else { BASIC_WORDS };
        let frame = port.decide(Decides::Address, self.stack(process).wide())? as u32;
        let mut contents = [Word::from(0); EXTENDED_WORDS - 1];
        for (index, word) in (0..).zip(&mut contents).take(words) {
            *word = port.load(frame.wrapping_add(4 * index).into(), 4)?.low();
        }
        let (target, status) = (port.decide(Decides::JumpTarget, contents[6].wide())?, contents[7]);

        STACKED_REGISTERS.into_iter().zip(contents).for_each(|(register, value)| self.set(register, value));
        if extended {
            self.s[..16].copy_from_slice(&contents[8..24]);
            self.fpscr = contents[24];
        }
        let padding = if status.bits & PADDED != 0 { 4 } else { 0 };
        self.set_stack(process, frame.wrapping_add(4 * words as u32 + padding).into());
        let control = self.special.control & UNPRIVILEGED | if process { PROCESS_STACK } else { 0 };
        self.set_control_register(control | if extended { FLOAT_CONTEXT } else { 0 });
        self.system.deactivate(self.special.exception);
        self.special.faultmask &= self.special.exception == NMI;
        self.special.exception = if code & TO_THREAD != 0 { 0 } else { status.bits & 0x1ff };
        self.special.returning = None;
        (self.exclusive, self.event) = (None, true);
        self.jump(target);
        self.set_status(status);
        Ok(())
    }

    pub(super) fn enter_fault_handler(&mut self, port: &mut Port, fault: Fault) -> Result<(), Stop> {
        // The exception, its bits in CFSR, and the address for BFAR.
        let (exception, status, address) = match fault {
            Fault::Bus { kind: AccessKind::Fetch, .. } => (BUS_FAULT, 1 << 8, None),
            Fault::Bus { address, .. } => (BUS_FAULT, 1 << 9 | 1 << 15, Some(address as u32)),
            Fault::Privilege => (BUS_FAULT, 1 << 9, None),
            Fault::Undefined | Fault::Lacks(_) => (USAGE_FAULT, 1 << 16, None),
            Fault::ArmState => (USAGE_FAULT, 1 << 17, None),
            Fault::BadExceptionReturn => (USAGE_FAULT, 1 << 18, None),
            Fault::FpuOff => (USAGE_FAULT, 1 << 19, None),
            Fault::StackLimit => (USAGE_FAULT, 1 << 20, None),
            Fault::Unaligned { .. } => (USAGE_FAULT, 1 << 24, None),
            Fault::DivideByZero => (USAGE_FAULT, 1 << 25, None),
            Fault::Breakpoint | Fault::Escalated => (HARD_FAULT, 0, None),
        };
        let has_own_handler = self.features.thumb == Thumb::Two && self.system.is_enabled(exception);
        let exception = if has_own_handler && self.preempts(exception, true) { exception } else { HARD_FAULT };
        if !self.preempts(exception, true) {
            return Err(fault.into());
        }
        self.system.record_fault(status, address, exception == HARD_FAULT);
        self.special.returning = None;
        self.enter_exception(port, exception)
    }

    pub(super) fn cortex_m_control(&mut self, it: &Instruction, port: &mut Port) -> Result<(), Stop> {
        port.poll_soon();
        match it.op {
            Svc if self.preempts(SUPERVISOR_CALL, true) => self.system.pend(SUPERVISOR_CALL),
            Svc => return Err(Fault::Escalated.into()),
            Cps => {
                let masked = Word::from(u32::from(it.variant & 2 != 0));
                for (flag, register) in [(0x80, 16), (0x40, 19)] {
                    if it.imm & flag != 0 {
                        self.write_special(register, masked);
                    }
                }
            }
            Mrs => self.set(it.rd, self.read_special(it.imm)),
            Msr if it.imm < 4 => {
                let flags = if it.variant & 8 != 0 {
                    NZCV | if self.features.thumb == Thumb::Two { SATURATED } else { 0 }
                } else {
                    0
                };
                let lanes = if it.variant & 4 != 0 && self.features.dsp { GREATER_OR_EQUAL } else { 0 };
                self.flags = merge(self.flags, self.get(it.rm), flags | lanes);
            }
            Msr => self.write_special(it.imm, self.get(it.rm)),
            Tt => self.set(it.rd, SECURE_AND_ACCESSIBLE.into()),
            // With no Secure float context to protect, these do nothing.
            Vlstm | Vlldm if self.special.control & FLOAT_CONTEXT == 0 => {}
            _ => return Err(Stop::Unknown { encoding: it.encoding }),
        }
        Ok(())
    }

    /// By the number that `mrs` gives the register.
    fn read_special(&self, number: u32) -> Word {
        let special = &self.special;
        match number {
            0..8 => {
                let exception = if number & 1 != 0 { special.exception } else { 0 };
                self.flags.moved(|bits| if number & 4 == 0 { bits } else { 0 }) | exception.into()
            }
            20 => special.control.into(),
            _ if !special.is_privileged() => 0.into(),
            8 | 9 => self.stack(number == 9),
            10 | 11 => special.stack_limits[number as usize - 10].into(),
            16 => u32::from(special.primask).into(),
            17 | 18 => u32::from(special.basepri).into(),
            19 => u32::from(special.faultmask).into(),
            0x80.. => special.non_secure[number as usize % 32].into(),
            _ => 0.into(),
        }
    }

    fn write_special(&mut self, number: u32, value: Word) {
        let mainline = self.features.thumb == Thumb::Two;
        let priority = value.bits as u8 & self.system.priority_mask;
        let special = &mut self.special;
        match number {
            _ if !special.is_privileged() => {}
            8 | 9 => self.set_stack(number == 9, value),
            10 | 11 if self.version >= 8 => special.stack_limits[number as usize - 10] = value.bits & !7,
            16 => special.primask = value.bits & 1 != 0,
            17 if mainline => special.basepri = priority,
            18 if mainline && priority != 0 && (special.basepri == 0 || priority < special.basepri) => {
                special.basepri = priority
            }
            19 if mainline => special.faultmask = value.bits & 1 != 0,
            20 => {
                let stack = if special.exception == 0 { PROCESS_STACK } else { 0 };
                let float = if self.features.fpu.is_some() { FLOAT_CONTEXT } else { 0 };
                self.set_control_register(value.bits & (UNPRIVILEGED | stack | float));
            }
            0x80.. => special.non_secure[number as usize % 32] = value.bits,
            _ => {}
        }
    }
}
