/* The vector table and reset handler of a Cortex-M program that uses newlib. */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

extern uint32_t _estack[], _sidata[], _sdata[], _edata[], _sbss[], _ebss[];
void __libc_init_array(void);
int main(void);

void Reset_Handler(void) {
#ifdef __ARM_FP
    *(volatile uint32_t *)0xe000ed88 |= 0xf << 20; /* CPACR: full access to the FPU */
    __asm__ volatile("dsb\nisb");
#endif
    for (uint32_t *from = _sidata, *to = _sdata; to < _edata;) *to++ = *from++;
    for (uint32_t *to = _sbss; to < _ebss;) *to++ = 0;
    __libc_init_array();
    exit(main());
}

void Default_Handler(void) { _exit(99); }

#define HANDLER(name) void name(void) __attribute__((weak, alias("Default_Handler")))
HANDLER(NMI_Handler);
HANDLER(HardFault_Handler);
HANDLER(SVC_Handler);
HANDLER(PendSV_Handler);
HANDLER(SysTick_Handler);

__attribute__((section(".isr_vector"), used)) void (*const vectors[16])(void) = {
    (void (*)(void))_estack, Reset_Handler, NMI_Handler, HardFault_Handler,
    [11] = SVC_Handler, [14] = PendSV_Handler, SysTick_Handler,
};
