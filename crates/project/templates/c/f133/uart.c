/* The console on UART0: 8 data bits, no parity, 1 stop bit. CONSOLE_BAUD comes from barelink.toml. */

#include "board.h"
#include "console.h"
#include "gpio.h"
#include "runtime.h"

#define APB1_CLK REGISTER(0x02001524)
#define UART_BGR REGISTER(0x0200190c)
#define UART0_GATE (1u << 0)
#define UART0_OUT_OF_RESET (1u << 16)

#define DATA REGISTER(0x02500000) /* The divisor's low byte while LCR_DIVISOR is set. */
#define DLH REGISTER(0x02500004)
#define FCR REGISTER(0x02500008)
#define LCR REGISTER(0x0250000c)
#define LSR REGISTER(0x02500014)

#define FCR_FRESH_FIFOS 0x07
#define LCR_8N1 0x03
#define LCR_DIVISOR 0x80
#define LSR_RECEIVED (1u << 0)
#define LSR_ROOM (1u << 5)

void console_start(void)
{
    APB1_CLK = 0; /* The crystal, undivided. */

    /* A reset first, so that nothing is left of an earlier program. */
    UART_BGR &= ~UART0_OUT_OF_RESET;
    UART_BGR |= UART0_OUT_OF_RESET;
    UART_BGR |= UART0_GATE;

    uint32_t divisor = (CRYSTAL_HZ + 8 * CONSOLE_BAUD) / (16 * CONSOLE_BAUD);
    LCR = LCR_DIVISOR;
    DATA = divisor & 0xff;
    DLH = divisor >> 8;
    LCR = LCR_8N1;
    FCR = FCR_FRESH_FIFOS;

    gpio_function(UART_TX, UART_PIN_FUNCTION, PULL_NONE);
    gpio_function(UART_RX, UART_PIN_FUNCTION, PULL_UP);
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
