/// riscv-rt calls this for every exception that has no handler of its own.
#[unsafe(export_name = "ExceptionHandler")]
extern "C" fn exception() -> ! {
    let (cause, pc, value): (usize, usize, usize);
    // SAFETY: this only reads the trap registers.
    unsafe {
        core::arch::asm!("csrr {}, mcause", "csrr {}, mepc", "csrr {}, mtval", out(reg) cause, out(reg) pc, out(reg) value)
    };
    report(format_args!("trap at pc={pc:#010x}, mcause={cause:#x}, mtval={value:#010x}"))
}

/// The same for interrupts.
#[unsafe(export_name = "DefaultHandler")]
extern "C" fn interrupt() -> ! {
    exception()
}
