//! The one face that all cores show to the rest of barelink.

use barelink_isa::{arm::Features, riscv::Isa};

use crate::arm::Arm;
use crate::engine::{Engine, Port, Processor};
use crate::riscv::RiscV;
use crate::{Bus, Fault, Stop, Value};

/// Which core to simulate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Core {
    Arm(Features),
    RiscV(Isa),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Register {
    Pc,
    Sp,
    ReturnAddress,
    General(u8),
    /// ARM's `s0` to `s63`, or RISC-V's `f0` to `f31`.
    Float(u8),
    /// xPSR, CPSR or `mstatus`.
    Status,
    FloatStatus,
    Csr(u16),
    MainSp,
    ProcessSp,
    /// The stack pointer of the mode with these CPSR bits.
    BankedSp(u8),
    /// VTOR as it was written, with the bits that it ignores; VBAR; or `mtvec`.
    VectorBase,
    Cpacr,
}

/// A core with what is built into it: on a Cortex-M, everything from 0xE0000000 to 0xE00FFFFF.
///
/// A clone is a snapshot. Registers start undefined.
#[derive(Clone)]
pub struct Cpu(Kind);

#[derive(Clone)]
enum Kind {
    Arm(Box<Engine<Arm>>),
    RiscV(Box<Engine<RiscV>>),
}

/// Evaluates the same expression for either kind of engine.
macro_rules! either {
    ($kind:expr, $engine:ident => $body:expr) => {
        match $kind {
            Kind::Arm($engine) => $body,
            Kind::RiscV($engine) => $body,
        }
    };
}

impl Cpu {
    pub fn new(core: &Core) -> Self {
        Self(match core {
            Core::Arm(features) => Kind::Arm(Box::new(Engine::new(Arm::new(*features)))),
            Core::RiscV(isa) => Kind::RiscV(Box::new(Engine::new(RiscV::new(isa)))),
        })
    }

    /// Starts as a Cortex-M does, with the stack pointer and entry from the vector table.
    /// Other cores start at `table` itself.
    pub fn reset_from_vectors(&mut self, bus: &mut dyn Bus, table: u64) -> Result<(), Stop> {
        self.jump(table);
        match &mut self.0 {
            Kind::Arm(engine) => engine.with_port(bus, |core, port| core.reset_from_vectors(port, table as u32)),
            Kind::RiscV(_) => Ok(()),
        }
    }

    pub fn pc(&self) -> u64 {
        either!(&self.0, engine => engine.core.pc())
    }

    /// On ARM, bit 0 selects Thumb state, as with `bx`.
    pub fn jump(&mut self, entry: u64) {
        either!(&mut self.0, engine => engine.core.jump(entry));
    }

    /// Runs at most `budget` instructions.
    pub fn run(&mut self, bus: &mut dyn Bus, budget: u64) -> Stop {
        either!(&mut self.0, engine => engine.run(bus, budget))
    }

    /// Like [`Self::run`], but only for as long as the core is in a delay, fill or copy loop, whose rounds it takes
    /// many at a time. Elsewhere it returns [`Stop::Budget`] after a few instructions, or none.
    pub fn hurry(&mut self, bus: &mut dyn Bus, budget: u64) -> Stop {
        either!(&mut self.0, engine => engine.hurry(bus, budget))
    }

    /// Stops before the instruction at `address`, which may carry the Thumb bit. Running again gets past it.
    pub fn add_breakpoint(&mut self, address: u64) {
        either!(&mut self.0, engine => engine.add_breakpoint(address & !1));
    }

    pub fn remove_breakpoint(&mut self, address: u64) {
        either!(&mut self.0, engine => engine.remove_breakpoint(address & !1));
    }

    /// `None` if the core has no such register.
    pub fn register(&self, register: Register) -> Option<Value> {
        either!(&self.0, engine => engine.core.register(register, engine.clock))
    }

    /// Does nothing if the core has no such register.
    pub fn set_register(&mut self, register: Register, value: Value) {
        either!(&mut self.0, engine => engine.core.set_register(register, value, engine.clock));
    }

    /// Enters the firmware's handler for a fault that stopped the core. An error means that the core locks up.
    pub fn take_fault(&mut self, bus: &mut dyn Bus, fault: Fault) -> Result<(), Stop> {
        either!(&mut self.0, engine => engine.with_port(bus, |core, port| core.take_fault(port, fault)))
    }

    /// Drives an interrupt line: an NVIC input; IRQ (0) or FIQ (1) on other ARM cores; a bit of RISC-V's `mip`.
    pub fn set_interrupt(&mut self, line: u32, level: bool) {
        either!(&mut self.0, engine => engine.core.set_interrupt(line, level));
    }

    /// The exception numbers of the NVIC's interrupts that the core would take if they came now.
    pub fn open_interrupts(&self) -> Vec<u32> {
        match &self.0 {
            Kind::Arm(engine) => engine.core.open_interrupts(),
            Kind::RiscV(_) => Vec::new(),
        }
    }

    pub fn instructions(&self) -> u64 {
        either!(&self.0, engine => engine.clock.instructions)
    }

    /// One for each instruction, plus the time that was skipped.
    pub fn cycles(&self) -> u64 {
        either!(&self.0, engine => engine.clock.cycles())
    }

    /// Lets time pass until SysTick next reaches zero. `false` if it is not running.
    pub fn skip_to_timer(&mut self) -> bool {
        let Kind::Arm(engine) = &mut self.0 else { return false };
        engine.core.system.tick(engine.clock.cycles()).map(|wait| engine.clock.skip(wait)).is_some()
    }

    /// Call this after changing code by any way but the core's own stores.
    pub fn forget_code(&mut self) {
        either!(&mut self.0, engine => engine.forget_code());
    }

    /// The size of a pointer, in bytes.
    pub fn word_size(&self) -> u8 {
        either!(&self.0, engine => (engine.core.width() / 8) as u8)
    }

    /// The register for an argument of a call. The first also takes the result.
    pub fn argument(&self, index: u8) -> Register {
        Register::General(index + if matches!(self.0, Kind::Arm(_)) { 0 } else { barelink_isa::riscv::A0 })
    }

    pub(crate) fn with_port<T>(&mut self, bus: &mut dyn Bus, action: impl FnOnce(&mut Port) -> T) -> T {
        either!(&mut self.0, engine => engine.with_port(bus, |_, port| action(port)))
    }

    pub(crate) fn finish_semihosting(&mut self) {
        either!(&mut self.0, engine => {
            engine.core.skip_semihosting_call();
            engine.clock.instructions += 1;
        });
    }
}
