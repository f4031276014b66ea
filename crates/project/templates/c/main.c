/* Greets on the UART, blinks the LED and echoes what you type. */

#include <stdio.h>

#include "board.h"
#include "console.h"
#include "gpio.h"
#include "timer.h"

unsigned blink_ms = 250;

int main(void)
{
    printf("Hello from %s on the %s\n", "{{name}}", "{{chip}}");

    gpio_output(LED);
    timer_start();
    uint32_t changed = timer_ms();
    bool level = false;

    for (;;) {
        if (timer_ms() - changed >= blink_ms) {
            changed += blink_ms;
            level = !level;
            gpio_write(LED, level);
        }
        int typed = console_poll();
        if (typed >= 0)
            console_put(typed == '\r' ? '\n' : (char)typed);
    }
}
