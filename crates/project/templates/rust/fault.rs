//! Reports a panic or a fault on the UART, and stops.

use core::fmt::{self, Write};

use crate::uart::Uart;

fn report(message: fmt::Arguments) -> ! {
    let _ = writeln!(Uart::start(), "\nFault: {message}");
    #[allow(clippy::empty_loop)]
    loop {}
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    report(format_args!("{info}"))
}
