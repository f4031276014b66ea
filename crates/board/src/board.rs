//! A chip with firmware in it: loads it as a flasher or the boot ROM would, and runs it in slices.

use barelink_chips::{Chip, MemoryKind};
use barelink_diag::catalog::project::{NOT_LOADED, NOT_SIMULATED, SIMULATED_FAULT};
use barelink_diag::{Diagnostic, Result};
use barelink_fel::{Client, Command, Plan, Rules};
use barelink_image::Firmware;
use barelink_sim::{Core, Cpu, Fault, Kind, Memory, Semihost, Stop};

use crate::bus::BoardBus;
use crate::outside::Outside;
use crate::{Event, FelBoard, Settings, chips, rom};

/// Interrupt lines and the reset request are looked at this often.
const LONGEST_STRETCH: u64 = 10_000;
/// `_exit` gets this many cycles to say something. A timer's interrupts may keep the core busy for ever after.
const LAST_WORDS: u64 = 200_000;

pub struct Board {
    pub(crate) cpu: Cpu,
    pub(crate) bus: BoardBus,
    pub(crate) core: Core,
    pub(crate) returns_to_rom: bool,
    chip: Chip,
    semihost: Semihost,
    start: Start,
    /// The address of `_exit`.
    pub(crate) exit: Option<u64>,
    /// The status that it was called with, and at which cycle.
    exited: Option<(i32, u64)>,
    faulted: bool,
    /// A fault that was reported, and whose handler the core enters when it runs again.
    pending_fault: Option<Fault>,
    /// Set by a debugger.
    pub(crate) breakpoints: Vec<u64>,
    instructions_before_reset: u64,
}

#[derive(Clone, Copy)]
enum Start {
    Vectors(u64),
    Entry(u64),
}

/// Why a slice of the run is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    Budget,
    /// Nothing happens until input comes.
    WaitsForInput,
    Breakpoint,
    /// The core stands before the faulting instruction.
    Fault,
    Ended(End),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Exit(i32),
    /// To the F133's boot ROM.
    Returned,
    /// The F133 reset itself, which brings back its boot ROM.
    Reset,
    /// In a loop or sleep that nothing can end.
    Idle,
    /// The same, after a fault.
    Crashed,
    /// Waiting for a UART that is not running.
    Hung,
    /// On an instruction that the simulator lacks.
    Unsupported,
}

impl Board {
    pub(crate) fn new(chip: &Chip, core: Core, settings: Settings) -> Self {
        let mut memory = Memory::default();
        // Most accesses are to RAM, and what is mapped first is found first.
        let (ram, others): (Vec<_>, Vec<_>) = chip.memory.iter().partition(|part| part.kind == MemoryKind::Ram);
        for part in ram.into_iter().chain(others) {
            memory.map(part.range.clone(), if part.kind == MemoryKind::Ram { Kind::Ram } else { Kind::Rom });
        }
        let (peripherals, mut outside) = (chips::cold(chip), Outside::default());
        outside.settings = settings;
        outside.set_core_clock(peripherals.core_clock(&outside));
        Self {
            cpu: Cpu::new(&core),
            bus: BoardBus::new(memory, peripherals, outside),
            core,
            returns_to_rom: false,
            chip: chip.clone(),
            semihost: Semihost::default(),
            start: Start::Entry(0),
            exit: None,
            exited: None,
            faulted: false,
            pending_fault: None,
            breakpoints: Vec::new(),
            instructions_before_reset: 0,
        }
    }

    /// A cold board that is about to run the firmware's first instruction.
    pub fn load(chip: &Chip, firmware: &Firmware, settings: Settings) -> Result<Self> {
        let mut board = match chip.name {
            "F133" => {
                let plan = Plan::new(vec![Command::run(firmware)?], Rules::default())?;
                let mut device = FelBoard::power_on(settings, false)?;
                plan.carry_out(&mut Client::connect(&mut device)?, |_| Ok(()))?;
                device.soc.board
            }
            _ => Self::flashed(chip, firmware, settings)?,
        };
        board.exit = exit_address(firmware);
        board.exit.inspect(|&address| board.cpu.add_breakpoint(address));
        Ok(board)
    }

    fn flashed(chip: &Chip, firmware: &Firmware, settings: Settings) -> Result<Self> {
        let unfit = |reason: String| {
            Diagnostic::error(&NOT_LOADED, format!("`{}` is not for the {}: {reason}", firmware.name, chip.name))
        };
        let core = barelink_check::core_for(chip, firmware);
        let core = core.ok_or_else(|| unfit(format!("its code is not for an {} core", chip.core.name())))?;
        let mut board = Self::new(chip, core, settings);
        for chunk in firmware.load_image().chunks() {
            if !board.bus.memory.write_bytes(chunk.address.0, &chunk.bytes) {
                return Err(unfit(format!("the chip has no memory for `{}` at {}", chunk.name, chunk.address)));
            }
        }
        board.start = match barelink_check::vector_table(chip, &Firmware::parse(&firmware.name, firmware.data)?) {
            Some(table) if chip.core.is_cortex_m() => Start::Vectors(table),
            _ => Start::Entry(firmware.entry().0),
        };
        if board.bus.memory.read(0, 4).is_some_and(|word| word.bits != 0xffff_ffff)
            && chip.boot.checksum_offset.is_some()
        {
            // The boot loader jumps to the reset vector, whatever the ELF file calls its entry.
            board.start = Start::Entry(0);
        }
        board.reset().map_err(|_| unfit("it has no vector table that the core could start from".into()))?;
        Ok(board)
    }

    /// Memory keeps its contents.
    fn reset(&mut self) -> Result<(), Stop> {
        self.instructions_before_reset += self.cpu.instructions();
        self.bus.outside.restart_cycles(self.cpu.cycles());
        self.bus.peripherals = chips::cold(&self.chip);
        self.bus.outside.set_core_clock(self.bus.peripherals.core_clock(&self.bus.outside));
        (self.cpu, self.exited, self.faulted) = (Cpu::new(&self.core), None, false);
        self.breakpoints.iter().chain(&self.exit).for_each(|&address| self.cpu.add_breakpoint(address));
        match self.start {
            Start::Vectors(table) => return self.cpu.reset_from_vectors(&mut self.bus, table),
            Start::Entry(entry) => self.cpu.jump(entry),
        }
        Ok(())
    }

    /// Runs about `budget` cycles.
    pub fn run(&mut self, budget: u64) -> Pause {
        let mut left = budget;
        while left > 0 {
            let before = self.cpu.cycles();
            let entered = self.pending_fault.take().map(|fault| self.cpu.take_fault(&mut self.bus, fault));
            if let Some(Err(_)) = entered {
                return Pause::Ended(End::Crashed);
            }
            self.bus
                .peripherals
                .interrupts(&mut self.bus.outside, &mut |line, level| self.cpu.set_interrupt(line, level));
            let mut stop = self.cpu.run(&mut self.bus, left.min(LONGEST_STRETCH));
            if matches!(stop, Stop::Halted) {
                self.bus.is_stepping = true;
                stop = self.cpu.run(&mut self.bus, 1);
                self.bus.is_stepping = false;
            }
            left = left.saturating_sub(self.cpu.cycles().saturating_sub(before).max(1));
            if let Some(pause) = self.handle(stop) {
                return pause;
            }
        }
        Pause::Budget
    }

    /// `None` if the run goes on.
    fn handle(&mut self, stop: Stop) -> Option<Pause> {
        let pc = self.cpu.pc();
        self.bus.outside.pc = pc;
        let has_exited = self.exited.is_some_and(|(_, cycle)| self.cpu.cycles() - cycle > LAST_WORDS);
        let end = match stop {
            _ if self.bus.peripherals.wants_reset() => End::Reset,
            _ if self.bus.outside.hung => End::Hung,
            Stop::Budget | Stop::Halted if !has_exited => return None,
            Stop::Breakpoint if self.returns_to_rom && pc == rom::RETURN_ADDRESS => End::Returned,
            Stop::Breakpoint if !has_exited => {
                if self.exit == Some(pc) && self.exited.is_none() {
                    self.exited =
                        self.cpu.register(self.cpu.argument(0)).map(|value| (value.bits as i32, self.cpu.cycles()));
                }
                return self.breakpoints.contains(&pc).then_some(Pause::Breakpoint);
            }
            Stop::Budget | Stop::Halted | Stop::Breakpoint | Stop::Sleep | Stop::Spin => match self.exited {
                _ if self.faulted => End::Crashed,
                Some((status, _)) => End::Exit(status),
                None if self.bus.peripherals.may_interrupt() => return self.idle(),
                None => End::Idle,
            },
            Stop::Semihosting => match self.serve_semihosting() {
                Ok(Some(_)) if self.faulted => End::Crashed,
                Ok(status) => End::Exit(status?),
                Err(stop) => return self.handle(stop),
            },
            Stop::ResetRequest => return self.reset().err().and_then(|stop| self.handle(stop)),
            Stop::Unknown { encoding } => {
                self.bus.outside.warn(
                    &NOT_SIMULATED,
                    format!("the simulator lacks the instruction {encoding:#x}"),
                    |it| it,
                );
                End::Unsupported
            }
            Stop::Fault(fault) => {
                self.bus.outside.warn(&SIMULATED_FAULT, format!("the core faulted: {fault}"), |warning| warning);
                (self.faulted, self.pending_fault) = (true, Some(fault));
                return Some(Pause::Fault);
            }
        };
        Some(Pause::Ended(end))
    }

    /// The core sleeps with a UART's interrupt enabled.
    fn idle(&mut self) -> Option<Pause> {
        let mut is_raised = false;
        self.bus.peripherals.interrupts(&mut self.bus.outside, &mut |_, level| is_raised |= level);
        (!is_raised).then_some(Pause::WaitsForInput)
    }

    fn serve_semihosting(&mut self) -> Result<Option<i32>, Stop> {
        std::mem::swap(&mut self.semihost.input, &mut self.bus.outside.input);
        let result = self.semihost.serve(&mut self.cpu, &mut self.bus);
        std::mem::swap(&mut self.semihost.input, &mut self.bus.outside.input);
        self.bus.outside.output.append(&mut self.semihost.output);
        result
    }

    pub fn pc(&self) -> u64 {
        self.cpu.pc()
    }

    pub fn instructions(&self) -> u64 {
        self.instructions_before_reset + self.cpu.instructions()
    }

    /// Simulated time since power-on.
    pub fn seconds(&self) -> f64 {
        self.bus.outside.seconds_at(self.cpu.cycles())
    }

    pub fn type_in(&mut self, bytes: &[u8]) {
        self.bus.outside.input.extend(bytes);
    }

    pub fn unread_input(&self) -> usize {
        self.bus.outside.input.len()
    }

    /// What the UARTs and semihosting have sent since the last call.
    pub fn take_output(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.bus.outside.output)
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.bus.outside.events)
    }

    /// Fills `buffer` as far as there is memory or a register, and says how far that is.
    pub(crate) fn read_memory(&mut self, address: u64, buffer: &mut [u8]) -> usize {
        if self.bus.memory.read_bytes(address, buffer) {
            return buffer.len();
        }
        let mut byte_at =
            |at: u64| self.bus.memory.read(at, 1).map(|value| value.bits as u8).or_else(|| self.bus.peek(at));
        let bytes = (0..).map_while(|offset| byte_at(address.checked_add(offset)?));
        buffer.iter_mut().zip(bytes).map(|(slot, byte)| *slot = byte).count()
    }

    pub(crate) fn write_memory(&mut self, address: u64, bytes: &[u8]) -> bool {
        self.cpu.forget_code();
        self.bus.memory.write_bytes(address, bytes)
    }
}

/// The address of `_exit`, unless the linker has folded another endless loop into it: reaching that is no exit.
fn exit_address(firmware: &Firmware) -> Option<u64> {
    let address = firmware.symbol("_exit")?.address();
    let mut names = firmware.symbols().ok()?.iter().filter(|it| it.is_function() && it.address() == address);
    names.all(|symbol| symbol.name.to_ascii_lowercase().ends_with(b"exit")).then_some(address.0)
}
