/* The vector table, the first code to run, and the handler of every exception that has none of its own.
   To handle one, define a function with its name. */

#include "interrupts.h"
#include "runtime.h"

#define VTOR REGISTER(0xe000ed08)
#define CPACR REGISTER(0xe000ed88)

#define EXCEPTIONS(X) \
    X(2, NMI) X(3, HardFault) X(4, MemManage) X(5, BusFault) X(6, UsageFault) \
    X(11, SVC) X(12, DebugMon) X(14, PendSV) X(15, SysTick)

extern char __stack_top[];
void Reset_Handler(void);

/* Passes the registers that the core saved, on whichever stack was in use. */
__attribute__((naked)) void Default_Handler(void)
{
    __asm__(
        ".syntax unified\n"
        "mrs r0, msp\n"
        "mov r1, lr\n"
        "lsls r1, r1, #29\n"
        "bpl 1f\n"
        "mrs r0, psp\n"
        "1: mrs r1, ipsr\n"
        "bl report_exception\n");
}

__attribute__((used)) void report_exception(const uint32_t *saved, uint32_t number)
{
    static const char *const faults[] = {"HardFault", "MemManage", "BusFault", "UsageFault"};
    if (number < 3 || number > 6)
        report_fault("no handler", saved[6], "exception", number);
#if __ARM_ARCH_ISA_THUMB == 2
    report_fault(faults[number - 3], saved[6], "CFSR", REGISTER(0xe000ed28));
#else
    report_fault(faults[number - 3], saved[6], "lr", saved[5]);
#endif
}

#define DECLARE_EXCEPTION(number, name) void name##_Handler(void) __attribute__((weak, alias("Default_Handler")));
#define DECLARE_INTERRUPT(number, name) void name##_IRQHandler(void) __attribute__((weak, alias("Default_Handler")));
#define EXCEPTION_VECTOR(number, name) [number] = name##_Handler,
#define INTERRUPT_VECTOR(number, name) [16 + number] = name##_IRQHandler,

EXCEPTIONS(DECLARE_EXCEPTION)
INTERRUPTS(DECLARE_INTERRUPT)

/* The named handlers replace the default, on purpose. */
#pragma GCC diagnostic ignored "-Woverride-init"

__attribute__((section(".vectors"), used)) void (*const vectors[16 + INTERRUPT_COUNT])(void) = {
    (void (*)(void))__stack_top,
    Reset_Handler,
    [16 ... 15 + INTERRUPT_COUNT] = Default_Handler,
    EXCEPTIONS(EXCEPTION_VECTOR)
    INTERRUPTS(INTERRUPT_VECTOR)
};

__attribute__((used)) void reset(void)
{
    /* A boot loader or debugger may have left its own table in place. A Cortex-M0 ignores this. */
    VTOR = (uintptr_t)vectors;
#ifdef __ARM_FP
    CPACR |= 0xfu << 20; /* Switch the FPU on. */
    __asm__ volatile("dsb\n isb" ::: "memory");
#endif
    start();
}

/* After a reset the core has loaded sp from the table, but a debugger that jumps here has not. */
__attribute__((naked)) void Reset_Handler(void)
{
    __asm__(
        "ldr r0, =__stack_top\n"
        "mov sp, r0\n"
        "bl reset\n"
        ".ltorg\n");
}
