/* The STM32F411's ports. Each has a clock gate, which is closed after a reset. */

#include "gpio.h"

#include "runtime.h"

#define RCC_AHB1RSTR REGISTER(0x40023810)
#define RCC_AHB1ENR REGISTER(0x40023830)

#define PORT(pin) (0x40020000u + (pin) / 16 * 0x400)
#define MODER(pin) (PORT(pin) + 0x00)
#define OTYPER(pin) (PORT(pin) + 0x04)
#define OSPEEDR(pin) (PORT(pin) + 0x08)
#define PUPDR(pin) (PORT(pin) + 0x0c)
#define IDR(pin) (PORT(pin) + 0x10)
#define BSRR(pin) (PORT(pin) + 0x18)
#define AFR(pin) (PORT(pin) + 0x20)

enum { MODE_INPUT, MODE_OUTPUT, MODE_FUNCTION };

#define PUSH_PULL 0
#define MEDIUM_SPEED 1

static void prepare(pin_t pin, pull_t pull)
{
    RCC_AHB1ENR |= 1u << pin / 16;
    RCC_AHB1RSTR &= ~(1u << pin / 16); /* This access also gives the clock time to arrive. */
    set_field(OTYPER(pin), pin % 16, 1, PUSH_PULL);
    set_field(OSPEEDR(pin), pin % 16, 2, MEDIUM_SPEED);
    set_field(PUPDR(pin), pin % 16, 2, pull);
}

void gpio_output(pin_t pin)
{
    prepare(pin, PULL_NONE);
    gpio_write(pin, false);
    set_field(MODER(pin), pin % 16, 2, MODE_OUTPUT);
}

void gpio_input(pin_t pin, pull_t pull)
{
    prepare(pin, pull);
    set_field(MODER(pin), pin % 16, 2, MODE_INPUT);
}

void gpio_function(pin_t pin, unsigned function, pull_t pull)
{
    prepare(pin, pull);
    set_field(AFR(pin), pin % 16, 4, function);
    set_field(MODER(pin), pin % 16, 2, MODE_FUNCTION);
}

void gpio_write(pin_t pin, bool level)
{
    REGISTER(BSRR(pin)) = 1u << (pin % 16 + (level ? 0 : 16));
}

bool gpio_read(pin_t pin)
{
    return REGISTER(IDR(pin)) >> pin % 16 & 1;
}
