//! The LPC2148: the PLL, bus divider and power control, the pin functions, both kinds of GPIO, UART0 and UART1, and
//! the counters of the two timers.

use super::Peripherals;
use crate::outside::{Outside, Settings};
use crate::registers::{Registers, Store, bits, locate};
use crate::uart::{Side, Uart, Uart16550};

const USUAL_CRYSTAL: u32 = 12_000_000;
/// The core's PLL, then the one for USB.
const PLLS: u32 = 0xe01f_c080;
const PLL_SIZE: u32 = 0x20;
const PLL_CONFIGURATION: u32 = 0x04;
const PLL_STATUS: u32 = 0x08;
const PLL_FEED: u32 = 0x0c;
const POWER: u32 = 0xe01f_c0c4;
const BUS_DIVIDER: u32 = 0xe01f_c100;
/// One bit for each port hands it from the legacy registers to the fast ones.
const FAST_GPIO_SELECT: u32 = 0xe01f_c1a0;
const PIN_FUNCTIONS: u32 = 0xe002_c000;

const LEGACY_GPIO: u32 = 0xe002_8000;
const FAST_GPIO: u32 = 0x3fff_c000;
const FAST_MASK: u32 = 0x10;

const TIMERS: u32 = 0xe000_4000;
const UARTS: u32 = 0xe000_c000;
const BLOCK_SIZE: u32 = 0x4000;
const TIMER_CONTROL: u32 = 0x04;
const TIMER_COUNT: u32 = 0x08;
const TIMER_PRESCALER: u32 = 0x0c;
const UART_FRACTION: u32 = 0x28;

/// Where a port's registers lie.
struct PortRegisters {
    direction: u32,
    pins: u32,
    set: u32,
    clear: u32,
}

pub struct Lpc2148 {
    registers: Registers,
    uarts: [Uart16550; 2],
    /// For each timer, the cycle at which its count was last stored.
    counted_to: [u64; 2],
}

struct Port<'a> {
    chip: &'a Lpc2148,
    index: usize,
}

/// The port that `address` belongs to, and whether through its fast registers.
fn locate_port(address: u32) -> Option<(u32, bool)> {
    let legacy = locate(address, LEGACY_GPIO, 0x10, 2).map(|(port, _)| (port as u32, false));
    legacy.or_else(|| locate(address, FAST_GPIO, 0x20, 2).map(|(port, _)| (port as u32, true)))
}

fn port_registers(port: u32, fast: bool) -> PortRegisters {
    let (legacy, base) = (LEGACY_GPIO + port * 0x10, FAST_GPIO + port * 0x20);
    match fast {
        true => PortRegisters { direction: base, pins: base + 0x14, set: base + 0x18, clear: base + 0x1c },
        false => PortRegisters { pins: legacy, set: legacy + 0x04, direction: legacy + 0x08, clear: legacy + 0x0c },
    }
}

impl Lpc2148 {
    pub fn new() -> Self {
        let mut registers = Registers::default();
        // Unlike most chips, this one starts with its peripherals powered.
        registers.set(POWER, 0x0018_17be);
        Self { registers, uarts: [Uart16550::with_divisor(1); 2], counted_to: [0; 2] }
    }

    fn clock(&self, settings: Settings) -> u32 {
        let status = self.registers.get(PLLS + PLL_STATUS);
        let multiplier = if bits(status, 8, 2) == 0b11 { bits(status, 0, 5) + 1 } else { 1 };
        settings.crystal.unwrap_or(USUAL_CRYSTAL).saturating_mul(multiplier)
    }

    fn bus_divider(&self) -> u32 {
        [4, 1, 2, 4][bits(self.registers.get(BUS_DIVIDER), 0, 2) as usize]
    }

    /// Brings a timer's stored count up to now.
    fn count(&mut self, timer: usize, cycle: u64) {
        let base = TIMERS + timer as u32 * BLOCK_SIZE;
        let control = self.registers.get(base + TIMER_CONTROL) & 3;
        if control != 1 || !self.registers.bit(POWER, 1 + timer as u32) {
            self.counted_to[timer] = cycle;
            if control & 2 != 0 {
                self.registers.set(base + TIMER_COUNT, 0);
            }
            return;
        }
        let period = u64::from(self.bus_divider()) * (u64::from(self.registers.get(base + TIMER_PRESCALER)) + 1);
        let elapsed = cycle.saturating_sub(self.counted_to[timer]);
        if elapsed >= period {
            self.counted_to[timer] += elapsed / period * period;
            let count = self.registers.get(base + TIMER_COUNT);
            self.registers.set(base + TIMER_COUNT, count.wrapping_add((elapsed / period) as u32));
        }
    }

    /// A change to the PLL takes effect when 0xaa and 0x55 follow it. The PLL locks at once.
    fn feed(&mut self, pll: u32, value: u32) {
        if (self.registers.get(pll + PLL_FEED), value) == (0xaa, 0x55) {
            let (control, configuration) = (self.registers.get(pll) & 3, self.registers.get(pll + PLL_CONFIGURATION));
            self.registers.set(pll + PLL_STATUS, configuration & 0x7f | control << 8 | (control & 1) << 10);
        }
    }

    /// The port's outputs and its output latch, which is kept in the SET register.
    fn drive_of(&self, port: u32) -> (u32, u32) {
        let at = port_registers(port, self.registers.bit(FAST_GPIO_SELECT, port));
        let gpio = if port == 0 { self.registers.pins_with(PIN_FUNCTIONS, 32, 2, 0) } else { 0xffff_0000 };
        (self.registers.get(at.direction) & gpio, self.registers.get(at.set))
    }

    fn write_port(&mut self, store: Store, port: u32, fast: bool) {
        let at = port_registers(port, fast);
        let reached = store.mask & if fast { !self.registers.get(at.direction + FAST_MASK) } else { u32::MAX };
        let (latch, bits) = (self.registers.get(at.set), store.bits & reached);
        match store.address {
            address if address == at.set => self.registers.set(at.set, latch | bits),
            address if address == at.clear => self.registers.set(at.set, latch & !bits),
            address if address == at.pins => self.registers.set(at.set, latch & !reached | bits),
            _ => self.registers.store(store),
        }
    }
}

impl Port<'_> {
    fn power_bit(&self) -> u32 {
        3 + self.index as u32
    }
}

impl Uart for Port<'_> {
    fn is_running(&self) -> bool {
        self.chip.registers.bit(POWER, self.power_bit())
    }

    fn name(&self) -> &'static str {
        ["UART0", "UART1"][self.index]
    }

    fn missing(&self, side: Side, settings: Settings) -> Vec<String> {
        let registers = &self.chip.registers;
        let mut steps = Vec::new();
        let pin = 8 * self.index as u32 + u32::from(side == Side::Receive);
        if registers.field(PIN_FUNCTIONS, pin, 2) != 1 {
            let place = format!("bits {}:{} of PINSEL0 ({PIN_FUNCTIONS:#010x})", 2 * pin + 1, 2 * pin);
            steps.push(format!("no pin carries its {}: for P0.{pin}, write function 1 to {place}", side.pin_name()));
        }
        if !self.is_running() {
            steps.push(format!("its clock is off: set bit {} of PCONP ({POWER:#010x})", self.power_bit()));
            return steps;
        }
        let divider = registers.get(UARTS + self.index as u32 * BLOCK_SIZE + UART_FRACTION);
        let fraction = 1.0 + f64::from(bits(divider, 0, 4)) / f64::from(bits(divider, 4, 4).max(1));
        let clock = self.chip.clock(settings) / self.chip.bus_divider();
        steps.extend(self.chip.uarts[self.index].missing(clock, fraction, settings));
        steps
    }
}

impl Peripherals for Lpc2148 {
    fn holds(&self, address: u32) -> bool {
        matches!(address, FAST_GPIO..0x4000_0000 | 0xe000_0000..0xe020_0000 | 0xffff_f000..)
    }

    fn read(&mut self, address: u32, outside: &mut Outside) -> Option<u32> {
        if let Some((index, offset)) = locate(address, UARTS, BLOCK_SIZE, 2) {
            return self.uarts[index].read(offset, &Port { chip: self, index }, outside);
        }
        if let Some((timer, TIMER_COUNT)) = locate(address, TIMERS, BLOCK_SIZE, 2) {
            self.count(timer, outside.cycle);
            return Some(self.registers.get(address));
        }
        let (port, _) = locate_port(address).filter(|&(port, fast)| port_registers(port, fast).pins == address)?;
        let ((outputs, latch), pulled_up) = (self.drive_of(port), if port == 1 { 0xffff_0000 } else { 0 });
        Some(latch & outputs | pulled_up & !outputs)
    }

    fn write(&mut self, store: Store, outside: &mut Outside) {
        if let Some((index, offset)) = locate(store.address, UARTS, BLOCK_SIZE, 2) {
            let uart = Port { chip: self, index };
            let is_running = uart.is_running();
            self.uarts[index] = self.uarts[index].written(offset, store.bits, &uart, outside);
            if is_running {
                self.registers.store(store);
            }
            return;
        }
        (0..2).for_each(|timer| self.count(timer, outside.cycle));
        if let Some((pll, PLL_FEED)) = locate(store.address, PLLS, PLL_SIZE, 2) {
            self.feed(PLLS + pll as u32 * PLL_SIZE, store.bits);
            outside.set_core_clock(self.clock(outside.settings));
        }
        match locate_port(store.address) {
            Some((port, fast)) => self.write_port(store, port, fast),
            None => self.registers.store(store),
        }
        for port in 0..2 {
            let (outputs, levels) = self.drive_of(port);
            outside.drive(port, outputs, levels, |pin| format!("P{port}.{pin}"));
        }
    }

    fn registers(&self) -> &Registers {
        &self.registers
    }

    fn core_clock(&self, outside: &Outside) -> u32 {
        self.clock(outside.settings)
    }
}
