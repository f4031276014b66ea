#[cortex_m_rt::exception]
unsafe fn HardFault(saved: &cortex_m_rt::ExceptionFrame) -> ! {
    report(format_args!("HardFault at pc={:#010x}, lr={:#010x}", saved.pc(), saved.lr()))
}

#[cortex_m_rt::exception]
unsafe fn DefaultHandler(interrupt: i16) -> ! {
    report(format_args!("no handler for interrupt {interrupt}"))
}
