//! cortex-m-rt's startup and vector table, and defmt, whose strings are symbols in a section that is not loaded.

#![no_std]
#![no_main]

use core::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

use cortex_m_rt::{entry, exception};
use cortex_m_semihosting::{debug, hprintln};

static INITIALISED: AtomicU32 = AtomicU32::new(42);
static LOGGED: AtomicUsize = AtomicUsize::new(0);

#[defmt::global_logger]
struct CountingLogger;

// SAFETY: it only counts, atomically.
unsafe impl defmt::Logger for CountingLogger {
    fn acquire() {}
    unsafe fn flush() {}
    unsafe fn release() {}
    unsafe fn write(bytes: &[u8]) {
        LOGGED.fetch_add(bytes.len(), Relaxed);
    }
}

#[exception]
fn PendSV() {
    INITIALISED.fetch_add(1, Relaxed);
}

#[entry]
fn main() -> ! {
    hprintln!("data {}, float {:.2}", INITIALISED.load(Relaxed), core::hint::black_box(1.25_f32));
    cortex_m::peripheral::SCB::set_pendsv();
    cortex_m::asm::isb();
    defmt::println!("a string with \"quotes\" and spaces: {=u32}", INITIALISED.load(Relaxed));
    defmt::error!("another: {=u8}", 7);
    hprintln!("handler {}, logged {} bytes", INITIALISED.load(Relaxed), LOGGED.load(Relaxed));
    debug::exit(debug::EXIT_SUCCESS);
    unreachable!()
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    hprintln!("{}", info);
    loop {
        debug::exit(debug::EXIT_FAILURE);
    }
}
