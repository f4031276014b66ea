//! How the board is wired. The LED is the MangoPi MQ's.

use crate::gpio::Pin;

pub const LED: Pin = Pin::new('D', 22);

pub const UART_TX: Pin = Pin::new('E', 2);
pub const UART_RX: Pin = Pin::new('E', 3);
pub const UART_PIN_FUNCTION: u32 = 6;
/// The terminal's rate is `baud` in barelink.toml.
pub const BAUD: u32 = 115_200;

pub const CRYSTAL_HZ: u32 = 24_000_000;
