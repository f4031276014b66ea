#include "semihosting.h"

void __barelink_init_memory(void);
void reset(void);
extern char stack_top[], ram_start[], ram_end[];

#ifdef __riscv
__asm__(".section .start, \"ax\"\n la sp, stack_top\n j reset\n .text");
#else
__attribute__((section(".start"), used)) void *const vectors[] = {stack_top, reset};
#endif

/* Mostly zeros, with addresses in flash that depend on how well it packs. */
struct { const char *name; int numbers[60]; } volatile records[4] = {{"first", {1, 2}}, [3] = {"last", {[59] = 9}}};
__attribute__((section(".odd"))) volatile char odd[3] = {7, 8, 9};
volatile char zeros[101];
__attribute__((section(".noinit"))) volatile char spared[4];

static void report(const char *name, int holds) {
    semihosting_print(name);
    semihosting_print(holds ? " ok" : " wrong");
}

void reset(void) {
    for (volatile char *byte = ram_start; byte < ram_end; byte++) *byte = 0x55;
    __barelink_init_memory();
    int sum = 0, stray = 0;
    for (int index = 0; index < 4; index++)
        for (int number = 0; number < 60; number++) sum += records[index].numbers[number];
    for (unsigned index = 0; index < sizeof zeros; index++) stray |= zeros[index];
    report("data", sum == 12 && records[0].name[0] == 'f' && records[3].name[3] == 't' && !records[1].name);
    report(", odd", odd[0] == 7 && odd[2] == 9);
    report(", bss", !stray);
    report(", noinit", spared[0] == 0x55 && spared[3] == 0x55);
    semihosting_print("\n");
    semihosting_exit(0);
}
