/* From a working stack to main(), and the report of a fault. The symbols come from link.ld. */

#include "runtime.h"

#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>
#ifdef __PICOLIBC__
#include <picotls.h>
#endif

#include "console.h"

extern uint32_t __data_load[], __data_start[], __data_end[], __bss_start[], __bss_end[], __tls_base[];
extern void (*__init_array_start[])(void), (*__init_array_end[])(void);

static bool console_started;

int main(void);

/* barelink's linker supplies this. It does the same as the loops below, and also unpacks compressed data. */
void __barelink_init_memory(void);

__attribute__((used)) void start(void)
{
#ifdef BARELINK_SHRINK
    __barelink_init_memory();
#else
    const uint32_t *stored = __data_load;
    for (uint32_t *word = __data_start; word < __data_end; word++)
        *word = *stored++;
    for (uint32_t *word = __bss_start; word < __bss_end; word++)
        *word = 0;
#endif
#if defined(__PICOLIBC__) && defined(PICOLIBC_TLS)
    _set_tls(__tls_base);
#endif

    console_start();
    console_started = true;
    for (void (**constructor)(void) = __init_array_start; constructor < __init_array_end; constructor++)
        (*constructor)();
    exit(main());
}

static void put_text(const char *text)
{
    while (*text)
        console_put(*text++);
}

static void put_hex(uintptr_t value)
{
    put_text("0x");
    for (int shift = value >> 16 >> 16 ? 60 : 28; shift >= 0; shift -= 4)
        console_put("0123456789abcdef"[value >> shift & 15]);
}

void report_fault(const char *what, uintptr_t pc, const char *name, uintptr_t value)
{
    if (!console_started)
        console_start();
    put_text("\nFault: ");
    put_text(what);
    put_text(" at pc=");
    put_hex(pc);
    put_text(", ");
    put_text(name);
    put_text("=");
    put_hex(value);
    put_text("\n");
    _exit(1);
}
