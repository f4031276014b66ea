//! riscv-rt's startup, with initialised and zeroed data and core's formatting.

#![no_std]
#![no_main]

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use riscv as _;
use riscv_semihosting::{debug, hprintln};

static INITIALISED: AtomicU32 = AtomicU32::new(42);
static ZEROED: AtomicU32 = AtomicU32::new(0);

#[riscv_rt::entry]
fn main() -> ! {
    let mut numbers = core::hint::black_box([30, 10, 20]);
    numbers.sort_unstable();
    hprintln!("data {}, bss {}, sorted {:?}", INITIALISED.fetch_add(1, Relaxed), ZEROED.fetch_add(1, Relaxed), numbers);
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
