/* The system calls that newlib needs for printing, the heap and exit. libnosys supplies the rest. */
#include <errno.h>
#include <stddef.h>

#include "semihosting.h"

extern char end[], _heap_limit[];

__attribute__((used)) int _write(int file, const char *bytes, int count) {
    (void)file;
    for (int i = 0; i < count; i++) semihosting_call(SYS_WRITEC, &bytes[i]);
    return count;
}

__attribute__((used)) void *_sbrk(ptrdiff_t increment) {
    static char *top = end;
    if (increment > _heap_limit - top) {
        errno = ENOMEM;
        return (void *)-1;
    }
    top += increment;
    return top - increment;
}

__attribute__((used)) void _exit(int status) { semihosting_exit(status); }
