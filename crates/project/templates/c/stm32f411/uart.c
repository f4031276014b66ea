/* The console on USART2: 8 data bits, no parity, 1 stop bit. CONSOLE_BAUD comes from barelink.toml. */

#include "board.h"
#include "console.h"
#include "gpio.h"
#include "runtime.h"

#define RCC_APB1RSTR REGISTER(0x40023820)
#define RCC_APB1ENR REGISTER(0x40023840)
#define RCC_USART2 (1u << 17)

#define SR REGISTER(0x40004400)
#define DR REGISTER(0x40004404)
#define BRR REGISTER(0x40004408)
#define CR1 REGISTER(0x4000440c)

#define SR_RECEIVED (1u << 5)
#define SR_ROOM (1u << 7)
#define CR1_RECEIVER (1u << 2)
#define CR1_TRANSMITTER (1u << 3)
#define CR1_ENABLE (1u << 13)

void console_start(void)
{
    RCC_APB1ENR |= RCC_USART2;

    /* A reset first, so that nothing is left of an earlier program. */
    RCC_APB1RSTR |= RCC_USART2;
    RCC_APB1RSTR &= ~RCC_USART2;

    BRR = (CLOCK_HZ + CONSOLE_BAUD / 2) / CONSOLE_BAUD;
    CR1 = CR1_ENABLE | CR1_TRANSMITTER | CR1_RECEIVER;

    gpio_function(UART_TX, UART_PIN_FUNCTION, PULL_NONE);
    gpio_function(UART_RX, UART_PIN_FUNCTION, PULL_UP);
}

void console_put(char character)
{
    if (character == '\n')
        console_put('\r');
    while (!(SR & SR_ROOM)) {}
    DR = (unsigned char)character;
}

int console_poll(void)
{
    return SR & SR_RECEIVED ? (int)(DR & 0xff) : -1;
}
