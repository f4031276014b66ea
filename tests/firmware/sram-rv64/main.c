/* A program with no C library: small and large data, a jump table and a table of pointers. */
#include "semihosting.h"

unsigned long counter = 3;
unsigned long squares[32];
const char *words[] = {"zero", "one", "two", "three"};

void finish(int status) { semihosting_exit(status); }

__attribute__((noinline)) static void print_number(unsigned long value) {
    if (value >= 10) print_number(value / 10);
    char digit = '0' + value % 10;
    semihosting_call(SYS_WRITEC, &digit);
}

__attribute__((noinline)) static unsigned long step(unsigned long kind, unsigned long value) {
    switch (kind) {
    case 0: return value + counter;
    case 1: return value * 7;
    case 2: return value ^ 0x55;
    case 3: return value << 2;
    case 4: return value - squares[3];
    case 5: return value / counter;
    default: return value;
    }
}

int main(void) {
    for (unsigned long i = 0; i < 32; i++) squares[i] += i * i;
    unsigned long value = 1;
    for (unsigned long kind = 0; kind < 7; kind++) value = step(kind, value);
    semihosting_print(words[counter]);
    semihosting_print(" ");
    print_number(value);
    semihosting_print("\n");
    return 0;
}
