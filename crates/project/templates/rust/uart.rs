//! The console: 8 data bits, no parity, 1 stop bit.

use core::fmt;
use core::sync::atomic::{AtomicBool, Ordering};

use crate::board;
use crate::gpio::Pull;
use crate::register::Register;

{{uart}}

pub struct Uart(());

impl Uart {
    /// A second call, as from a fault handler, leaves what is still being sent alone.
    pub fn start() -> Self {
        static STARTED: AtomicBool = AtomicBool::new(false);
        if !STARTED.load(Ordering::Relaxed) {
            set_up();
            board::UART_TX.set_function(board::UART_PIN_FUNCTION, Pull::None);
            board::UART_RX.set_function(board::UART_PIN_FUNCTION, Pull::Up);
            STARTED.store(true, Ordering::Relaxed);
        }
        Self(())
    }

    /// Sends a byte, and waits if there is no room for it.
    pub fn put(&mut self, byte: u8) {
        if byte == b'\n' {
            self.put(b'\r');
        }
        while STATUS.read() & ROOM == 0 {}
        DATA.write(byte.into());
    }

    /// The next byte received, if there is one.
    pub fn poll(&mut self) -> Option<u8> {
        (STATUS.read() & RECEIVED != 0).then(|| DATA.read() as u8)
    }
}

impl fmt::Write for Uart {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.bytes().for_each(|byte| self.put(byte));
        Ok(())
    }
}
