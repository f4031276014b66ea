//! What a board is connected to: a terminal, a probe on each pin, and a clock on the wall.

use std::collections::{HashMap, HashSet, VecDeque};

use barelink_diag::catalog::project::COLD_PERIPHERAL;
use barelink_diag::{Code, Diagnostic};

use crate::uart::{Side, Uart};

/// A look at a status register is no sign of use; this many in a row are a wait.
const POLLS_OF_A_WAIT: u32 = 1_000;
/// Firmware with a time limit on its wait gets this long to give up and go on.
const POLLS_OF_A_HANG: u32 = 500_000;

#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// The terminal's rate. Without it, any standard rate is understood.
    pub baud: Option<u32>,
    /// The crystal's frequency in hertz, if it is not that of the chip's usual board.
    pub crystal: Option<u32>,
}

pub enum Event {
    Pin(PinChange),
    Warning { diagnostic: Diagnostic, pc: u64 },
}

pub struct PinChange {
    pub pin: String,
    pub high: bool,
    /// Simulated time since reset.
    pub seconds: f64,
    /// The pin has just become an output.
    pub first: bool,
}

#[derive(Default)]
pub struct Outside {
    pub settings: Settings,
    /// Typed, and not yet read by the firmware. It waits for the receiver to be set up.
    pub input: VecDeque<u8>,
    pub output: Vec<u8>,
    pub events: Vec<Event>,
    /// The place and time of the access in progress.
    pub pc: u64,
    pub cycle: u64,
    /// The firmware waits for a UART that can never answer.
    pub hung: bool,
    /// A UART found unable to receive since the last write to a register. Wording why on each poll would be slow.
    pub deaf: Option<&'static str>,
    hertz: u32,
    /// When the core's clock last changed.
    epoch: (u64, f64),
    /// For each port, its outputs and their levels.
    ports: HashMap<u32, (u32, u32)>,
    fruitless_polls: u32,
    lost_writes: HashSet<&'static str>,
    warned: HashSet<String>,
}

impl Outside {
    pub fn seconds_at(&self, cycle: u64) -> f64 {
        self.epoch.1 + cycle.saturating_sub(self.epoch.0) as f64 / f64::from(self.hertz.max(1))
    }

    pub fn set_core_clock(&mut self, hertz: u32) {
        self.epoch = (self.cycle, self.seconds_at(self.cycle));
        self.hertz = hertz;
    }

    /// Starts the count of cycles again, as a reset does, while time goes on.
    pub fn restart_cycles(&mut self, cycle: u64) {
        (self.epoch, self.cycle) = ((0, self.seconds_at(cycle)), 0);
    }

    /// Gives a warning, unless one with this message was given before.
    pub fn warn(&mut self, code: &'static Code, message: String, details: impl FnOnce(Diagnostic) -> Diagnostic) {
        if self.warned.insert(message.clone()) {
            self.events.push(Event::Warning { diagnostic: details(Diagnostic::warning(code, message)), pc: self.pc });
        }
    }

    /// Notes which pins of a port are now outputs, and their levels.
    pub fn drive(&mut self, port: u32, outputs: u32, levels: u32, name: impl Fn(u32) -> String) {
        let (old_outputs, old_levels) = self.ports.insert(port, (outputs, levels)).unwrap_or_default();
        let changed = outputs & (!old_outputs | (levels ^ old_levels));
        for pin in (0..32).filter(|pin| changed >> pin & 1 == 1) {
            let (high, first) = (levels >> pin & 1 == 1, old_outputs >> pin & 1 == 0);
            self.events.push(Event::Pin(PinChange {
                pin: name(pin),
                high,
                seconds: self.seconds_at(self.cycle),
                first,
            }));
        }
    }

    pub fn transmit(&mut self, uart: &impl Uart, byte: u8) {
        self.fruitless_polls = 0;
        let missing = uart.missing(Side::Transmit, self.settings);
        if missing.is_empty() { self.output.push(byte) } else { self.complain(uart, Side::Transmit, missing) }
    }

    /// Whether a read of the status register shows a received byte.
    pub fn can_receive(&mut self, uart: &impl Uart) -> bool {
        if self.input.is_empty() {
            return false;
        }
        if self.deaf != Some(uart.name()) && uart.missing(Side::Receive, self.settings).is_empty() {
            return true;
        }
        self.deaf = Some(uart.name());
        if self.count_poll() == POLLS_OF_A_WAIT {
            self.complain(uart, Side::Receive, uart.missing(Side::Receive, self.settings));
        }
        false
    }

    pub fn receive(&mut self, uart: &impl Uart) -> u32 {
        if self.can_receive(uart) { self.input.pop_front().map_or(0, u32::from) } else { 0 }
    }

    /// A read from a UART without a clock or in reset, which gives 0.
    pub fn read_dead(&mut self, uart: &impl Uart) -> u32 {
        match self.count_poll() {
            POLLS_OF_A_WAIT => self.complain(uart, Side::Transmit, uart.missing(Side::Transmit, self.settings)),
            POLLS_OF_A_HANG => self.hung = true,
            _ => {}
        }
        0
    }

    /// A write to such a UART, which is lost.
    pub fn write_dead(&mut self, uart: &impl Uart, is_data: bool) {
        self.lost_writes.insert(uart.name());
        if is_data {
            self.transmit(uart, 0);
        }
    }

    pub fn complain(&mut self, uart: &impl Uart, side: Side, missing: Vec<String>) {
        let name = uart.name();
        let message = match side {
            Side::Transmit => format!("{name} stays silent, because its set-up is incomplete"),
            Side::Receive => format!("{name} does not receive what is typed, because its set-up is incomplete"),
        };
        let lost =
            self.lost_writes.contains(name).then(|| format!("what is written to {name} before it is running is lost"));
        self.warn(&COLD_PERIPHERAL, message, |warning| missing.into_iter().chain(lost).fold(warning, Diagnostic::note));
    }

    fn count_poll(&mut self) -> u32 {
        self.fruitless_polls = self.fruitless_polls.saturating_add(1);
        self.fruitless_polls
    }
}
