/* The vectors and reset code of an ARM7TDMI, or a Cortex-A or R, with newlib. Compile it as ARM code. */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

extern uint32_t _sidata[], _sdata[], _edata[], _sbss[], _ebss[];
void __libc_init_array(void);
int main(void);

/* With -ffunction-sections this is `.text.vectorg`, which the script places first. */
__attribute__((naked, used)) void vectorg(void) {
    __asm__("b reset\n"
            "b fault\n"
            "b fault\n"
            "b fault\n"
            "b fault\n"
            ".word 0\n" /* the flasher puts an LPC2000's checksum here */
            "b fault\n"
            "b fault\n");
}

__attribute__((naked, used)) void reset(void) {
    __asm__("msr cpsr_c, #0xd2\n" /* IRQ mode */
            "ldr sp, =_irq_stack\n"
            "msr cpsr_c, #0xdf\n" /* system mode */
            "ldr sp, =_estack\n"
            "b start\n"
            ".ltorg\n");
}

__attribute__((used)) void start(void) {
    for (uint32_t *from = _sidata, *to = _sdata; to < _edata;) *to++ = *from++;
    for (uint32_t *to = _sbss; to < _ebss;) *to++ = 0;
    __libc_init_array();
    exit(main());
}

__attribute__((used)) void fault(void) { _exit(99); }
