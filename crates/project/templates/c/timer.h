/* A millisecond clock from a hardware timer, so timing does not depend on the optimiser. */

#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

void timer_start(void);

/* Wraps after 49 days, so compare differences. */
uint32_t timer_ms(void);

#ifdef __cplusplus
}
#endif
