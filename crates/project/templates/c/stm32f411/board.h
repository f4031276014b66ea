/* How the board is wired: a Nucleo-F411RE, whose ST-Link carries USART2 to the computer. */

#pragma once

/* PIN('A', 5) is PA5. */
#define PIN(port, number) (((port) - 'A') * 16u + (number))

#define LED PIN('A', 5)
#define BUTTON PIN('C', 13) /* Low when pressed. */

#define UART_TX PIN('A', 2)
#define UART_RX PIN('A', 3)
#define UART_PIN_FUNCTION 7

/* The internal oscillator, which drives the core and both buses after a reset. */
#define CLOCK_HZ 16000000u
