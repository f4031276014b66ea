/* The LPC2148's ports. They are always clocked, and their drive and pull are fixed: port 1 has pull-ups, port 0
   has none. Only port 0's pins have a function each; PINSEL2 switches port 1's in groups, between GPIO and JTAG
   or trace, and is left alone. */

#include "gpio.h"

#include "runtime.h"

#define PINSEL 0xe002c000u
#define SCS REGISTER(0xe01fc1a0)

#define PORT(pin) (0xe0028000u + (pin) / 32 * 0x10)
#define IOPIN(pin) (PORT(pin) + 0x00)
#define IOSET(pin) (PORT(pin) + 0x04)
#define IODIR(pin) (PORT(pin) + 0x08)
#define IOCLR(pin) (PORT(pin) + 0x0c)

void gpio_function(pin_t pin, unsigned function, pull_t pull)
{
    (void)pull;
    if (pin < 32)
        set_field(PINSEL, pin, 2, function);
}

static void set_direction(pin_t pin, bool output)
{
    SCS &= ~(1u << pin / 32); /* These registers control the port, not the fast ones. */
    gpio_function(pin, 0, PULL_NONE);
    if (output)
        gpio_write(pin, false);
    set_field(IODIR(pin), pin % 32, 1, output);
}

void gpio_output(pin_t pin)
{
    set_direction(pin, true);
}

void gpio_input(pin_t pin, pull_t pull)
{
    (void)pull;
    set_direction(pin, false);
}

void gpio_write(pin_t pin, bool level)
{
    REGISTER(level ? IOSET(pin) : IOCLR(pin)) = 1u << pin % 32;
}

bool gpio_read(pin_t pin)
{
    return REGISTER(IOPIN(pin)) >> pin % 32 & 1;
}
