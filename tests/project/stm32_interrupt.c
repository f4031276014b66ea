/* Takes the place of a new STM32F411RE project's main.c: runs from the PLL, and echoes from USART2's interrupt. */

#include "runtime.h"

#define RCC_CR REGISTER(0x40023800)
#define RCC_PLLCFGR REGISTER(0x40023804)
#define RCC_CFGR REGISTER(0x40023808)
#define PLL_ON_BIT_BAND REGISTER(0x42470060)
#define DR REGISTER(0x40004404)
#define BRR REGISTER(0x40004408)
#define CR1 REGISTER(0x4000440c)
#define NVIC_ISER1 REGISTER(0xe000e104)

/* It does not look at the status, so an interrupt too many would show. */
void USART2_IRQHandler(void)
{
    DR = DR - 'a' + 'A';
}

int main(void)
{
    /* 16 MHz / 16 * 336 / 4 = 84 MHz, and half of that on APB1. */
    RCC_PLLCFGR = 16 | 336 << 6 | 1 << 16;
    PLL_ON_BIT_BAND = 1;
    while (!(RCC_CR & 1 << 25)) {}
    RCC_CFGR = 4 << 10 | 2;
    while ((RCC_CFGR >> 2 & 3) != 2) {}
    BRR = 365;

    CR1 |= 1 << 5;
    NVIC_ISER1 = 1 << (38 - 32);
    for (;;)
        __asm__ volatile("wfi");
}
