//! The Allwinner F133: the UARTs' clock and reset, the pin controller, UART0 to UART5, and the soft reset.

use barelink_fel::{SID, SOFT_RESET};

use super::Peripherals;
use crate::outside::{Outside, Settings};
use crate::registers::{Registers, Store, bits, locate};
use crate::uart::{Side, Uart, Uart16550};

const CRYSTAL: u32 = 24_000_000;
const APB1_CLOCK: u32 = 0x0200_1524;
const PSI_CLOCK: u32 = 0x0200_1510;
const UART_GATE_AND_RESET: u32 = 0x0200_190c;
/// The boot ROM leaves PLL_PERI at this rate.
const PERIPHERAL_PLL: u32 = 600_000_000;

const GPIO: u32 = 0x0200_0000;
const PORT_SIZE: u32 = 0x30;
const DATA: u32 = 0x10;
const PULL: u32 = 0x24;
/// How many pins ports A to G have.
const PINS: [u32; 7] = [0, 13, 8, 23, 18, 7, 19];
const OUTPUT: u32 = 1;
const PULL_UP: u32 = 1;

const UARTS: u32 = 0x0250_0000;
const UART_SIZE: u32 = 0x400;
const UART_STATUS: u32 = 0x7c;
const UART_NAMES: [&str; 6] = ["UART0", "UART1", "UART2", "UART3", "UART4", "UART5"];
/// For each UART, the usual choice first: the port, the TX and RX pins, and their function.
const UART_PINS: [&[(u8, u32, u32, u32)]; 6] = [
    &[(b'E', 2, 3, 6), (b'F', 2, 4, 3), (b'B', 0, 1, 6), (b'B', 8, 9, 6), (b'G', 17, 18, 7)],
    &[(b'G', 6, 7, 2), (b'G', 12, 13, 7), (b'E', 10, 11, 3), (b'D', 21, 22, 4), (b'B', 8, 9, 7)],
    &[(b'D', 1, 2, 5), (b'E', 2, 3, 3), (b'C', 0, 1, 2), (b'B', 0, 1, 7), (b'G', 17, 18, 2)],
    &[(b'B', 6, 7, 7), (b'C', 6, 7, 4), (b'D', 10, 11, 5), (b'E', 8, 9, 5), (b'G', 0, 1, 3), (b'G', 8, 9, 5)],
    &[(b'B', 2, 3, 7), (b'D', 7, 8, 5), (b'E', 4, 5, 3), (b'G', 2, 3, 5)],
    &[(b'B', 4, 5, 7), (b'D', 5, 6, 5), (b'E', 6, 7, 3), (b'G', 4, 5, 3)],
];

pub struct F133 {
    registers: Registers,
    uarts: [Uart16550; 6],
}

struct Port<'a> {
    chip: &'a F133,
    index: usize,
}

fn port_base(letter: u8) -> u32 {
    GPIO + u32::from(letter - b'A') * PORT_SIZE
}

impl F133 {
    pub fn new() -> Self {
        let mut registers = Registers::default();
        // Every pin is off, except the four that the ROM gives to JTAG.
        for letter in b'B'..=b'G' {
            (0..4).for_each(|word| registers.set(port_base(letter) + 4 * word, u32::MAX));
        }
        registers.set(port_base(b'F'), 0xff4f_4f44);
        // A made-up serial number.
        for (address, word) in (SID..).step_by(4).zip([0x9300_0000, 0x7369_6d75, 0x6c61_7465, 0x6400_f133]) {
            registers.set(address, word);
        }
        Self { registers, uarts: Default::default() }
    }

    fn outputs(&self, port: usize) -> u32 {
        self.registers.pins_with(GPIO + port as u32 * PORT_SIZE, PINS[port], 4, OUTPUT)
    }

    fn uart_clock(&self) -> u32 {
        let divided = |source: u32, word: u32, width| (source >> bits(word, 8, 2)) / (bits(word, 0, width) + 1);
        let (apb1, psi) = (self.registers.get(APB1_CLOCK), self.registers.get(PSI_CLOCK));
        let psi = divided([CRYSTAL, 32_768, 16_000_000, PERIPHERAL_PLL][bits(psi, 24, 2) as usize], psi, 2);
        divided([CRYSTAL, 32_768, psi, PERIPHERAL_PLL][bits(apb1, 24, 2) as usize], apb1, 5)
    }
}

impl Uart for Port<'_> {
    fn is_running(&self) -> bool {
        self.chip.registers.get(UART_GATE_AND_RESET) >> self.index & 0x1_0001 == 0x1_0001
    }

    fn name(&self) -> &'static str {
        UART_NAMES[self.index]
    }

    fn missing(&self, side: Side, settings: Settings) -> Vec<String> {
        let (registers, index) = (&self.chip.registers, self.index as u32);
        let mut steps = Vec::new();
        for (bit, problem) in [(index, "its clock gate is closed"), (16 + index, "it is held in reset")] {
            if !registers.bit(UART_GATE_AND_RESET, bit) {
                steps.push(format!("{problem}: set bit {bit} of UART_BGR_REG ({UART_GATE_AND_RESET:#010x})"));
            }
        }
        let choices = UART_PINS[self.index].iter();
        let mut pins =
            choices.map(|&(port, tx, rx, function)| (port, if side == Side::Transmit { tx } else { rx }, function));
        let usual = pins.clone().next().expect("every UART has pins");
        if !pins.any(|(port, pin, function)| registers.field(port_base(port), pin, 4) == function) {
            let (port, pin, function) = usual;
            let (letter, word, lowest) = (char::from(port), pin / 8, pin % 8 * 4);
            steps.push(format!(
                "no pin carries its {}: for P{letter}{pin}, write function {function} to bits {}:{lowest} of \
                 P{letter}_CFG{word} ({:#010x})",
                side.pin_name(),
                lowest + 3,
                port_base(port) + 4 * word,
            ));
        }
        if self.is_running() {
            steps.extend(self.chip.uarts[self.index].missing(self.chip.uart_clock(), 1.0, settings));
        }
        steps
    }
}

impl Peripherals for F133 {
    fn holds(&self, address: u32) -> bool {
        (0x0200_0000..0x2000_0000).contains(&address)
    }

    fn read(&mut self, address: u32, outside: &mut Outside) -> Option<u32> {
        if let Some((index, offset)) = locate(address, UARTS, UART_SIZE, UART_NAMES.len()) {
            let uart = Port { chip: self, index };
            return match offset {
                // Bits 1 and 2: the transmit FIFO has room, and is empty. Bit 3: the receive FIFO is not.
                UART_STATUS if uart.is_running() => Some(0b110 | u32::from(outside.can_receive(&uart)) << 3),
                _ => self.uarts[index].read(offset, &uart, outside),
            };
        }
        let (port, DATA) = locate(address, GPIO, PORT_SIZE, PINS.len())? else { return None };
        let (outputs, pulled_up) =
            (self.outputs(port), self.registers.pins_with(address - DATA + PULL, PINS[port], 2, PULL_UP));
        Some(self.registers.get(address) & outputs | pulled_up & !outputs)
    }

    fn write(&mut self, store: Store, outside: &mut Outside) {
        if let Some((index, offset)) = locate(store.address, UARTS, UART_SIZE, UART_NAMES.len()) {
            let uart = Port { chip: self, index };
            let is_running = uart.is_running();
            self.uarts[index] = self.uarts[index].written(offset, store.bits, &uart, outside);
            if !is_running {
                return;
            }
        }
        self.registers.store(store);
        if store.address == UART_GATE_AND_RESET {
            for (uart, bit) in self.uarts.iter_mut().zip(16..) {
                if !self.registers.bit(UART_GATE_AND_RESET, bit) {
                    *uart = Uart16550::default();
                }
            }
        } else if let Some((port, _)) = locate(store.address, GPIO, PORT_SIZE, PINS.len()) {
            let letter = b'A' + port as u8;
            let levels = self.registers.get(port_base(letter) + DATA);
            outside.drive(port as u32, self.outputs(port), levels, |pin| format!("P{}{pin}", char::from(letter)));
        }
    }

    fn registers(&self) -> &Registers {
        &self.registers
    }

    /// The `time` counter counts instructions, and must run at the crystal's rate.
    fn core_clock(&self, _: &Outside) -> u32 {
        CRYSTAL
    }

    fn wants_reset(&self) -> bool {
        self.registers.get(SOFT_RESET.0) == SOFT_RESET.1
    }
}
