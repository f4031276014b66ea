/* The chip's interrupts. Add those that you use from its reference manual: X(5, UART0) makes
   UART0_IRQHandler() the handler of interrupt 5. */

#pragma once

#define INTERRUPT_COUNT {{interrupt_count}}

#define INTERRUPTS(X)
