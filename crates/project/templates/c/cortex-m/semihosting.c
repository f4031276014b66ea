/* The console through semihosting: the debugger or simulator serves each `bkpt 0xab`.
   Without one attached, that instruction faults, so put a UART here before the board runs on its own. */

#include <stdint.h>
#include <unistd.h>

#include "console.h"

enum { SYS_OPEN = 0x01, SYS_WRITE = 0x05, SYS_READC = 0x07, SYS_EXIT_EXTENDED = 0x20 };

#define OPEN_FOR_WRITING 4
#define APPLICATION_EXIT 0x20026

static uintptr_t call(uintptr_t operation, const uintptr_t *arguments)
{
    register uintptr_t r0 __asm__("r0") = operation;
    register const uintptr_t *r1 __asm__("r1") = arguments;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

static uintptr_t output;

void console_start(void)
{
    output = call(SYS_OPEN, (uintptr_t[]){(uintptr_t)":tt", OPEN_FOR_WRITING, 3});
}

void console_put(char character)
{
    call(SYS_WRITE, (uintptr_t[]){output, (uintptr_t)&character, 1});
}

int console_poll(void)
{
    return (int)call(SYS_READC, 0);
}

__attribute__((used)) void _exit(int status)
{
    call(SYS_EXIT_EXTENDED, (uintptr_t[]){APPLICATION_EXIT, (uintptr_t)status});
    for (;;) {}
}
