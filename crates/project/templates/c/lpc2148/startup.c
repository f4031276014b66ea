/* The vector table, a stack for each processor mode, the clock, and the handlers.
   To handle an exception, define a function with its name, marked __attribute__((interrupt("IRQ"))) or the like. */

#include "runtime.h"

#define MEMMAP REGISTER(0xe01fc040)
#define PLLCON REGISTER(0xe01fc080)
#define PLLFEED REGISTER(0xe01fc08c)
#define VPBDIV REGISTER(0xe01fc100)

/* The boot loader starts the program only if the first eight words add up to 0. Seven of them are the same
   instruction, which jumps through the word 32 bytes on, so the checksum at 0x14 never changes. */
__attribute__((naked, section(".vectors"))) void _start(void)
{
    __asm__(
        ".rept 5\n ldr pc, [pc, #24]\n .endr\n"
        ".word (0 - 7 * 0xe59ff018) & 0xffffffff\n"
        ".rept 2\n ldr pc, [pc, #24]\n .endr\n"
        ".word Reset_Handler, Undefined_Handler, SWI_Handler, PrefetchAbort_Handler\n"
        ".word DataAbort_Handler, 0, IRQ_Handler, FIQ_Handler\n");
}

/* 0xc0 masks IRQ and FIQ. System mode comes last: main() runs in it, on the user mode's stack. */
__attribute__((naked, used)) void Reset_Handler(void)
{
    __asm__(
        "msr cpsr_c, #0xc0 | 0x1b\n ldr sp, =__undefined_stack_top\n"
        "msr cpsr_c, #0xc0 | 0x17\n ldr sp, =__abort_stack_top\n"
        "msr cpsr_c, #0xc0 | 0x11\n ldr sp, =__fiq_stack_top\n"
        "msr cpsr_c, #0xc0 | 0x12\n ldr sp, =__irq_stack_top\n"
        "msr cpsr_c, #0xc0 | 0x13\n ldr sp, =__supervisor_stack_top\n"
        "msr cpsr_c, #0xc0 | 0x1f\n ldr sp, =__stack_top\n"
        "b reset\n"
        ".ltorg\n");
}

/* The boot loader leaves the PLL on when it starts a program after an upload. */
__attribute__((used)) void reset(void)
{
    PLLCON = 0;
    PLLFEED = 0xaa;
    PLLFEED = 0x55;
    VPBDIV = 1; /* Peripherals at the core's speed. */
    MEMMAP = 1; /* Vectors from flash. */
    start();
}

/* `lead` is how far lr lies past the instruction concerned. */
#define DEFAULT_HANDLER(name, what, lead)                                                \
    __attribute__((weak, used)) void name(void)                                          \
    {                                                                                    \
        uintptr_t status;                                                                \
        __asm__ volatile("mrs %0, spsr" : "=r"(status));                                 \
        report_fault(what, (uintptr_t)__builtin_return_address(0) - lead, "cpsr", status); \
    }

DEFAULT_HANDLER(Undefined_Handler, "undefined instruction", 4)
DEFAULT_HANDLER(SWI_Handler, "no handler for SWI", 4)
DEFAULT_HANDLER(PrefetchAbort_Handler, "prefetch abort", 4)
DEFAULT_HANDLER(DataAbort_Handler, "data abort", 8)
DEFAULT_HANDLER(IRQ_Handler, "no handler for IRQ", 4)
DEFAULT_HANDLER(FIQ_Handler, "no handler for FIQ", 4)
