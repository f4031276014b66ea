/* SysTick, interrupting once a millisecond. */

#include "timer.h"

#include "board.h"
#include "runtime.h"

#define SYST_CSR REGISTER(0xe000e010)
#define SYST_RVR REGISTER(0xe000e014)
#define SYST_CVR REGISTER(0xe000e018)
#define CSR_INTERRUPT_FROM_CORE_CLOCK 7

static volatile uint32_t milliseconds;

void SysTick_Handler(void)
{
    milliseconds = milliseconds + 1;
}

void timer_start(void)
{
    SYST_RVR = CLOCK_HZ / 1000 - 1;
    SYST_CVR = 0;
    SYST_CSR = CSR_INTERRUPT_FROM_CORE_CLOCK;
}

uint32_t timer_ms(void)
{
    return milliseconds;
}
