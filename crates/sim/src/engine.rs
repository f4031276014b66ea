//! The loop that every core runs in, with its cache of decoded instructions.
//!
//! The loop makes two comparisons for each instruction. One is the cache's tag; breakpoints are never cached, so
//! they are looked for only on a miss. The other is `poll_at`, which stands for the budget, the timers and
//! everything that may have made an interrupt ready.

use std::ops::Range;

use crate::bus::mask;
use crate::loops::Role;
use crate::{Access, AccessKind, Bus, BusError, Call, Decides, Fault, Fill, Origin, Stop, UndefinedUse, Value};

const SLOTS: usize = 2048;
const EMPTY: u64 = u64::MAX;

pub(crate) trait Processor {
    type Instruction: Copy;
    const BLANK: Self::Instruction;

    fn pc(&self) -> u64;

    /// The program counter in the low 32 bits, and whatever else changes how the code there decodes.
    fn code_key(&self) -> u64;

    fn decode(&self, port: &mut Port) -> Result<Self::Instruction, Stop>;

    fn execute(&mut self, instruction: &Self::Instruction, port: &mut Port) -> Result<(), Stop>;

    /// Takes an interrupt if one is ready. Returns the cycles until a timer needs the next look.
    fn poll(&mut self, port: &mut Port) -> Result<u64, Stop>;

    /// `None` unless the instruction is linear, and all that it reads is defined.
    fn role(&self, instruction: &Self::Instruction) -> Option<Role>;

    /// The bits in a register.
    fn width(&self) -> u32;

    fn general(&self, number: u8) -> Value;

    fn set_general(&mut self, number: u8, value: Value);
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Clock {
    pub instructions: u64,
    /// Cycles that passed without an instruction.
    pub skipped: u64,
}

impl Clock {
    pub fn cycles(self) -> u64 {
        self.instructions.wrapping_add(self.skipped)
    }

    pub fn skip(&mut self, cycles: u64) {
        self.skipped = self.skipped.wrapping_add(cycles);
    }
}

/// The registers in a mask, from the lowest.
#[inline]
pub(crate) fn listed(mut mask: u32) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || {
        let lowest = mask.trailing_zeros() as u8;
        mask &= mask.wrapping_sub(1);
        (lowest < 32).then_some(lowest)
    })
}

fn slot(address: u64) -> usize {
    (address / 2) as usize % SLOTS
}

/// Which addresses the cache holds.
pub(crate) struct Tags {
    keys: [u64; SLOTS],
    /// Covers every cached instruction, so most stores need no search.
    span: Range<u64>,
}

struct Cache<Instruction> {
    tags: Box<Tags>,
    instructions: Vec<Instruction>,
}

/// A core's view of the bus and the clock.
pub(crate) struct Port<'a> {
    bus: &'a mut dyn Bus,
    tags: &'a mut Tags,
    pub clock: Clock,
    pub pc: u64,
    pub poll_at: u64,
}

fn stop_for(error: BusError, address: u64, kind: AccessKind) -> Stop {
    if error == BusError::Halt { Stop::Halted } else { Fault::Bus { address, kind }.into() }
}

impl Port<'_> {
    pub fn fetch(&mut self, address: u64) -> Result<u16, Stop> {
        self.bus.fetch(address).map_err(|error| stop_for(error, address, AccessKind::Fetch))
    }

    #[inline]
    fn access(&self, address: u64, size: u8) -> Access {
        Access { pc: self.pc, address, size, cycle: self.clock.cycles() }
    }

    #[inline(always)]
    pub fn load(&mut self, address: u64, size: u8) -> Result<Value, Stop> {
        let mask = mask(size);
        match self.bus.load(self.access(address, size)) {
            Ok(value) if value.undefined & mask == 0 => Ok(Value::known(value.bits & mask)),
            Ok(value) => Ok(value.moved(|bits| bits & mask)),
            Err(error) => Err(stop_for(error, address, AccessKind::Load)),
        }
    }

    #[inline(always)]
    pub fn store(&mut self, address: u64, size: u8, value: Value) -> Result<(), Stop> {
        if address < self.tags.span.end && address + u64::from(size) > self.tags.span.start {
            self.forget_code(address, size.into());
        }
        let value = value.moved(|bits| bits & mask(size));
        self.bus.store(self.access(address, size), value).map_err(|error| stop_for(error, address, AccessKind::Store))
    }

    pub fn bus(&mut self) -> &mut dyn Bus {
        self.bus
    }

    pub fn fill(&mut self, fill: Fill) -> bool {
        let (is_taken, length) = (self.bus.store_block(fill), fill.bytes.len() as u64);
        if is_taken && fill.address < self.tags.span.end && fill.address + length > self.tags.span.start {
            self.forget_code(fill.address, length);
        }
        is_taken
    }

    /// The instruction at `pc`, if the cache has it.
    pub fn cached<'i, Instruction>(&self, key: u64, instructions: &'i [Instruction]) -> Option<&'i Instruction> {
        (self.tags.keys[slot(self.pc)] == key).then(|| &instructions[slot(self.pc)])
    }

    fn forget_code(&mut self, address: u64, length: u64) {
        for start in ((address & !1).saturating_sub(2)..address + length).step_by(2) {
            let key = &mut self.tags.keys[slot(start)];
            if *key as u32 == start as u32 {
                *key = EMPTY;
            }
        }
    }

    /// Tells the bus if `value` is undefined, since it is about to decide something.
    #[inline(always)]
    pub fn decide(&mut self, decides: Decides, value: Value) -> Result<u64, Stop> {
        if !value.is_defined() {
            self.report(decides, value.origin)?;
        }
        Ok(value.bits)
    }

    #[cold]
    pub fn report(&mut self, decides: Decides, origin: Origin) -> Result<(), Stop> {
        self.bus.undefined_use(UndefinedUse { pc: self.pc, decides, origin }).map_err(|_| Stop::Halted)
    }

    #[inline]
    pub fn call(&mut self, target: u64, return_to: u64, sp: Value) {
        self.bus.call(Call { pc: self.pc, target, return_to, sp });
    }

    /// Asks for [`Processor::poll`] before the next instruction.
    pub fn poll_soon(&mut self) {
        self.poll_at = 0;
    }
}

pub(crate) struct Engine<P: Processor> {
    pub core: P,
    pub clock: Clock,
    breakpoints: Vec<u64>,
    /// The address and instruction count of the last breakpoint reported, to get past it.
    reported: Option<(u64, u64)>,
    cache: Option<Cache<P::Instruction>>,
}

impl<P: Processor + Clone> Clone for Engine<P> {
    fn clone(&self) -> Self {
        Self { core: self.core.clone(), breakpoints: self.breakpoints.clone(), cache: None, ..*self }
    }
}

impl<P: Processor> Engine<P> {
    pub fn new(core: P) -> Self {
        Self { core, clock: Clock::default(), breakpoints: Vec::new(), reported: None, cache: None }
    }

    pub fn forget_code(&mut self) {
        self.cache = None;
    }

    pub fn add_breakpoint(&mut self, address: u64) {
        if let Err(at) = self.breakpoints.binary_search(&address) {
            self.breakpoints.insert(at, address);
        }
        if let Some(cache) = &mut self.cache {
            cache.tags.keys[slot(address)] = EMPTY;
        }
    }

    pub fn remove_breakpoint(&mut self, address: u64) {
        if let Ok(at) = self.breakpoints.binary_search(&address) {
            self.breakpoints.remove(at);
        }
    }

    fn take_cache(&mut self) -> Cache<P::Instruction> {
        self.cache.take().unwrap_or_else(|| Cache {
            tags: Box::new(Tags { keys: [EMPTY; SLOTS], span: Range { start: u64::MAX, end: 0 } }),
            instructions: vec![P::BLANK; SLOTS],
        })
    }

    pub fn connected<T>(
        &mut self,
        bus: &mut dyn Bus,
        action: impl FnOnce(&mut Self, &mut Port, &mut [P::Instruction]) -> T,
    ) -> T {
        let mut cache = self.take_cache();
        let mut port = Port { bus, tags: &mut cache.tags, clock: self.clock, pc: self.core.pc(), poll_at: 0 };
        let result = action(self, &mut port, &mut cache.instructions);
        self.clock = port.clock;
        self.cache = Some(cache);
        result
    }

    /// Lets the core use the bus between instructions.
    pub fn with_port<T>(&mut self, bus: &mut dyn Bus, action: impl FnOnce(&mut P, &mut Port) -> T) -> T {
        self.connected(bus, |engine, port, _| action(&mut engine.core, port))
    }

    pub fn run(&mut self, bus: &mut dyn Bus, budget: u64) -> Stop {
        let end = self.clock.instructions.saturating_add(budget);
        let Err(stop) = self.connected(bus, |engine, port, instructions| engine.run_until(end, port, instructions));
        // Counting these lets a caller's budget run out even if the program does nothing else.
        self.clock.instructions += u64::from(matches!(stop, Stop::Sleep | Stop::Spin));
        stop
    }

    fn run_until(
        &mut self,
        end: u64,
        port: &mut Port,
        instructions: &mut [P::Instruction],
    ) -> Result<std::convert::Infallible, Stop> {
        let instructions = &mut instructions[..SLOTS];
        loop {
            if port.clock.instructions >= port.poll_at {
                port.pc = self.core.pc();
                let wait = self.core.poll(port)?;
                port.poll_at = port.clock.instructions.saturating_add(wait).min(end);
                if port.clock.instructions >= end {
                    return Err(Stop::Budget);
                }
            }
            port.pc = self.core.pc();
            let slot = slot(port.pc);
            if port.tags.keys[slot] != self.core.code_key() {
                instructions[slot] = self.refill(port)?;
            }
            self.core.execute(&instructions[slot], port)?;
            port.clock.instructions += 1;
        }
    }

    #[inline(never)]
    fn refill(&mut self, port: &mut Port) -> Result<P::Instruction, Stop> {
        let pc = port.pc;
        let is_breakpoint = self.breakpoints.binary_search(&pc).is_ok();
        let visit = (pc, port.clock.instructions);
        if is_breakpoint && self.reported.replace(visit) != Some(visit) {
            return Err(Stop::Breakpoint);
        }
        let instruction = self.core.decode(port)?;
        let Tags { keys, span } = &mut *port.tags;
        keys[slot(pc)] = if is_breakpoint { EMPTY } else { self.core.code_key() };
        *span = span.start.min(pc)..span.end.max(pc.saturating_add(4)).min(u64::MAX - 8);
        Ok(instruction)
    }
}
