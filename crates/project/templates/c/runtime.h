/* What startup code and drivers share. */

#pragma once

#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(uintptr_t)(address))

/* Replaces field `index` in a row of registers that give each pin `width` bits. */
static inline void set_field(uintptr_t row, unsigned index, unsigned width, uint32_t value)
{
    uintptr_t address = row + index * width / 32 * 4;
    unsigned shift = index * width % 32;
    REGISTER(address) = (REGISTER(address) & ~(((1u << width) - 1) << shift)) | value << shift;
}

/* Prepares memory, the console and constructors, and runs main(). The stack must be set. */
__attribute__((noreturn)) void start(void);

/* Prints what happened and where, without the C library, and stops. */
__attribute__((noreturn)) void report_fault(const char *what, uintptr_t pc, const char *name, uintptr_t value);
