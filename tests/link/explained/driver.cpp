void uart_init();
void blink(long);
struct Motor {
    virtual void turn();
};

extern "C" void _start()
{
    CALL;
}
