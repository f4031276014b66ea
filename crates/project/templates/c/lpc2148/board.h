/* How the board is wired. LPC2148 boards differ in where their LEDs are. */

#pragma once

/* PIN(0, 10) is P0.10. */
#define PIN(port, number) ((port) * 32u + (number))

#define LED PIN(0, 10)

#define UART_TX PIN(0, 0)
#define UART_RX PIN(0, 1)
#define UART_PIN_FUNCTION 1

/* The crystal. startup.c runs the core and the peripherals straight from it. */
#define CLOCK_HZ 12000000u
