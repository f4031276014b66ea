//! One run of the image: from reset to the goal, and a short way beyond.

use barelink_image::RunAddress;
use barelink_isa::{arm, riscv};
use barelink_sim::{Call, Cpu, Decides, Fault, Origin, Register, Semihost, Stop, UndefinedUse, Value};

use super::bus::{Halt, ProofBus};
use super::devices::Site;
use super::duties::{Constructor, Duties};
use super::goal::Goal;
use super::ledger::Phase;
use crate::program::Program;
use crate::start::Start;

/// The instructions between two looks at the run's progress.
const SLICE: u64 = 1024;
/// How far to go past the goal: enough for a vendor's clock set-up.
const BEYOND: u64 = 20_000;
/// How far while something is still undone, which the program may yet do or trip over.
const BEYOND_IN_DOUBT: u64 = 1_000_000;
/// The least that runs between two attempts to cut a loop short.
const BETWEEN_HURRIES: u64 = 512;
/// When peripherals decide so many branches and nothing new happens, the program waits for what we cannot give.
const LONGEST_WAIT: u64 = 16_384;
const MOST_TRAPS: u32 = 256;
const HOSTED_STACK: u64 = 0x7ff0_0000;

/// How a run ended.
#[derive(Clone, Copy)]
pub enum End {
    Budget,
    Exit,
    Spin,
    Sleep,
    Reset,
    Unknown(u32),
    Fault(Fault),
    Undefined(UndefinedUse),
    /// The stack reaches this address, which is not RAM.
    StackOutside(u64),
    StackOverflow(Call),
    /// A loop has stepped over this end of a section, and out of RAM.
    Runaway(u64),
    /// A loop takes the flash from this address on for RAM.
    FillsFlash(u64),
}

#[derive(Clone, Copy)]
pub struct Limits {
    /// Instructions from reset to the goal.
    pub budget: u64,
    /// How many may be run one by one without anything new happening.
    pub patience: u64,
}

/// The moment of reaching the goal.
#[derive(Clone)]
pub struct Arrival {
    decisions: Vec<Site>,
    pub instructions: u64,
    pub sp: Value,
    pub main_sp: Value,
    /// RISC-V's gp.
    pub gp: Value,
}

#[derive(Clone)]
pub struct Machine<'r, 'p> {
    pub program: &'r Program<'p>,
    pub duties: &'r Duties<'r>,
    pub goal: &'r Goal,
    pub cpu: Cpu,
    pub bus: ProofBus<'r>,
    pub arrival: Option<Arrival>,
    /// The instruction at which the run ended.
    pub end_pc: u64,
    pub rom_calls: u32,
    /// The bits of a classic ARM core's status register that were seen clear.
    pub unmasked: u64,
    /// Where `main` returns to. What a program does after that is no part of starting.
    after_main: Option<u64>,
    host: Semihost,
    traps: u32,
    /// The instructions of loops that were cut short.
    pub hurried: u64,
    /// The [`Self::effort`] when something new last happened, and at the last attempt to cut a loop short.
    last_news: u64,
    last_hurry: u64,
    may_be_looping: bool,
    /// The branches that peripherals had decided when something new last happened.
    branches_at_news: u64,
}

impl<'r, 'p> Machine<'r, 'p> {
    pub fn new(program: &'r Program<'p>, duties: &'r Duties<'r>, goal: &'r Goal) -> Self {
        let (mut cpu, bus, host) = (Cpu::new(&program.core()), ProofBus::new(program, duties), Semihost::default());
        goal.addresses().iter().for_each(|&address| cpu.add_breakpoint(address));
        Self {
            program,
            duties,
            goal,
            cpu,
            bus,
            arrival: None,
            end_pc: 0,
            rom_calls: 0,
            unmasked: 0,
            after_main: None,
            host,
            traps: 0,
            hurried: 0,
            last_news: 0,
            last_hurry: 0,
            may_be_looping: false,
            branches_at_news: 0,
        }
    }

    /// Takes the run to its end. `so_far` is how [`Self::reset`] and [`Self::approach`] went.
    pub fn finish(&mut self, so_far: Result<(), End>, limits: Limits) -> End {
        let end = so_far.and_then(|()| self.run_to_goal(limits)).and_then(|()| self.run_beyond());
        self.bus.ledger.release_stack(self.register(Register::Sp).bits);
        end.err().unwrap_or(End::Budget)
    }

    pub fn register(&self, register: Register) -> Value {
        self.cpu.register(register).unwrap_or(Value::unknown(Origin::Flags))
    }

    pub fn reset(&mut self) -> Result<(), End> {
        match self.program.start() {
            Start::Vectors(table) => {
                self.bus.first_stack = Some(table.words[0]).filter(|&top| top != 0);
                self.bus.ledger.release_stack(table.words[0]);
                let reset = self.cpu.reset_from_vectors(&mut self.bus, table.load_address);
                reset.or_else(|stop| self.resume_after(stop))
            }
            Start::Code(address) => {
                self.enter(*address);
                Ok(())
            }
            Start::NoVectors | Start::Misplaced => unreachable!("an image that cannot start is not run"),
        }
    }

    /// Starts at `address` with the registers that a loader sets.
    pub fn enter(&mut self, address: u64) {
        self.cpu.jump(address);
        let program = self.program;
        // A boot ROM or an earlier stage may pass arguments, such as the hart's number and a device tree.
        if program.is_riscv() || !program.starts_from_flash() {
            for index in 0..3 {
                self.cpu.set_register(self.cpu.argument(index), Value { bits: 0, ..Value::unknown(Origin::Memory(0)) });
            }
        }
        let rom = program.chip.filter(|chip| chip.boot.called_by_rom).and_then(|chip| chip.boot.rom_ram.first());
        if let Some(top) = rom.map(|ram| ram.end).or(program.is_hosted().then_some(HOSTED_STACK)) {
            self.cpu.set_register(Register::Sp, Value::known(top));
            self.cpu.set_register(Register::ReturnAddress, Value { bits: 0, ..Value::unknown(Origin::Memory(0)) });
        }
    }

    /// The instructions that were run one by one.
    pub fn effort(&self) -> u64 {
        self.cpu.instructions() - self.hurried
    }

    /// Runs to the goal, or until `pause` instructions have run. After [`End::Budget`], wider limits let it go on.
    pub fn approach(&mut self, pause: u64, limits: Limits) -> Result<(), End> {
        while !self.is_at_goal() && self.cpu.instructions() < pause {
            let is_stuck = self.effort() - self.last_news >= limits.patience
                || self.bus.devices.branches - self.branches_at_news >= LONGEST_WAIT;
            if is_stuck || self.cpu.instructions() >= limits.budget {
                return Err(End::Budget);
            }
            // Small steps keep what follows start-up from being taken for a part of it.
            let result = self.advance(if self.goal.addresses().is_empty() { SLICE / 16 } else { SLICE }, limits.budget);
            if result.is_err() && self.goal.addresses().is_empty() && self.is_at_goal() {
                self.arrive();
            }
            result?;
        }
        Ok(())
    }

    pub fn run_to_goal(&mut self, limits: Limits) -> Result<(), End> {
        self.approach(u64::MAX, limits)?;
        if self.wrong_state().is_some() {
            return Err(End::Fault(Fault::Undefined));
        }
        self.arrive();
        Ok(())
    }

    fn is_at_goal(&self) -> bool {
        match self.goal.addresses() {
            [] => !self.owes(),
            addresses => addresses.contains(&self.cpu.pc()),
        }
    }

    pub fn decisions_before_goal(&self) -> &[Site] {
        self.arrival.as_ref().map_or(&self.bus.devices.decisions, |arrival| &arrival.decisions)
    }

    fn arrive(&mut self) {
        let decisions = self.bus.devices.decisions.clone();
        self.arrival = Some(Arrival {
            decisions,
            instructions: self.cpu.instructions(),
            sp: self.register(Register::Sp),
            main_sp: self.register(Register::MainSp),
            gp: self.register(Register::General(riscv::GP)),
        });
        self.bus.ledger.phase = Phase::Program;
        self.goal.addresses().iter().for_each(|&address| self.cpu.remove_breakpoint(address));
        let back = self.register(Register::ReturnAddress);
        if matches!(self.goal, Goal::Main(_)) && back.is_defined() && self.program.is_code(back.bits) {
            self.after_main = Some(back.bits & !1);
            self.cpu.add_breakpoint(back.bits);
        }
    }

    fn run_beyond(&mut self) -> Result<(), End> {
        let start = self.cpu.instructions();
        while self.cpu.instructions() - start < BEYOND {
            self.advance(SLICE, start + BEYOND)?;
        }
        let may_trip_on_fpu = !self.is_fpu_on() && self.program.first_float_instruction().is_some();
        let may_trip_on_irq = super::judge::may_unmask_without_stack(self);
        let is_in_doubt = |machine: &Self| {
            machine.owes() && !machine.has_shown_enough()
                || may_trip_on_fpu && !machine.is_fpu_on()
                || may_trip_on_irq && machine.unmasked & super::judge::IRQ_MASK == 0
        };
        while is_in_doubt(self) && self.cpu.instructions() - start < BEYOND_IN_DOUBT {
            self.advance(SLICE, start + BEYOND_IN_DOUBT)?;
        }
        Ok(())
    }

    /// What is owed cannot change the verdict once a variable was used too early, which is a fault, or once ROM code
    /// ran, which rules one out. The run then goes on only while it does something new.
    fn has_shown_enough(&self) -> bool {
        let is_decided = self.rom_calls > 0 || self.bus.ledger.early_uses().next().is_some();
        is_decided && self.effort() - self.last_news >= BEYOND
    }

    pub fn owes(&self) -> bool {
        self.bus.ledger.outstanding > 0 || self.idle_constructors().next().is_some()
    }

    pub fn idle_constructors(&self) -> impl Iterator<Item = &'r Constructor> {
        let idle = self.duties.constructors.iter().filter(|it| !self.bus.executed.contains(&it.address));
        idle.filter(|constructor| constructor.is_required(self.program))
    }

    /// A classic ARM core's state, and that of the function it is in, if they differ.
    pub fn wrong_state(&self) -> Option<(&'static str, &'static str)> {
        const THUMB_STATE: u64 = 0x20;
        let (program, pc) = (self.program, self.cpu.pc());
        if !program.is_classic_arm() {
            return None;
        }
        let function = program.firmware.symbol_at(RunAddress(pc)).filter(|it| it.is_function() && it.size > 0)?;
        // A function may change state part of the way through, as veneers do.
        let marks = program.symbols().iter().filter(|it| (function.address().0..=pc).contains(&it.value));
        let (_, kind) = marks.filter_map(|it| Some((it.value, it.mapping()?))).max()?;
        match (self.register(Register::Status).bits & THUMB_STATE != 0, kind) {
            (true, b'a') => Some(("Thumb", "ARM")),
            (false, b't') => Some(("ARM", "Thumb")),
            _ => None,
        }
    }

    /// True where it cannot be told.
    pub fn is_fpu_on(&self) -> bool {
        if self.program.is_riscv() {
            return self.register(Register::Status).bits >> 13 & 3 != 0;
        }
        !self.program.is_cortex_m() || self.register(Register::Cpacr).bits >> 20 & 15 != 0
    }

    /// Runs a slice or, between slices, the rest of a loop, up to instruction number `end`.
    fn advance(&mut self, slice: u64, end: u64) -> Result<(), End> {
        let (progress, start) = (self.bus.progress(), self.cpu.instructions());
        self.bus.devices.now = start;
        let stop = if std::mem::take(&mut self.may_be_looping) {
            let stop = self.cpu.hurry(&mut self.bus, end - start);
            self.hurried += (self.cpu.instructions() - start).saturating_sub(slice);
            self.last_hurry = self.effort();
            stop
        } else {
            let stop = self.cpu.run(&mut self.bus, slice);
            // The program may be counting ticks.
            let is_waiting = || slice == SLICE && self.bus.progress() == progress;
            self.may_be_looping = stop == Stop::Budget
                && !(is_waiting() && self.cpu.skip_to_timer())
                && self.effort() - self.last_hurry >= BETWEEN_HURRIES;
            stop
        };
        let result = self.take_in(stop);
        if self.bus.progress() != progress {
            (self.last_news, self.branches_at_news) = (self.effort(), self.bus.devices.branches);
        }
        result
    }

    /// Runs one instruction.
    pub fn step(&mut self) -> Result<(), End> {
        let stop = self.cpu.run(&mut self.bus, 1);
        self.take_in(stop)
    }

    fn take_in(&mut self, stop: Stop) -> Result<(), End> {
        self.end_pc = self.cpu.pc();
        let status = self.register(Register::Status);
        self.unmasked |= !status.bits & !status.undefined;
        if let Some(call) = self.frame_overflow() {
            return Err(End::StackOverflow(call));
        }
        self.resume_after(stop)
    }

    /// Whether `main`, or the reset handler that it is inlined in, has returned.
    fn has_returned(&self, stop: Stop) -> bool {
        const RETURN_FROM_RESET: u64 = 0xffff_fffe;
        let link = if self.program.is_riscv() { riscv::RA } else { arm::LR };
        let is_to_nowhere = match self.bus.halt {
            Some(Halt::Undefined(used)) => used.decides == Decides::JumpTarget && used.origin == Origin::Register(link),
            _ => matches!(stop, Stop::Fault(_)) && self.cpu.pc() == RETURN_FROM_RESET,
        };
        self.after_main == Some(self.cpu.pc()) || is_to_nowhere && (self.arrival.is_some() || self.is_at_goal())
    }

    fn resume_after(&mut self, stop: Stop) -> Result<(), End> {
        let has_returned = self.has_returned(stop);
        match self.bus.halt.take() {
            Some(Halt::StackSank(before, call)) if self.is_overflow(before, call) => {
                return Err(End::StackOverflow(call));
            }
            _ if has_returned => return Err(End::Exit),
            Some(Halt::Undefined(used)) => return Err(End::Undefined(used)),
            Some(Halt::FillsFlash(start)) => return Err(End::FillsFlash(start)),
            Some(Halt::Unmapped(address)) => self.classify(address)?,
            Some(Halt::StackSank(..)) | None => {}
        }
        match stop {
            Stop::Budget | Stop::Breakpoint | Stop::Halted => Ok(()),
            Stop::Semihosting => match self.host.serve(&mut self.cpu, &mut self.bus) {
                Ok(status) => status.map_or(Ok(()), |_| Err(End::Exit)),
                Err(stop) => self.resume_after(stop),
            },
            Stop::Spin => Err(End::Spin),
            Stop::Sleep => Err(End::Sleep),
            Stop::ResetRequest => Err(End::Reset),
            Stop::Unknown { encoding } if self.skip_coprocessor(encoding) => Ok(()),
            Stop::Unknown { encoding } => Err(End::Unknown(encoding)),
            Stop::Fault(fault) if self.return_from_rom(fault) || self.recovers_from(fault) => Ok(()),
            Stop::Fault(fault) => Err(End::Fault(fault)),
        }
    }

    /// Firmware probes for features by trapping, and some kernels turn the FPU on at its first use.
    fn recovers_from(&mut self, fault: Fault) -> bool {
        const HANDLER_BUDGET: u64 = 2000;
        let pc = self.cpu.pc();
        let returns: &[u64] = match fault {
            Fault::FpuOff => &[pc],
            Fault::Undefined | Fault::Breakpoint | Fault::Lacks(_) | Fault::Privilege => &[pc + 2, pc + 4],
            _ => return false,
        };
        self.traps += 1;
        let (mut cpu, early_uses) = (self.cpu.clone(), self.bus.ledger.early_use_count());
        returns.iter().for_each(|&address| cpu.add_breakpoint(address));
        let has_returned = self.traps <= MOST_TRAPS
            && cpu.take_fault(&mut self.bus, fault).is_ok()
            && matches!(cpu.run(&mut self.bus, HANDLER_BUDGET), Stop::Breakpoint)
            && returns.contains(&cpu.pc());
        self.bus.halt = None;
        if has_returned {
            returns.iter().for_each(|&address| cpu.remove_breakpoint(address));
            self.cpu = cpu;
        } else {
            self.bus.ledger.keep_early_uses(early_uses);
        }
        has_returned
    }
}
