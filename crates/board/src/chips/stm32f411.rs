//! The STM32F411: the clock tree with its gates and resets, the ports, and USART1, 2 and 6 with their interrupts.

use barelink_diag::catalog::project::COLD_PERIPHERAL;

use super::Peripherals;
use crate::outside::{Outside, Settings};
use crate::registers::{Registers, Store, bits, locate};
use crate::uart::{Side, Uart, baud_fault};

const INTERNAL_OSCILLATOR: u32 = 16_000_000;
/// What a Nucleo's ST-Link supplies.
const USUAL_CRYSTAL: u32 = 8_000_000;

const RCC_CR: u32 = 0x4002_3800;
const RCC_PLLCFGR: u32 = 0x4002_3804;
const RCC_CFGR: u32 = 0x4002_3808;
const RCC_AHB1ENR: u32 = 0x4002_3830;
const RCC_APB1ENR: u32 = 0x4002_3840;
const RCC_APB2ENR: u32 = 0x4002_3844;
const RCC_BDCR: u32 = 0x4002_3870;
const RCC_CSR: u32 = 0x4002_3874;
/// Each enable register has its reset register this far before it.
const RESET_BEFORE_ENABLE: u32 = 0x20;
const PWR_CSR: u32 = 0x4000_7004;

const GPIO: u32 = 0x4002_0000;
const BLOCK_SIZE: u32 = 0x400;
const PORTS: usize = 8;
const PUPDR: u32 = 0x0c;
const IDR: u32 = 0x10;
const ODR: u32 = 0x14;
const BSRR: u32 = 0x18;
const AFR: u32 = 0x20;
const MODE_OUTPUT: u32 = 1;
const MODE_FUNCTION: u32 = 2;

const SR: u32 = 0x00;
const DR: u32 = 0x04;
const BRR: u32 = 0x08;
const CR1: u32 = 0x0c;
/// The flags in SR, and at the same bits their interrupt enables in CR1.
const RECEIVED: u32 = 1 << 5;
const SENT_AND_EMPTY: u32 = 0b11 << 6;

/// Each word here stands for one bit of a peripheral.
const BIT_BAND: std::ops::Range<u32> = 0x4200_0000..0x4400_0000;

/// A block's bit in an enable register, and in the matching reset register.
#[derive(Clone, Copy)]
struct Gate {
    register: u32,
    bit: u32,
}

struct Usart {
    name: &'static str,
    base: u32,
    gate: Gate,
    interrupt: u32,
    function: u32,
    /// The choices of port and pin for TX, then for RX; the usual one first.
    pins: [&'static [(u8, u32)]; 2],
}

const USARTS: [Usart; 3] = [
    Usart {
        name: "USART2",
        base: 0x4000_4400,
        gate: Gate { register: RCC_APB1ENR, bit: 17 },
        interrupt: 38,
        function: 7,
        pins: [&[(b'A', 2), (b'D', 5)], &[(b'A', 3), (b'D', 6)]],
    },
    Usart {
        name: "USART1",
        base: 0x4001_1000,
        gate: Gate { register: RCC_APB2ENR, bit: 4 },
        interrupt: 37,
        function: 7,
        pins: [&[(b'A', 9), (b'A', 15), (b'B', 6)], &[(b'A', 10), (b'B', 3), (b'B', 7)]],
    },
    Usart {
        name: "USART6",
        base: 0x4001_1400,
        gate: Gate { register: RCC_APB2ENR, bit: 5 },
        interrupt: 71,
        function: 8,
        pins: [&[(b'C', 6), (b'A', 11)], &[(b'C', 7), (b'A', 12)]],
    },
];

pub struct Stm32f411 {
    registers: Registers,
    may_interrupt: bool,
}

struct Port<'a> {
    chip: &'a Stm32f411,
    usart: &'a Usart,
}

impl Gate {
    fn of_port(port: u32) -> Self {
        Self { register: RCC_AHB1ENR, bit: port }
    }

    fn is_in_reset(self, registers: &Registers) -> bool {
        registers.bit(self.register - RESET_BEFORE_ENABLE, self.bit)
    }

    fn is_running(self, registers: &Registers) -> bool {
        registers.bit(self.register, self.bit) && !self.is_in_reset(registers)
    }

    fn missing(self, registers: &Registers, block: &str) -> Vec<String> {
        let Self { register, bit } = self;
        let bus = ["AHB1", "APB1", "APB2"][usize::from(register >= RCC_APB1ENR) + usize::from(register == RCC_APB2ENR)];
        let clock = (!registers.bit(register, bit))
            .then(|| format!("{block}'s clock gate is closed: set bit {bit} of RCC_{bus}ENR ({register:#010x})"));
        let reset = self.is_in_reset(registers).then(|| {
            format!(
                "{block} is held in reset: clear bit {bit} of RCC_{bus}RSTR ({:#010x})",
                register - RESET_BEFORE_ENABLE
            )
        });
        clock.into_iter().chain(reset).collect()
    }
}

fn locate_usart(address: u32) -> Option<&'static Usart> {
    USARTS.iter().find(|usart| address & !(BLOCK_SIZE - 1) == usart.base)
}

/// The register and the bit that a word of the bit band stands for.
fn banded(address: u32) -> Option<(u32, u32)> {
    BIT_BAND.contains(&address).then(|| (0x4000_0000 + (address - BIT_BAND.start) / 128 * 4, address / 4 % 32))
}

impl Stm32f411 {
    pub fn new() -> Self {
        let mut chip = Self { registers: Registers::default(), may_interrupt: false };
        chip.registers.set(RCC_CR, 0x81);
        chip.registers.set(RCC_PLLCFGR, 0x2400_3010);
        (0..2).for_each(|port| chip.reset_port(port));
        chip
    }

    fn reset_port(&mut self, port: u32) {
        let base = GPIO + port * BLOCK_SIZE;
        self.registers.clear(base..base + AFR + 8);
        // The debug port's pins.
        if let Some(&(mode, pull)) = [(0xa800_0000, 0x6400_0000), (0x280, 0x100)].get(port as usize) {
            self.registers.set(base, mode);
            self.registers.set(base + PUPDR, pull);
        }
    }

    fn core_hertz(&self, settings: Settings) -> u32 {
        let (pll, configuration) = (self.registers.get(RCC_PLLCFGR), self.registers.get(RCC_CFGR));
        let crystal = settings.crystal.unwrap_or(USUAL_CRYSTAL);
        let system = match bits(configuration, 0, 2) {
            0 => INTERNAL_OSCILLATOR,
            1 => crystal,
            _ => {
                let input = u64::from(if bits(pll, 22, 1) == 1 { crystal } else { INTERNAL_OSCILLATOR });
                let divisor = bits(pll, 0, 6).max(1) * 2 * (bits(pll, 16, 2) + 1);
                (input * u64::from(bits(pll, 6, 9)) / u64::from(divisor)) as u32
            }
        };
        system >> [0, 1, 2, 3, 4, 6, 7, 8, 9][bits(configuration, 4, 4).saturating_sub(7) as usize]
    }

    fn write_port(&mut self, store: Store, port: u32, outside: &mut Outside) {
        let (base, letter, gate) = (GPIO + port * BLOCK_SIZE, char::from(b'A' + port as u8), Gate::of_port(port));
        if !gate.is_running(&self.registers) {
            let steps = gate.missing(&self.registers, &format!("GPIO{letter}"));
            let message = format!("a write to GPIO{letter} is lost, because the port is not running");
            return outside.warn(&COLD_PERIPHERAL, message, |warning| warning.note(steps.join("\n")));
        }
        match store.address - base {
            BSRR => self
                .registers
                .set(base + ODR, self.registers.get(base + ODR) & !(store.bits >> 16) | store.bits & 0xffff),
            _ => self.registers.store(store),
        }
        let outputs = self.registers.pins_with(base, 16, 2, MODE_OUTPUT);
        outside.drive(port, outputs, self.registers.get(base + ODR), |pin| format!("P{letter}{pin}"));
    }

    fn write_usart(&mut self, store: Store, usart: &Usart, outside: &mut Outside) {
        let (uart, is_data) = (Port { chip: self, usart }, store.address == usart.base + DR);
        if !uart.is_running() {
            outside.write_dead(&uart, is_data);
        } else if is_data {
            outside.transmit(&uart, store.bits as u8);
        } else {
            self.registers.store(store);
        }
    }

    fn write_clock_unit(&mut self, store: Store, outside: &mut Outside) {
        self.registers.store(store);
        outside.set_core_clock(self.core_hertz(outside.settings));
        for usart in &USARTS {
            if usart.gate.is_in_reset(&self.registers) {
                self.registers.clear(usart.base..usart.base + 0x1c);
            }
        }
        for port in 0..PORTS as u32 {
            if Gate::of_port(port).is_in_reset(&self.registers) {
                self.reset_port(port);
            }
        }
    }

    fn interrupt_enables(&self, usart: &Usart) -> u32 {
        self.registers.get(usart.base + CR1) & (RECEIVED | SENT_AND_EMPTY)
    }
}

impl Port<'_> {
    fn status(&self, outside: &mut Outside) -> u32 {
        SENT_AND_EMPTY | if outside.can_receive(self) { RECEIVED } else { 0 }
    }

    fn missing_pin(&self, side: Side) -> Vec<String> {
        let (registers, function) = (&self.chip.registers, self.usart.function);
        let base = |port: u8| GPIO + u32::from(port - b'A') * BLOCK_SIZE;
        let is_connected = |&(port, pin): &(u8, u32)| {
            registers.field(base(port), pin, 2) == MODE_FUNCTION
                && registers.field(base(port) + AFR, pin, 4) == function
        };
        let choices = self.usart.pins[side as usize];
        if choices.iter().any(is_connected) {
            return Vec::new();
        }
        let (port, pin) = choices[0];
        let (letter, half) = (char::from(port), if pin < 8 { "L" } else { "H" });
        let mut steps = Gate::of_port(u32::from(port - b'A')).missing(registers, &format!("GPIO{letter}"));
        steps.push(format!(
            "no pin carries its {}: for P{letter}{pin}, write mode 2 to its field in GPIO{letter}_MODER ({:#010x}) and \
             function {function} to that in GPIO{letter}_AFR{half} ({:#010x})",
            side.pin_name(),
            base(port),
            base(port) + AFR + pin / 8 * 4,
        ));
        steps
    }
}

impl Uart for Port<'_> {
    fn is_running(&self) -> bool {
        self.usart.gate.is_running(&self.chip.registers)
    }

    fn name(&self) -> &'static str {
        self.usart.name
    }

    fn missing(&self, side: Side, settings: Settings) -> Vec<String> {
        let (registers, &Usart { name, base, gate, .. }) = (&self.chip.registers, self.usart);
        let mut steps = [gate.missing(registers, name), self.missing_pin(side)].concat();
        if !self.is_running() {
            return steps;
        }
        let direction = if side == Side::Transmit { (3, "its transmitter", "TE") } else { (2, "its receiver", "RE") };
        for (bit, part, flag) in [(13, "it", "UE"), direction] {
            if !registers.bit(base + CR1, bit) {
                steps.push(format!(
                    "{part} is not enabled: set bit {bit} ({flag}) of {name}_CR1 ({:#010x})",
                    base + CR1
                ));
            }
        }
        let prescaler = bits(registers.get(RCC_CFGR), if gate.register == RCC_APB1ENR { 10 } else { 13 }, 3);
        let clock = self.chip.core_hertz(settings) >> prescaler.saturating_sub(3);
        // With OVER8, the fraction has three bits instead of four.
        let rate = registers.get(base + BRR) & 0xffff;
        let divisor = if registers.bit(base + CR1, 15) { (rate >> 4) * 8 + (rate & 7) } else { rate };
        if let Some(fault) = baud_fault(clock, 1.0, divisor, "BRR", settings) {
            let assumes = settings.crystal.is_none() && registers.bit(RCC_CR, 16);
            steps.push(fault);
            steps.extend(
                assumes.then(|| "this takes the crystal for a Nucleo's 8 MHz; `--crystal` names another".into()),
            );
        }
        steps
    }
}

impl Peripherals for Stm32f411 {
    fn holds(&self, address: u32) -> bool {
        // The first range has the serial number and trim values.
        matches!(address, 0x1fff_0000..0x2000_0000 | 0x4000_0000..0x6000_0000)
    }

    fn read(&mut self, address: u32, outside: &mut Outside) -> Option<u32> {
        if let Some(usart) = locate_usart(address) {
            let uart = Port { chip: self, usart };
            return match address - usart.base {
                _ if !uart.is_running() => Some(outside.read_dead(&uart)),
                SR => Some(uart.status(outside)),
                DR => Some(outside.receive(&uart)),
                _ => None,
            };
        }
        if let Some((register, bit)) = banded(address) {
            return Some(bits(self.read(register, outside).unwrap_or(self.registers.get(register)), bit, 1));
        }
        let stored = self.registers.get(address);
        if let Some((port, offset)) = locate(address, GPIO, BLOCK_SIZE, PORTS) {
            let base = address - offset;
            return Some(match offset {
                _ if !Gate::of_port(port as u32).is_running(&self.registers) => 0,
                IDR => {
                    let outputs = self.registers.pins_with(base, 16, 2, MODE_OUTPUT);
                    // A resistor on the Nucleo holds the button's PC13 high.
                    let high = self.registers.pins_with(base + PUPDR, 16, 2, 1) | u32::from(port == 2) << 13;
                    self.registers.get(base + ODR) & outputs | high & !outputs
                }
                _ => stored,
            });
        }
        // Oscillators are ready, and the clock switches, as soon as they are told to.
        let with_ready_flags = |enables: u32| stored & !(enables << 1) | (stored & enables) << 1;
        match address {
            RCC_CR => Some(with_ready_flags(1 | 1 << 16 | 1 << 24 | 1 << 26)),
            RCC_BDCR | RCC_CSR => Some(with_ready_flags(1)),
            RCC_CFGR => Some(stored & !0b1100 | (stored & 0b11) << 2),
            PWR_CSR => Some(stored | 1 << 14),
            _ => None,
        }
    }

    fn write(&mut self, store: Store, outside: &mut Outside) {
        if let Some((address, bit)) = banded(store.address) {
            self.write(Store { address, bits: (store.bits & 1) << bit, mask: 1 << bit }, outside);
        } else if let Some(usart) = locate_usart(store.address) {
            self.write_usart(store, usart, outside);
            self.may_interrupt = USARTS.iter().any(|usart| self.interrupt_enables(usart) != 0);
        } else if let Some((port, _)) = locate(store.address, GPIO, BLOCK_SIZE, PORTS) {
            self.write_port(store, port as u32, outside);
        } else if locate(store.address, RCC_CR, BLOCK_SIZE, 1).is_some() {
            self.write_clock_unit(store, outside);
        } else {
            self.registers.store(store);
        }
    }

    fn registers(&self) -> &Registers {
        &self.registers
    }

    fn core_clock(&self, outside: &Outside) -> u32 {
        self.core_hertz(outside.settings)
    }

    fn may_interrupt(&self) -> bool {
        self.may_interrupt
    }

    fn interrupts(&self, outside: &mut Outside, set: &mut dyn FnMut(u32, bool)) {
        for usart in &USARTS {
            let enables = self.interrupt_enables(usart);
            set(usart.interrupt, enables != 0 && Port { chip: self, usart }.status(outside) & enables != 0);
        }
    }
}
