/* Console output and exit through the debugger or emulator, on ARM and RISC-V. */
#pragma once

enum { SYS_WRITEC = 0x03, SYS_EXIT_EXTENDED = 0x20, APPLICATION_EXIT = 0x20026 };

static inline void semihosting_call(long operation, const void *argument) {
#if defined(__riscv)
    register long first __asm__("a0") = operation;
    register const void *second __asm__("a1") = argument;
    /* The three instructions must be uncompressed, and in one page. */
#define SEMIHOSTING_TRAP ".balign 16\n.option push\n.option norvc\nslli x0, x0, 0x1f\nebreak\nsrai x0, x0, 7\n.option pop"
#else
    register long first __asm__("r0") = operation;
    register const void *second __asm__("r1") = argument;
#if __ARM_ARCH_PROFILE == 'M'
#define SEMIHOSTING_TRAP "bkpt 0xab"
#elif defined(__thumb__)
#define SEMIHOSTING_TRAP "svc 0xab"
#else
#define SEMIHOSTING_TRAP "svc 0x123456"
#endif
#endif
    __asm__ volatile(SEMIHOSTING_TRAP : "+r"(first) : "r"(second) : "memory");
}

static inline void semihosting_print(const char *text) {
    for (; *text; text++) semihosting_call(SYS_WRITEC, text);
}

__attribute__((noreturn)) static inline void semihosting_exit(int status) {
    long block[2] = {APPLICATION_EXIT, status};
    semihosting_call(SYS_EXIT_EXTENDED, block);
    for (;;) {}
}
