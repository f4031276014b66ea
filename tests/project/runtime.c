/* Takes the place of a new project's main.c, and uses everything that its startup code promises. */

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern char __stack_limit[];

int small = 42;
int large[64] = {[63] = 7};
int cleared;
volatile float half = 0.5f;
static char order[3];

__attribute__((constructor(102))) static void second(void) { strcat(order, "b"); }
__attribute__((constructor(101))) static void first(void) { strcat(order, "a"); }

int main(void)
{
    printf("data %d %d, bss %d, constructors %s, float %d\n", small, large[63], cleared, order, (int)(half * 6));

    uintptr_t highest = 0;
    for (char *block; (block = malloc(1000));) {
        memset(block, 0x55, 1000);
        highest = (uintptr_t)block + 1000;
    }
    uintptr_t limit = (uintptr_t)__stack_limit;
    printf("malloc stops at the stack: %s\n", highest <= limit && limit - highest < 2000 && errno == ENOMEM ? "yes" : "no");

    char line[16];
    printf("read %s", fgets(line, sizeof line, stdin));
    return 3;
}
