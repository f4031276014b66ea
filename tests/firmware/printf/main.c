/* Prints values that are right only if data was copied, .bss cleared, constructors run and the heap set up. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int initialised = 42;
int zeroed[8];
static int constructed;
static volatile float ratio = 1.5f;

__attribute__((constructor)) static void construct(void) { constructed = 7; }

static int ascending(const void *left, const void *right) { return *(const int *)left - *(const int *)right; }

int main(void) {
    printf("data %d, bss %d, constructor %d\n", initialised, zeroed[5], constructed);

    int numbers[] = {30, 10, 20};
    qsort(numbers, 3, sizeof numbers[0], ascending);
    char *text = malloc(32);
    snprintf(text, 32, "%d %d %#x", numbers[0], numbers[1], numbers[2]);
    printf("sorted %s (%u characters)\n", text, (unsigned)strlen(text));
    free(text);

    printf("float %d\n", (int)(ratio * 100.0f));
    return 0;
}
