/* What the C library asks of the system: a console, memory for malloc, and a way to stop.
   It serves both newlib and picolibc. */

#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "console.h"

extern char __heap_start[], __heap_end[];

/* C++ registers the destructors of global objects under this name. */
void *__dso_handle;

/* With -flto, the compiler cannot see that the library calls these functions. */
#define HOOK __attribute__((used))

/* For a debugger to read. */
volatile int exit_status;

/* There is nothing to return to. A console that can do better replaces this. */
HOOK __attribute__((weak)) void _exit(int status)
{
    exit_status = status;
    for (;;) {}
}

static int wait_for_character(void)
{
    int character;
    while ((character = console_poll()) < 0) {}
    return character == '\r' ? '\n' : character;
}

#ifdef __PICOLIBC__

/* Its own sbrk() keeps between __heap_start and __heap_end. */

static int put(char character, FILE *file)
{
    (void)file;
    console_put(character);
    return (unsigned char)character;
}

static int get(FILE *file)
{
    (void)file;
    return wait_for_character();
}

static FILE console = FDEV_SETUP_STREAM(put, get, NULL, _FDEV_SETUP_RW);
HOOK FILE *const stdin = &console;
HOOK FILE *const stdout = &console;
HOOK FILE *const stderr = &console;

HOOK pid_t getpid(void) { return 1; }
HOOK int kill(pid_t process, int signal) { (void)process; _exit(128 + signal); }

#else

HOOK void *_sbrk(ptrdiff_t increment)
{
    static char *top = __heap_start;
    if (increment > __heap_end - top) {
        errno = ENOMEM;
        return (void *)-1;
    }
    top += increment;
    return top - increment;
}

HOOK int _write(int file, const char *bytes, int count)
{
    (void)file;
    for (int index = 0; index < count; index++)
        console_put(bytes[index]);
    return count;
}

HOOK int _read(int file, char *bytes, int count)
{
    (void)file;
    if (count == 0)
        return 0;
    bytes[0] = (char)wait_for_character();
    return 1;
}

/* Every file is the console, so output is sent at the end of each line. */
HOOK int _fstat(int file, struct stat *status) { (void)file; *status = (struct stat){.st_mode = S_IFCHR}; return 0; }
HOOK int _isatty(int file) { (void)file; return 1; }
HOOK int _lseek(int file, int offset, int whence) { (void)file, (void)offset, (void)whence; errno = ESPIPE; return -1; }
HOOK int _close(int file) { (void)file; return 0; }
HOOK int _getpid(void) { return 1; }
HOOK int _kill(int process, int signal) { (void)process; _exit(128 + signal); }
HOOK void _fini(void) {}

#endif
