/* The same name as in uart.c. */
void uart_init(void) {}
