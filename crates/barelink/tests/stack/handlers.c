/* A Cortex-M or RISC-V program with two handlers and a constructor. */
#define KEPT __attribute__((noipa))
#ifdef __riscv
#define HANDLER __attribute__((interrupt, aligned(4)))
#else
#define HANDLER
#endif

volatile char data[256];

KEPT void use(volatile char *bytes) { bytes[0] = 1; }
HANDLER void tick(void) { char bytes[64]; use(bytes); }
HANDLER void serial(void) { char bytes[160]; use(bytes); }
__attribute__((constructor)) static void prepare(void) { char bytes[400]; use(bytes); }
KEPT int main(void) { char bytes[320]; for (;;) use(bytes); }

void start(void) {
    extern void (*__init_array_start[])(void), (*__init_array_end[])(void);
    for (unsigned at = 0; at < sizeof data; at++) data[at] = 0;
    for (void (**call)(void) = __init_array_start; call < __init_array_end; call++) (*call)();
    main();
}

#ifdef __riscv
asm(".section .vectors, \"ax\"; .global reset; reset: lla sp, top; j start");
#else
asm(".section .vectors, \"a\"; .word top, start, tick, tick, serial; .global reset; .thumb_set reset, start");
#endif
