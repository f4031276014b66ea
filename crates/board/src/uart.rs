//! What all UARTs share: the steps of their set-up, the baud rate, and the 16550's registers.

use crate::outside::{Outside, Settings};
use crate::registers::bits;

const STANDARD_RATES: [u32; 22] = [
    300, 600, 1200, 2400, 4800, 9600, 14_400, 19_200, 28_800, 31_250, 38_400, 57_600, 76_800, 115_200, 230_400,
    250_000, 460_800, 500_000, 921_600, 1_000_000, 1_500_000, 2_000_000,
];
/// A receiver that samples ten bits in their middles loses the last one at about this error.
const TOLERANCE: f64 = 0.04;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Transmit,
    Receive,
}

impl Side {
    pub fn pin_name(self) -> &'static str {
        if self == Self::Transmit { "TX" } else { "RX" }
    }
}

pub trait Uart {
    fn name(&self) -> &'static str;
    /// Whether it has a clock and is out of reset.
    fn is_running(&self) -> bool;
    /// The steps that one direction still lacks, each with its register.
    fn missing(&self, side: Side, settings: Settings) -> Vec<String>;
}

/// What is wrong with a divisor, if anything. The rate is `clock / (scale * divisor)`.
pub fn baud_fault(clock: u32, scale: f64, divisor: u32, register: &str, settings: Settings) -> Option<String> {
    let undivided = f64::from(clock) / scale;
    let rate = undivided / f64::from(divisor);
    let error = |wanted: u32| (rate / f64::from(wanted) - 1.0).abs();
    let rates = if settings.baud.is_some() { settings.baud.as_slice() } else { &STANDARD_RATES };
    if rates.iter().any(|&wanted| error(wanted) <= TOLERANCE) {
        return None;
    }
    let wanted = settings.baud.unwrap_or(115_200);
    let found = match (divisor, settings.baud) {
        (0, _) => format!("the baud divisor ({register}) is not set"),
        (_, Some(_)) => format!("the baud divisor ({register}) is {divisor}, which gives {rate:.0} baud"),
        (_, None) => {
            format!("the baud divisor ({register}) is {divisor}, which gives {rate:.0} baud, no standard rate")
        }
    };
    let exact = undivided / f64::from(wanted);
    let remedy = match (exact.round() / exact - 1.0).abs() <= TOLERANCE {
        true => format!("{wanted} baud needs {exact:.0}"),
        false => format!("no whole divisor gives {wanted} baud"),
    };
    Some(format!("{found}: at the UART's clock of {} MHz, {remedy}", f64::from(clock) / 1e6))
}

/// The registers of a 16550, as the F133 and the LPC2148 have them. Sending takes no time.
#[derive(Clone, Copy, Default)]
pub struct Uart16550 {
    line_control: u32,
    divisor: u32,
    interrupt_enable: u32,
    /// Writes to the divisor's low byte since the last to LCR. Several are meant as data.
    divisor_writes: u32,
    /// The firmware believes that it has exposed the divisor, but the UART was not running.
    lost_exposure: bool,
}

impl Uart16550 {
    const DATA: u32 = 0x00;
    const INTERRUPT_ENABLE: u32 = 0x04;
    const INTERRUPT_ID: u32 = 0x08;
    const LINE_CONTROL: u32 = 0x0c;
    const LINE_STATUS: u32 = 0x14;

    /// The LPC2148's divisor is 1 after a reset.
    pub fn with_divisor(divisor: u32) -> Self {
        Self { divisor, ..Self::default() }
    }

    fn divisor_is_exposed(&self) -> bool {
        self.line_control & 0x80 != 0
    }

    /// `None` for an offset that is not one of the common registers.
    pub fn read(&self, offset: u32, uart: &impl Uart, outside: &mut Outside) -> Option<u32> {
        Some(match (offset, self.divisor_is_exposed()) {
            _ if !uart.is_running() => outside.read_dead(uart),
            (Self::DATA, true) => self.divisor & 0xff,
            (Self::DATA, false) => outside.receive(uart),
            (Self::INTERRUPT_ENABLE, true) => self.divisor >> 8,
            (Self::INTERRUPT_ENABLE, false) => self.interrupt_enable,
            // FIFOs on, and no interrupt pending.
            (Self::INTERRUPT_ID, _) => 0xc1,
            (Self::LINE_CONTROL, _) => self.line_control,
            (Self::LINE_STATUS, _) => 0x60 | u32::from(outside.can_receive(uart)),
            _ => return None,
        })
    }

    /// The registers after a write.
    #[must_use]
    pub fn written(mut self, offset: u32, value: u32, uart: &impl Uart, outside: &mut Outside) -> Self {
        if !uart.is_running() {
            return self.written_dead(offset, value, uart, outside);
        }
        let byte = value & 0xff;
        match (offset, self.divisor_is_exposed()) {
            (Self::DATA, false) => outside.transmit(uart, byte as u8),
            (Self::DATA, true) => {
                self.divisor = self.divisor & 0xff00 | byte;
                self.divisor_writes = self.divisor_writes.saturating_add(1);
                if self.divisor_writes == 4 {
                    outside.transmit(uart, byte as u8);
                }
            }
            (Self::INTERRUPT_ENABLE, true) => self.divisor = self.divisor & 0xff | byte << 8,
            (Self::INTERRUPT_ENABLE, false) => self.interrupt_enable = byte,
            (Self::LINE_CONTROL, _) => (self.line_control, self.divisor_writes) = (byte, 0),
            _ => {}
        }
        self
    }

    /// The same while the UART is not running. A write meant for the divisor is no attempt to send.
    fn written_dead(self, offset: u32, value: u32, uart: &impl Uart, outside: &mut Outside) -> Self {
        outside.write_dead(uart, offset == Self::DATA && !self.lost_exposure);
        Self {
            lost_exposure: if offset == Self::LINE_CONTROL { value & 0x80 != 0 } else { self.lost_exposure },
            ..self
        }
    }

    /// What the line settings lack. `fraction` further divides the clock.
    pub fn missing(&self, clock: u32, fraction: f64, settings: Settings) -> Vec<String> {
        if self.divisor_is_exposed() {
            return vec!["bit 7 of LCR is still set, so data goes to the divisor: write 0x03 to LCR".into()];
        }
        let data_bits = 5 + bits(self.line_control, 0, 2);
        let frame = (data_bits < 7).then(|| format!("LCR selects {data_bits} data bits: write 0x03 to it for 8N1"));
        baud_fault(clock, 16.0 * fraction, self.divisor, "DLL and DLH", settings).into_iter().chain(frame).collect()
    }
}
