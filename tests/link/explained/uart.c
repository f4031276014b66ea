static void uart_wait(void) {}

void uart_init(void)
{
    uart_wait();
}

void uart_stop(void) {}
