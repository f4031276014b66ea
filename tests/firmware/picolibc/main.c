/* Thread-local and small data, which picolibc's own script and startup code set up. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

_Thread_local int local_initialised = 11;
_Thread_local long long local_zeroed;
int small = 5;
int small_zeroed;
static int constructed;

__attribute__((constructor)) static void construct(void) { constructed = 7; }

int main(void) {
    printf("data %d, bss %d, constructor %d\n", small, small_zeroed, constructed);
    local_zeroed += 2 * local_initialised++;
    printf("thread-local %d %lld\n", local_initialised, local_zeroed);
    strtol("99999999999999999999999", NULL, 10);
    printf("errno %s\n", errno == ERANGE ? "ERANGE" : "wrong");
    printf("float %.2f\n", small / 4.0);
    return 0;
}
