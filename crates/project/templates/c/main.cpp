// Greets on the UART, blinks the LED and echoes what you type.

#include <stdio.h>

#include "board.h"
#include "console.h"
#include "gpio.h"
#include "timer.h"

unsigned blink_ms = 250;

class Blinker {
public:
    explicit Blinker(pin_t pin) : pin_(pin) { gpio_output(pin); }

    void update(uint32_t now)
    {
        if (now - changed_ >= blink_ms) {
            changed_ = now;
            level_ = !level_;
            gpio_write(pin_, level_);
        }
    }

private:
    pin_t pin_;
    uint32_t changed_ = 0;
    bool level_ = false;
};

// Constructed before main() runs.
static Blinker led(LED);

int main()
{
    printf("Hello from %s on the %s\n", "{{name}}", "{{chip}}");

    timer_start();
    for (;;) {
        led.update(timer_ms());
        int typed = console_poll();
        if (typed >= 0)
            console_put(typed == '\r' ? '\n' : static_cast<char>(typed));
    }
}
