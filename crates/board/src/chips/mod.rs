//! The peripherals of each chip, behind one trait.

mod f133;
mod lpc2148;
mod stm32f411;

use barelink_chips::Chip;

use crate::outside::Outside;
use crate::registers::{Registers, Store};

/// Addresses are those of whole words.
pub trait Peripherals {
    /// Whether the chip has registers at this address. Elsewhere, an access faults.
    fn holds(&self, address: u32) -> bool;
    /// `None` for a register without a model.
    fn read(&mut self, address: u32, outside: &mut Outside) -> Option<u32>;
    fn write(&mut self, store: Store, outside: &mut Outside);
    fn registers(&self) -> &Registers;
    /// How many instructions make a second after a reset.
    fn core_clock(&self, outside: &Outside) -> u32;

    /// Whether the firmware has enabled a source of interrupts.
    fn may_interrupt(&self) -> bool {
        false
    }

    /// Reports the level of each interrupt line.
    fn interrupts(&self, _outside: &mut Outside, _set: &mut dyn FnMut(u32, bool)) {}

    /// Whether the firmware has asked the chip to reset itself.
    fn wants_reset(&self) -> bool {
        false
    }
}

/// The peripherals as they are after power-on.
pub fn cold(chip: &Chip) -> Box<dyn Peripherals> {
    match chip.name {
        "F133" => Box::new(f133::F133::new()),
        "LPC2148" => Box::new(lpc2148::Lpc2148::new()),
        name if name.starts_with("STM32F411") => Box::new(stm32f411::Stm32f411::new()),
        _ => Box::new(Unmodelled { registers: Registers::default(), is_cortex_m: chip.core.is_cortex_m() }),
    }
}

/// A chip whose registers only hold what is written to them.
struct Unmodelled {
    registers: Registers,
    is_cortex_m: bool,
}

impl Peripherals for Unmodelled {
    fn holds(&self, address: u32) -> bool {
        // Vendors keep serial numbers and trim values below the SRAM.
        !self.is_cortex_m || matches!(address, 0x1000_0000..0x2000_0000 | 0x4000_0000..0x6000_0000)
    }

    fn read(&mut self, _: u32, _: &mut Outside) -> Option<u32> {
        None
    }

    fn write(&mut self, store: Store, _: &mut Outside) {
        self.registers.store(store);
    }

    fn registers(&self) -> &Registers {
        &self.registers
    }

    fn core_clock(&self, _: &Outside) -> u32 {
        16_000_000
    }
}
