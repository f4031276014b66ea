/* The F133's pin controller, which is always clocked. */

#include "gpio.h"

#include "runtime.h"

#define PORT(pin) (0x02000000u + (pin) / 32 * 0x30)
#define CFG(pin) (PORT(pin) + 0x00)
#define DATA(pin) (PORT(pin) + 0x10)
#define DRV(pin) (PORT(pin) + 0x14)
#define PULL(pin) (PORT(pin) + 0x24)

enum { FUNCTION_INPUT, FUNCTION_OUTPUT };

/* From 0, the weakest, to 3. */
#define DRIVE_LEVEL 1

void gpio_function(pin_t pin, unsigned function, pull_t pull)
{
    set_field(PULL(pin), pin % 32, 2, pull);
    set_field(DRV(pin), pin % 32, 4, DRIVE_LEVEL);
    set_field(CFG(pin), pin % 32, 4, function);
}

void gpio_output(pin_t pin)
{
    gpio_write(pin, false);
    gpio_function(pin, FUNCTION_OUTPUT, PULL_NONE);
}

void gpio_input(pin_t pin, pull_t pull)
{
    gpio_function(pin, FUNCTION_INPUT, pull);
}

void gpio_write(pin_t pin, bool level)
{
    set_field(DATA(pin), pin % 32, 1, level);
}

bool gpio_read(pin_t pin)
{
    return REGISTER(DATA(pin)) >> pin % 32 & 1;
}
