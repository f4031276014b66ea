/* Greets through the debugger. */

#include <stdio.h>

int main(void)
{
    printf("Hello from %s on the %s\n", "{{name}}", "{{chip}}");
    return 0;
}
