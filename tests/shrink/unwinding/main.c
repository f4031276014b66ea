#include <stdint.h>
#include <stdio.h>
#include <unwind.h>

volatile int cells[8];
int main(void), first(int), second(int), third(int);

#ifndef UNREAD
static _Unwind_Reason_Code name_frame(struct _Unwind_Context *context, void *unused) {
    /* Each function has noted where its call returns to. */
    extern void *returns[4];
    static const char *const names[] = {"third ", "second ", "first ", "main"};
    for (int index = 0; index < 4; index++)
        if ((_Unwind_GetIP(context) | 1) == ((uintptr_t)returns[index] | 1)) {
            printf("%s", names[index]);
            return index == 3 ? _URC_END_OF_STACK : _URC_NO_REASON;
        }
    return _URC_NO_REASON;
}
#endif

void *returns[4];

int deepest(int x) {
    returns[0] = __builtin_return_address(0);
#ifndef UNREAD
    _Unwind_Backtrace(name_frame, NULL);
#endif
    return x + cells[0];
}

#define LEVEL(name, depth, callee)                                                                                     \
    int name(int x) {                                                                                                  \
        returns[depth] = __builtin_return_address(0);                                                                  \
        cells[1] = cells[2] * 1111 + cells[3];                                                                         \
        cells[4] = cells[5] * 222 + cells[6];                                                                          \
        return callee(x + cells[7]) * x + 999;                                                                         \
    }

LEVEL(third, 1, deepest)
LEVEL(second, 2, third)
LEVEL(first, 3, second)

int main(void) {
#if defined(__riscv) && !defined(UNREAD)
    extern char frames[];
    void __register_frame(void *);
    __register_frame(frames);
#endif
    cells[0] = first(cells[0]);
    puts("");
    return 0;
}
