/* The first code to run, and the trap handler. The boot ROM calls _start in machine mode. */

#include "runtime.h"

#define READ_CSR(name) ({ uintptr_t value; __asm__ volatile("csrr %0, " #name : "=r"(value)); value; })

__attribute__((naked, section(".vectors"))) void _start(void)
{
    __asm__(
        "csrw mie, zero\n"            /* The ROM leaves its USB interrupt on. */
        "csrci mstatus, 8\n"
        ".option push\n"
        ".option norelax\n"           /* Or the linker would load gp relative to gp. */
        "la gp, __global_pointer$\n"
        ".option pop\n"
        "la sp, __stack_top\n"
        "la t0, trap_entry\n"
        "csrw mtvec, t0\n"
#ifdef __riscv_flen
        "li t0, 1 << 13\n"            /* mstatus.FS: switch the FPU on. */
        "csrs mstatus, t0\n"
        "csrw fcsr, zero\n"
#endif
        "tail start\n");
}

/* It takes a fresh stack, as the old one may be the cause. mtvec needs a multiple of 4. */
__attribute__((naked, used, aligned(4))) void trap_entry(void)
{
    __asm__(
        "la sp, __stack_top\n"
        "tail report_trap\n");
}

__attribute__((used)) void report_trap(void)
{
    static const char *const causes[] = {
        "misaligned instruction", "instruction access fault", "illegal instruction", "breakpoint",
        "misaligned load",        "load access fault",        "misaligned store",    "store access fault",
    };
    uintptr_t cause = READ_CSR(mcause);
    if (cause < sizeof causes / sizeof *causes)
        report_fault(causes[cause], READ_CSR(mepc), "mtval", READ_CSR(mtval));
    report_fault("unexpected trap", READ_CSR(mepc), "mcause", cause);
}
