//! How the board is wired: a Nucleo-F411RE, whose ST-Link carries USART2 to the computer.

use crate::gpio::Pin;

pub const LED: Pin = Pin::new('A', 5);

pub const UART_TX: Pin = Pin::new('A', 2);
pub const UART_RX: Pin = Pin::new('A', 3);
pub const UART_PIN_FUNCTION: u32 = 7;
/// The terminal's rate is `baud` in barelink.toml.
pub const BAUD: u32 = 115_200;

/// The internal oscillator, which drives the core and both buses after a reset.
pub const CLOCK_HZ: u32 = 16_000_000;
