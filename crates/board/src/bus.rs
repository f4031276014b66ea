//! Routes the core's accesses to memory or to the chip's peripherals.

use barelink_diag::catalog::project::NOT_SIMULATED;
use barelink_sim::{Access, Bus, BusError, Memory, Value};

use crate::chips::Peripherals;
use crate::outside::Outside;
use crate::registers::Store;

/// This many reads in a row of one register without a model are a wait for it.
const POLLS_OF_A_WAIT: u32 = 100_000;

pub struct BoardBus {
    pub memory: Memory,
    pub peripherals: Box<dyn Peripherals>,
    pub outside: Outside,
    /// An access can change an interrupt line, which only the board can tell the core. So while interrupts are in
    /// use, the bus halts before each access to a peripheral, and the board runs that one instruction with this set.
    pub is_stepping: bool,
    polled: (u32, u32),
}

impl BoardBus {
    pub fn new(memory: Memory, peripherals: Box<dyn Peripherals>, outside: Outside) -> Self {
        Self { memory, peripherals, outside, is_stepping: false, polled: (0, 0) }
    }

    /// A register as a debugger sees it: reading it takes no input from the firmware.
    pub fn peek(&mut self, address: u64) -> Option<u8> {
        let word = u32::try_from(address & !3).ok().filter(|&word| self.peripherals.holds(word))?;
        let mut detached = Outside::default();
        detached.cycle = self.outside.cycle;
        let value = self.peripherals.read(word, &mut detached).unwrap_or(self.peripherals.registers().get(word));
        Some(value.to_le_bytes()[address as usize & 3])
    }

    /// The address of the register that an access begins in.
    fn begin(&mut self, access: Access) -> Result<u32, BusError> {
        let holds = |word: &u32| self.peripherals.holds(*word) && self.memory.kind(access.address).is_none();
        let word = u32::try_from(access.address & !3).ok().filter(holds).ok_or(BusError::Fault)?;
        if self.peripherals.may_interrupt() && !self.is_stepping {
            return Err(BusError::Halt);
        }
        (self.outside.pc, self.outside.cycle) = (access.pc, access.cycle);
        Ok(word)
    }

    fn read_register(&mut self, address: u32) -> u64 {
        self.peripherals.read(address, &mut self.outside).unwrap_or_else(|| self.read_unmodelled(address)).into()
    }

    fn read_unmodelled(&mut self, address: u32) -> u32 {
        self.polled = (address, if self.polled.0 == address { self.polled.1.saturating_add(1) } else { 1 });
        let value = self.peripherals.registers().get(address);
        if self.polled.1 == POLLS_OF_A_WAIT {
            let message =
                format!("the program waits on the register at {address:#010x}, which the simulator never changes");
            self.outside.warn(&NOT_SIMULATED, message, |warning| warning.note(format!("it reads as {value:#x}")));
        }
        value
    }

    #[inline(never)]
    fn load_register(&mut self, access: Access) -> Result<Value, BusError> {
        let word = self.begin(access)?;
        let mut bits = self.read_register(word) >> (access.address % 4 * 8);
        if access.size == 8 {
            bits |= self.read_register(word.wrapping_add(4)) << 32;
        }
        Ok(Value::known(bits & access.mask()))
    }

    #[inline(never)]
    fn store_register(&mut self, access: Access, value: Value) -> Result<(), BusError> {
        let (word, shift) = (self.begin(access)?, access.address % 4 * 8);
        let (bits, mask) = ((value.bits & access.mask()) << shift, access.mask() << shift);
        (self.polled.1, self.outside.deaf) = (0, None);
        for (address, half) in [(word, 0), (word.wrapping_add(4), 32)].into_iter().filter(|(_, half)| mask >> half != 0)
        {
            let store = Store { address, bits: (bits >> half) as u32, mask: (mask >> half) as u32 };
            self.peripherals.write(store, &mut self.outside);
        }
        Ok(())
    }
}

impl Bus for BoardBus {
    fn fetch(&mut self, address: u64) -> Result<u16, BusError> {
        self.memory.fetch(address)
    }

    fn load(&mut self, access: Access) -> Result<Value, BusError> {
        match self.memory.read(access.address, access.size) {
            Some(value) => Ok(value),
            None => self.load_register(access),
        }
    }

    fn store(&mut self, access: Access, value: Value) -> Result<(), BusError> {
        if self.memory.write(access.address, access.size, value) { Ok(()) } else { self.store_register(access, value) }
    }
}
