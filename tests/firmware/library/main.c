/* Uses a wide part of the C library, so that most of the image is library code built for size. */
#include <math.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static volatile double half = 0.5;

static int by_value(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

int main(void) {
    double x = half, parsed;
    printf("%.4f %.4f %.4f %.4f %.4f\n", sin(x), exp(x), log(x), pow(x, 2.5), atan2(x, 2));

    int *numbers = malloc(3 * sizeof *numbers);
    sscanf("30 10 20 6.25", "%d %d %d %lf", numbers, numbers + 1, numbers + 2, &parsed);
    qsort(numbers, 3, sizeof *numbers, by_value);
    printf("%d %d %d %g\n", numbers[0], numbers[1], numbers[2], parsed);
    free(numbers);

    char text[32];
    time_t seconds = 86400 * 365;
    strftime(text, sizeof text, "%Y-%m-%d", gmtime(&seconds));
    regex_t year;
    regcomp(&year, "^[0-9]+-", REG_EXTENDED);
    printf("%s %s\n", text, regexec(&year, text, 0, NULL, 0) ? "differs" : "matches");
    return 0;
}
