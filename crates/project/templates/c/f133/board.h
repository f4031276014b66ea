/* How the board is wired. The LED is the MangoPi MQ's. */

#pragma once

/* PIN('E', 2) is PE2. */
#define PIN(port, number) (((port) - 'A') * 32u + (number))

#define LED PIN('D', 22)

#define UART_TX PIN('E', 2)
#define UART_RX PIN('E', 3)
#define UART_PIN_FUNCTION 6

#define CRYSTAL_HZ 24000000u
