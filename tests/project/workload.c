/* Takes the place of a new project's main.c in the simulator's benchmark: sorting, formatting and hashing. */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static uint32_t numbers[2000];

static int compare(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

int main(void)
{
    uint32_t state = 1;
    for (int round = 0; round < 30; round++) {
        for (int index = 0; index < 2000; index++)
            numbers[index] = state = state * 1664525 + 1013904223;
        qsort(numbers, 2000, sizeof *numbers, compare);
        for (int index = 0; index < 2000; index++) {
            char text[16];
            for (int at = snprintf(text, sizeof text, "%lu", (unsigned long)numbers[index]); at--;)
                state = (state ^ text[at]) * 16777619;
        }
    }
    printf("%08lx\n", (unsigned long)state);
    return 0;
}
