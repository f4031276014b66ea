/* Timer 0, with its prescaler set to count milliseconds. */

#include "timer.h"

#include "board.h"
#include "runtime.h"

#define PCONP REGISTER(0xe01fc0c4)
#define PCONP_TIMER0 (1u << 1)

#define TCR REGISTER(0xe0004004)
#define TC REGISTER(0xe0004008)
#define PR REGISTER(0xe000400c)
#define TCR_COUNT 1
#define TCR_RESET 2

void timer_start(void)
{
    PCONP |= PCONP_TIMER0;
    TCR = TCR_RESET;
    PR = CLOCK_HZ / 1000 - 1;
    TCR = TCR_COUNT;
}

uint32_t timer_ms(void)
{
    return TC;
}
