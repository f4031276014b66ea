#include <stdint.h>
#include <stdio.h>

const char *volatile listed[] = {"list", "item"};
volatile uintptr_t seen;
volatile int choice = 3;

/* GCC tells a static function how all its callers' arguments are aligned. */
static __attribute__((noinline)) void see(const char *text) { seen |= (uintptr_t)text; }

/* This becomes a table, but GCC remembers what was in it. */
static const char *chosen(int index) {
    switch (index) {
    case 0: return "nil.";
    case 1: return "one.";
    case 2: return "two.";
    case 3: return "six.";
    default: return "ten.";
    }
}

int main(void) {
    puts("hand");
    puts("over");
    puts(listed[0]);
    puts(listed[1]);
    see("near");
    see("kept");
    seen |= (uintptr_t)"read";
    for (int index = 0; index <= choice; index++) seen |= (uintptr_t)chosen(choice - index);
    printf("misaligned by %d\n", (int)(seen % sizeof(long)));
    return 0;
}
