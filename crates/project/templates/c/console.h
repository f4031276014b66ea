/* Where printf and getchar lead. It is running before constructors and main(). */

#pragma once

#ifdef __cplusplus
extern "C" {
#endif

void console_start(void);

/* Sends a character, and waits if there is no room for it. */
void console_put(char character);

/* The next character received, or -1 if there is none yet. */
int console_poll(void);

#ifdef __cplusplus
}
#endif
