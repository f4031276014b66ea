/* General-purpose pins. Each set-up call sets everything that the pin depends on. */

#pragma once

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Made with PIN() from board.h. */
typedef unsigned pin_t;

/* Towards which level a resistor pulls an undriven pin. */
typedef enum { PULL_NONE, PULL_UP, PULL_DOWN } pull_t;

/* Starts low. */
void gpio_output(pin_t pin);
void gpio_input(pin_t pin, pull_t pull);

/* Hands the pin to a peripheral. The data sheet numbers the functions. */
void gpio_function(pin_t pin, unsigned function, pull_t pull);

void gpio_write(pin_t pin, bool level);
bool gpio_read(pin_t pin);

#ifdef __cplusplus
}
#endif
