/* The console on UART0: 8 data bits, no parity, 1 stop bit. CONSOLE_BAUD comes from barelink.toml. */

#include "board.h"
#include "console.h"
#include "gpio.h"
#include "runtime.h"

#define PCONP REGISTER(0xe01fc0c4)
#define PCONP_UART0 (1u << 3)

#define DATA REGISTER(0xe000c000) /* The divisor's low byte while LCR_DIVISOR is set. */
#define DLM REGISTER(0xe000c004)
#define FCR REGISTER(0xe000c008)
#define LCR REGISTER(0xe000c00c)
#define LSR REGISTER(0xe000c014)
#define FDR REGISTER(0xe000c028)

#define FCR_FRESH_FIFOS 0x07
#define LCR_8N1 0x03
#define LCR_DIVISOR 0x80
#define LSR_RECEIVED (1u << 0)
#define LSR_ROOM (1u << 5)

/* baud = clock / (16 * divisor * (1 + add / 12)). Twelfths reach every common rate from 12 MHz, 115200 among
   them. The fraction needs a divisor of at least 3. */
#define DIVISOR (CLOCK_HZ / (16 * CONSOLE_BAUD))
#define WHOLE (16 * CONSOLE_BAUD * DIVISOR)
#define ADD ((12 * (CLOCK_HZ - WHOLE) + WHOLE / 2) / WHOLE)
_Static_assert(DIVISOR >= 3 || ADD == 0, "the clock is too slow for this baud rate");

void console_start(void)
{
    PCONP |= PCONP_UART0;

    LCR = LCR_DIVISOR;
    DATA = DIVISOR & 0xff;
    DLM = DIVISOR >> 8;
    FDR = 12 << 4 | ADD;
    LCR = LCR_8N1;
    FCR = FCR_FRESH_FIFOS;

    gpio_function(UART_TX, UART_PIN_FUNCTION, PULL_NONE);
    gpio_function(UART_RX, UART_PIN_FUNCTION, PULL_NONE);
}

void console_put(char character)
{
    if (character == '\n')
        console_put('\r');
    while (!(LSR & LSR_ROOM)) {}
    DATA = (unsigned char)character;
}

int console_poll(void)
{
    return LSR & LSR_RECEIVED ? (int)(DATA & 0xff) : -1;
}
