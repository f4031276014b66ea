/* Processor modes: banked registers, a supervisor call, an undefined instruction, and the user bank. */
asm(".text; b _start; b trap; b trap\n"
    "trap: push {r0-r3, ip, lr}; mrs r0, cpsr; mrs r1, spsr; mov r2, sp; bl trapped; ldm sp!, {r0-r3, ip, pc}^\n"
    ".global _start; _start: msr cpsr_f, #0; msr cpsr_c, #0xdb; mov sp, #0x3000; msr cpsr_c, #0xd1; mov sp, #0x3100\n"
    "mov r8, #1; msr cpsr_c, #0xdf; mov sp, #0x4000; mov r8, #2; msr cpsr_c, #0xd3; mov sp, #0x5000; b run");
#include "show.h"

void trapped(word status, word saved, word stack) {
    show("status", status & 0xff);
    show("saved", saved & 0xff);
    show("stack", stack & ~0x3f);
    if ((saved & 0xff) == 0x10) finish();
}

void run(void) {
    word fast, normal, user[1];
    asm volatile("mov r1, r8; msr cpsr_c, #0xd1; mov r0, r8; msr cpsr_c, #0xd3; mov %0, r0; mov %1, r1"
                 : "=r"(fast), "=r"(normal) : : "r0", "r1", "r8");
    asm volatile("stm %0, {sp}^; nop" : : "r"(user) : "memory");
    show("fast r8", fast);
    show("normal r8", normal);
    show("user sp", user[0]);
    asm volatile("svc 1; udf 0" : : : "lr");
    /* From user mode and Thumb state, and back to both. */
    asm volatile("mov r0, sp; msr cpsr_c, #0x10; mov sp, r0; adr r0, 1f + 1; bx r0; .thumb; 1: svc 2; nop; bx pc; nop; .arm"
                 : : : "r0", "lr");
    asm volatile("svc 3");
}
