/* Printing and exiting through semihosting, without a C library. */
typedef unsigned long word;

static word host(word operation, const void *argument) {
#ifdef __riscv
    register word result asm("a0") = operation;
    register const void *block asm("a1") = argument;
#define CALL ".balign 16; .option push; .option norvc; slli x0, x0, 31; ebreak; srai x0, x0, 7; .option pop"
#else
    register word result asm("r0") = operation;
    register const void *block asm("r1") = argument;
#ifdef __thumb__
#define CALL "bkpt 0xab"
#else
#define CALL "svc 0x123456"
#endif
#endif
    asm volatile(CALL : "+r"(result) : "r"(block) : "memory");
    return result;
}

static void show(const char *name, word value) {
    char digits[11];
    for (int at = 1; at <= 8; at++) digits[at] = "0123456789abcdef"[value >> (32 - 4 * at) & 15];
    digits[0] = ' ', digits[9] = '\n', digits[10] = 0;
    host(4, name);
    host(4, digits);
}

static void finish(void) {
    static const word success[] = {0x20026, 0};
    host(0x20, success);
}
