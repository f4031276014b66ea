/* The core's `time` counter, which runs from the crystal. */

#include "timer.h"

#include "board.h"

static uint64_t started;

static uint64_t ticks(void)
{
    uint64_t now;
    __asm__ volatile("rdtime %0" : "=r"(now));
    return now;
}

void timer_start(void)
{
    started = ticks();
}

uint32_t timer_ms(void)
{
    return (uint32_t)((ticks() - started) / (CRYSTAL_HZ / 1000));
}
