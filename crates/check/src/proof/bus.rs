//! The memory that the program sees, and everything that is watched as it runs.

use std::ops::Range;

use barelink_sim::{Access, Bus, BusError, Call, Decides, Fill, Kind, Memory, Origin, UndefinedUse, Value};
use foldhash::{HashMap, HashSet};

use super::devices::Devices;
use super::duties::Duties;
use super::ledger::{Ledger, Phase};
use crate::memory_map::{Medium, load_range, overlap, run_range};
use crate::program::Program;

/// Where no script says how far RAM reaches, this much after the last section is room for a heap.
const ASSUMED_HEAP: u64 = 256 << 10;

/// Programming flash takes a look at its controller more often than once in this many bytes.
const LONGEST_FLASH_WRITE: u64 = 16 << 10;
/// Farther apart than this, two addresses may be in different memories, or different views of one.
pub const SAME_FLASH: u64 = 1 << 20;

/// The register that turns a Cortex-M's FPU on.
pub const CPACR: u64 = 0xe000_ed88;

/// Why the bus stopped the core.
#[derive(Clone, Copy)]
pub enum Halt {
    /// An access outside known RAM, which may be to a stack.
    Unmapped(u64),
    Undefined(UndefinedUse),
    /// Between two calls, the stack pointer sank into a section of variables.
    StackSank(Call, Call),
    /// A loop that began at this address in flash stores on and on, as if to RAM.
    FillsFlash(u64),
}

/// The call that ran a constructor from its list, and the call of the function that made it.
#[derive(Clone, Copy)]
pub struct Walk {
    pub pc: u64,
    pub caller: Option<u64>,
}

#[derive(Clone)]
pub struct ProofBus<'r> {
    duties: &'r Duties<'r>,
    /// The first that holds an address counts. Everything else is a peripheral.
    zones: Vec<(Range<u64>, Medium)>,
    flash: Vec<(u64, &'r [u8])>,
    ram: Memory,
    /// Where the undefined values in RAM came from, by word.
    origins: HashMap<u64, Origin>,
    variables: Vec<Range<u64>>,
    /// The blocks outside RAM that are known to hold no stack.
    vetted: HashSet<u64>,
    /// The neighbouring stores that began in flash, since the last read of a peripheral.
    flash_fill: Option<Range<u64>>,
    pub ledger: Ledger<'r>,
    pub devices: Devices,
    pub halt: Option<Halt>,
    pub executed: HashSet<u64>,
    /// The places in the image from which the program read a section's load address or end, or CPACR's address.
    constants_read: HashSet<u64>,
    bounds: Vec<u64>,
    pub first_stack: Option<u64>,
    pub last_call: Option<Call>,
    /// The calls that have not returned, as far as their stack pointers show.
    pub open_calls: Vec<Call>,
    /// By constructor.
    walks: HashMap<u64, Walk>,
    /// The first constructor that two different walks of its list have run.
    pub run_twice: Option<(u64, [Walk; 2])>,
    /// The address and value of the latest load from memory.
    pub last_load: (u64, u64),
    /// The first unaligned word that the core was allowed to load while RAM was owed its values.
    pub unaligned_load: Option<Access>,
    /// A mask of the registers that were stored with the value that they had at the start.
    pub saved_registers: u32,
    /// A guess at a peripheral, or junk in RAM, has decided a branch.
    pub has_guessed: bool,
    /// The latest instruction whose address was a guess.
    pub guessed_address_at: Option<u64>,
    /// The target of a jump has been a guess.
    pub has_guessed_jump: bool,
    /// Memory may have been changed, or left unchanged, in a way that the chip would not.
    pub is_astray: bool,
}

impl<'r> ProofBus<'r> {
    pub fn new<'p: 'r>(program: &Program<'p>, duties: &'r Duties<'r>) -> Self {
        let areas = program.map.areas.iter().map(|area| (area.range.clone(), area.medium.unwrap_or(Medium::Ram)));
        let mut zones: Vec<_> = areas.collect();
        if !program.map.is_bounded {
            let ends: Vec<u64> = zones.iter().filter(|zone| zone.1 == Medium::Ram).map(|zone| zone.0.end).collect();
            zones.extend(ends.into_iter().map(|end| (end..end.saturating_add(ASSUMED_HEAP), Medium::Ram)));
        }
        // An emulated board's only memory may be called flash, and hold the variables all the same.
        if zones.iter().all(|zone| zone.1 == Medium::Flash) {
            zones.iter_mut().for_each(|zone| zone.1 = Medium::Ram);
        }
        let bounds = duties.sections.iter().flat_map(|it| [it.section.load_address.0, run_range(it.section).end]);
        let mut bus = Self {
            duties,
            zones,
            flash: Vec::new(),
            ram: Memory::default(),
            origins: HashMap::default(),
            variables: duties.sections.iter().map(|duty| run_range(duty.section)).collect(),
            vetted: HashSet::default(),
            flash_fill: None,
            ledger: Ledger::new(duties),
            devices: Devices::default(),
            halt: None,
            executed: HashSet::default(),
            constants_read: HashSet::default(),
            bounds: bounds.collect(),
            first_stack: None,
            last_call: None,
            open_calls: Vec::new(),
            walks: HashMap::default(),
            run_twice: None,
            last_load: (0, 0),
            unaligned_load: None,
            saved_registers: 0,
            has_guessed: false,
            guessed_address_at: None,
            has_guessed_jump: false,
            is_astray: false,
        };
        for section in program.loaded_sections().filter(|section| program.is_stored(section)) {
            bus.place(load_range(section).start, section.data);
        }
        for section in &duties.preloaded {
            if section.is_loaded() {
                bus.place(section.run_address.0, section.data);
            } else if section.size <= super::duties::MAX_BYTES {
                bus.fill_ram(section.run_address.0, &vec![0; section.size as usize]);
            }
        }
        bus
    }

    fn place(&mut self, address: u64, bytes: &'r [u8]) {
        if self.medium(address) == Some(Medium::Flash) {
            self.flash.push((address, bytes));
        } else {
            self.fill_ram(address, bytes);
        }
    }

    fn fill_ram(&mut self, address: u64, bytes: &[u8]) {
        self.back(address..address.saturating_add(bytes.len() as u64));
        self.ram.write_bytes(address, bytes);
    }

    /// A script may claim any amount of RAM, so only the parts that are written exist.
    fn back(&mut self, range: Range<u64>) {
        const WINDOW: u64 = 4 << 20;
        for start in (range.start / WINDOW * WINDOW..range.end).step_by(WINDOW as usize) {
            if self.ram.kind(start).is_none() {
                self.ram.map(start..start.saturating_add(WINDOW), Kind::Ram);
            }
        }
    }

    pub fn medium(&self, address: u64) -> Option<Medium> {
        self.zones.iter().find(|zone| zone.0.contains(&address)).map(|zone| zone.1)
    }

    pub fn add_ram(&mut self, range: Range<u64>) {
        self.zones.push((range, Medium::Ram));
    }

    pub fn vet(&mut self, address: u64) {
        self.vetted.insert(address >> 8);
    }

    /// Whether the image holds `value` in code that has not run, or in a word that nothing has read.
    pub fn has_unused_constant(&self, program: &Program, value: u64) -> bool {
        let is_unused = |place: &u64| !self.executed.contains(place) && !self.constants_read.contains(place);
        crate::code::places_of_constant(program, value).iter().any(is_unused)
    }

    /// Whether the stack pointer has come down into a section of variables.
    pub fn has_sunk(&self, before: Call, now: Call) -> bool {
        let is_entered = |range: &Range<u64>| range.contains(&now.sp.bits) && before.sp.bits >= range.end;
        now.sp.bits < before.sp.bits && self.variables.iter().any(is_entered)
    }

    /// Changes whenever the program does something new.
    pub fn progress(&self) -> u64 {
        (self.executed.len() as u64).wrapping_sub(self.ledger.outstanding)
    }

    /// For a call through a pointer. One from the same code as before belongs to a restart.
    fn note_walk(&mut self, call: Call) {
        if self.duties.constructor_at(call.target).is_some_and(|it| it.slot == Some(self.last_load.0)) {
            let walk = Walk { pc: call.pc, caller: self.open_calls.last().map(|open| open.pc) };
            let first = *self.walks.entry(call.target).or_insert(walk);
            if first.pc != walk.pc || first.caller.zip(walk.caller).is_some_and(|(one, other)| one != other) {
                self.run_twice.get_or_insert((call.target, [first, walk]));
            }
        }
    }

    /// The kind of memory that holds all of `range`, if one does.
    fn medium_of(&self, range: &Range<u64>) -> Option<Medium> {
        let (zone, medium) = self.zones.iter().find(|zone| overlap(&zone.0, range))?;
        (zone.start <= range.start && range.end <= zone.end).then_some(*medium)
    }

    fn note_load(&mut self, address: u64, bits: u64) {
        if bits == CPACR || self.ledger.outstanding > 0 && self.bounds.contains(&bits) {
            self.constants_read.insert(address);
        }
    }

    fn halt_unless_vetted(&mut self, address: u64) -> Result<(), BusError> {
        if self.vetted.contains(&(address >> 8)) { Ok(()) } else { self.stop(Halt::Unmapped(address)) }
    }

    fn follow_flash_fill(&mut self, access: Access, medium: Option<Medium>) -> Result<(), BusError> {
        const WIDEST_STRIDE: u64 = 64;
        let end = access.range().end;
        let running = self.flash_fill.take().filter(|fill| fill.end.abs_diff(access.address) <= WIDEST_STRIDE);
        let may_begin = medium == Some(Medium::Flash) && self.ledger.phase == Phase::StartUp;
        self.flash_fill =
            running.map(|fill| fill.start).or(may_begin.then_some(access.address)).map(|start| start..end);
        match &self.flash_fill {
            Some(fill) if fill.end.saturating_sub(fill.start) > LONGEST_FLASH_WRITE => {
                self.stop(Halt::FillsFlash(fill.start))
            }
            _ => Ok(()),
        }
    }

    fn stop(&mut self, halt: Halt) -> Result<(), BusError> {
        self.halt = Some(halt);
        Err(BusError::Halt)
    }

    fn flash_from(&self, address: u64) -> Option<&'r [u8]> {
        let rest = |&(start, bytes): &(u64, &'r [u8])| bytes.get(usize::try_from(address.checked_sub(start)?).ok()?..);
        self.flash.iter().filter_map(rest).find(|rest| !rest.is_empty())
    }

    /// What the image does not fill may be erased, or hold a boot loader or calibration data.
    fn read_flash(&self, address: u64, size: u8) -> Value {
        let mut value = Value { bits: 0, undefined: 0, origin: Origin::Memory(address as u32) };
        let run = self.flash_from(address).unwrap_or_default();
        if let Some(&bytes) = run.first_chunk() {
            return Value { bits: u64::from_le_bytes(bytes) & u64::MAX >> (64 - 8 * size), ..value };
        }
        for index in 0..usize::from(size) {
            let byte = run.get(index).or_else(|| self.flash_from(address.wrapping_add(index as u64))?.first());
            value.bits |= u64::from(*byte.unwrap_or(&0xff)) << (8 * index);
            value.undefined |= if byte.is_none() { 0xff << (8 * index) } else { 0 };
        }
        value
    }

    fn read_ram(&mut self, access: Access, verb: &'static str) -> Value {
        let mut value = self
            .ram
            .read(access.address, access.size)
            .unwrap_or(Value { bits: 0, ..Value::unknown(Origin::Memory(access.address as u32)) });
        if !value.is_defined() {
            value.origin = self.origins.get(&(access.address & !3)).copied().unwrap_or(value.origin);
        }
        let is_settled = self.ledger.outstanding == 0 && value.is_defined();
        self.ledger.lost_writes.read(access);
        if is_settled { value } else { self.ledger.read(access, verb, value) }
    }
}

impl Bus for ProofBus<'_> {
    fn fetch(&mut self, address: u64) -> Result<u16, BusError> {
        let value = match self.medium(address).ok_or(BusError::Fault)? {
            Medium::Flash => self.read_flash(address, 2),
            Medium::Ram => self.read_ram(Access { pc: address, address, size: 2, cycle: 0 }, "runs"),
        };
        if !value.is_defined() {
            return Err(BusError::Fault);
        }
        if self.executed.insert(address)
            && self.ledger.phase == Phase::StartUp
            && self.duties.constructor_at(address).is_some_and(|it| !it.is_early)
        {
            self.ledger.phase = Phase::Constructors;
        }
        Ok(value.bits as u16)
    }

    fn load(&mut self, access: Access) -> Result<Value, BusError> {
        let value = match self.medium(access.address) {
            Some(Medium::Ram) => self.read_ram(access, "reads"),
            Some(Medium::Flash) => self.read_flash(access.address, access.size),
            None => {
                self.halt_unless_vetted(access.address)?;
                // A copy runs past the end of its source, too.
                self.flash_fill.take_if(|fill| access.address.abs_diff(fill.end) > SAME_FLASH);
                let progress = self.progress();
                return Ok(self.devices.load(access, progress));
            }
        };
        self.last_load = (access.address, value.bits);
        if self.ledger.outstanding > 0 {
            self.ledger.sweeps.loaded(access.address, value);
            if access.size >= 4 && !access.address.is_multiple_of(4) {
                self.unaligned_load.get_or_insert(access);
            }
        }
        self.note_load(access.address, value.bits);
        Ok(value)
    }

    fn store(&mut self, access: Access, value: Value) -> Result<(), BusError> {
        if let (false, Origin::Register(number)) = (value.is_defined(), value.origin) {
            self.saved_registers |= 1 << (number % 32);
        }
        let medium = self.medium(access.address);
        if medium != Some(Medium::Ram) {
            self.halt_unless_vetted(access.address)?;
            self.follow_flash_fill(access, medium)?;
            if medium.is_none() {
                self.ledger.wrote_device();
                self.devices.store(access, value);
            }
            return Ok(());
        }
        self.is_astray |= self.guessed_address_at == Some(access.pc);
        if !value.is_defined() {
            self.origins.insert(access.address & !3, value.origin);
        }
        self.ledger.write(access, value);
        if !self.ram.write(access.address, access.size, value) {
            self.back(access.range());
            self.ram.write(access.address, access.size, value);
        }
        Ok(())
    }

    fn is_plain(&self, range: Range<u64>, is_store: bool) -> bool {
        match self.medium_of(&range) {
            Some(Medium::Ram) => self.ledger.is_at_rest(&range),
            medium => medium.is_some() && !is_store,
        }
    }

    fn load_block(&mut self, address: u64, size: u8, bytes: &mut [u8]) -> bool {
        let range = address..address + bytes.len() as u64;
        let is_read = match self.medium_of(&range) {
            Some(Medium::Ram) => self.ledger.is_at_rest(&range) && self.ram.read_defined(address, bytes),
            Some(Medium::Flash) => self
                .flash_from(address)
                .and_then(|run| run.get(..bytes.len()))
                .map(|run| bytes.copy_from_slice(run))
                .is_some(),
            None => false,
        };
        if is_read && size >= 4 {
            for (place, word) in range.step_by(size.into()).zip(bytes.chunks_exact(size.into())) {
                self.note_load(place, word.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)));
            }
        }
        is_read
    }

    fn store_block(&mut self, fill: Fill) -> bool {
        let range = fill.address..fill.address + fill.bytes.len() as u64;
        let is_taken = self.medium_of(&range) == Some(Medium::Ram) && self.ledger.write_block(range, fill);
        if is_taken {
            self.fill_ram(fill.address, fill.bytes);
        }
        is_taken
    }

    fn call(&mut self, call: Call) {
        self.ledger.called(call);
        if !call.sp.is_defined() {
            return;
        }
        self.first_stack.get_or_insert(call.sp.bits);
        while self.open_calls.pop_if(|open| open.sp.bits <= call.sp.bits).is_some() {}
        if self.last_load.1 & !1 == call.target {
            self.note_walk(call);
        }
        self.open_calls.push(call);
        if let Some(before) = self.last_call.replace(call).filter(|&before| self.has_sunk(before, call)) {
            self.halt.get_or_insert(Halt::StackSank(before, call));
        }
    }

    fn undefined_use(&mut self, used: UndefinedUse) -> Result<(), BusError> {
        let Origin::Memory(word) = used.origin else { return self.stop(Halt::Undefined(used)) };
        self.has_guessed = true;
        match used.decides {
            Decides::Branch => self.devices.decided(word),
            Decides::Address => self.guessed_address_at = Some(used.pc),
            Decides::JumpTarget => self.has_guessed_jump = true,
        }
        Ok(())
    }
}
