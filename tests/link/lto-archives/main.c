#include <stdio.h>

long long ratio(long long numerator, long long denominator);

static volatile long long denominator = 7;

/* Only an ordinary object calls this, so LTO must be told to keep it. */
int hook(void) { return fputs("hook ", stdout) < 0 ? 0 : 1; }

int main(void) { return printf("%d\n", (int)ratio(1000, denominator)) < 0; }
