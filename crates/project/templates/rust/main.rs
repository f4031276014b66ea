//! Greets on the UART, blinks the LED and echoes what you type.

#![no_std]
#![no_main]

mod board;
mod fault;
mod gpio;
mod register;
mod timer;
mod uart;

use core::fmt::Write;

use embedded_hal::digital::StatefulOutputPin;
use {{runtime}}::entry;

const BLINK_MS: u32 = 250;

#[entry]
fn main() -> ! {
    let mut uart = uart::Uart::start();
    let _ = writeln!(uart, "Hello from {} on the {{chip}}", env!("CARGO_PKG_NAME"));

    let mut led = board::LED.into_output();
    let timer = timer::Timer::start();
    let mut changed = timer.milliseconds();

    loop {
        if timer.milliseconds().wrapping_sub(changed) >= BLINK_MS {
            changed = changed.wrapping_add(BLINK_MS);
            let Ok(()) = led.toggle();
        }
        if let Some(typed) = uart.poll() {
            uart.put(if typed == b'\r' { b'\n' } else { typed });
        }
    }
}
