/* Supervisor calls, both stacks, nesting and masking by priority, SysTick, and faults. */
asm(".text; .word 0x20003000, _start, 0, trap, 0, 0, trap, 0, 0, 0, 0, trap, 0, 0, pend_sv, systick, low, high");
#include "show.h"

#define REGISTER(address) (*(volatile word *)(address))
#define READ(name) ({ word value; asm volatile("mrs %0, " name : "=r"(value)); value; })
#define WRITE(name, value) asm volatile("msr " name ", %0; isb" : : "r"(value) : "memory")
#define PEND(irq) do { REGISTER(0xe000e200) = 1 << (irq); asm volatile("dsb; isb" : : : "memory"); } while (0)

static volatile word ticks;

void trapped(word code, word *main_stack) {
    word *frame = code & 4 ? (word *)READ("psp") : main_stack, exception = READ("ipsr");
    show("return code", code);
    if (exception == 11) {
        show("frame", (word)frame & 0xf07 | frame[7] & 0x010003ff);
        frame[0] += 1;
        return;
    }
#if __ARM_ARCH >= 7
    show("fault status", REGISTER(0xe000ed28));
    REGISTER(0xe000ed28) = ~0;
#endif
    show("fault", exception);
    frame[6] += *(unsigned short *)frame[6] >= 0xe800 ? 4 : 2;
}

__attribute__((naked)) void trap(void) { asm("mov r0, lr; mov r1, sp; ldr r2, =trapped; bx r2"); }
void pend_sv(void) { show("pendsv", REGISTER(0xe000ed04) & 0x1ff); }
void systick(void) { ticks++; }
void high(void) { show("high", READ("ipsr")); }

void low(void) {
    REGISTER(0xe000ed04) = 1 << 28;
    PEND(1);
    show("low", READ("ipsr"));
}

static __attribute__((noinline)) void call(void) {
    register word value asm("r0") = 41;
    asm volatile("sub sp, #4; svc 0; add sp, #4" : "+r"(value) : : "memory");
    show("result", value);
}

void _start(void) {
    call();
    asm volatile("mov r0, sp; msr psp, r0; ldr r0, =0x20002000; msr msp, r0; movs r0, #2; msr control, r0; isb" : : : "r0");
    call();

    REGISTER(0xe000ed20) = 0xc0 << 16;
    REGISTER(0xe000e400) = 0x4080;
    REGISTER(0xe000e100) = 3;
    PEND(0);
    WRITE("primask", 1);
    PEND(0);
    show("masked", REGISTER(0xe000e200));
    WRITE("primask", 0);

    ticks = 0;
    REGISTER(0xe000e014) = 20000;
    REGISTER(0xe000e018) = 0;
    REGISTER(0xe000e010) = 7;
    while (ticks < 3) asm volatile("wfi");
    REGISTER(0xe000e010) = 0;
    asm volatile("udf 0");
    asm volatile("movs r0, #1; ldm r0!, {r1, r2}" : : : "r0", "r1", "r2");

#if __ARM_ARCH >= 7
    WRITE("basepri", 0x80);
    PEND(0);
    PEND(1);
    WRITE("basepri", 0);
    REGISTER(0xe000ed24) = 1 << 18;
    asm volatile("dsb; isb; vmov s0, r0");
    REGISTER(0xe000ed88) = 0xf << 20;
    asm volatile("dsb; isb; vmov s0, r0");
    call();
#endif
    show("control", READ("control"));
    finish();
}
