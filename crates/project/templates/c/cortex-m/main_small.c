/* Greets through the debugger. printf works too, but takes about 7 KiB of this chip's flash. */

#include "console.h"

int main(void)
{
    for (const char *text = "Hello from {{name}} on the {{chip}}\n"; *text; text++)
        console_put(*text);
    return 0;
}
