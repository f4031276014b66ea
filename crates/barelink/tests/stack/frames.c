/* Functions whose frames compilers build in different ways. */
#include <stdarg.h>

#define KEPT __attribute__((noipa))

volatile int sink;

KEPT void use(void *data) { sink = *(char *)data; }
KEPT __attribute__((noreturn)) void fail(void) { for (;;) use(0); }
KEPT int leaf(int x) { return x * 3; }
KEPT void small(void) { char data[12]; use(data); }
KEPT void medium(void) { char data[1000]; use(data); }
KEPT void large(void) { char data[5004]; use(data); }
KEPT void huge(void) { char data[70012]; use(data); }
KEPT void early_exit(int x) { if (x) { char data[40]; use(data); use(data); } }
KEPT int tail(int x) { char data[24]; use(data); return leaf(x); }
KEPT int checked(int x) { if (x < 0) fail(); return x; }
KEPT float floats(float a, float b) { small(); return a * b; }

KEPT int cases(int x) {
    switch (x) {
    case 0: small(); return 1;
    case 1: sink = 7;
    case 2: medium(); return 3;
    case 3: return leaf(sink) + 1;
    case 5: large(); return 9;
    case 6: return sink;
    case 7: sink++; return 4;
    }
    return 0;
}

KEPT int variadic(int count, ...) {
    va_list list;
    va_start(list, count);
    while (--count) sink = va_arg(list, int);
    va_end(list);
    return leaf(count);
}

KEPT void variable(int size) { char data[size]; use(data); }
KEPT void allocating(int size) { use(__builtin_alloca(size)); }
KEPT int recursive(int n) { return n < 2 ? n : recursive(n - 1) * recursive(n - 2); }

void (*volatile hook)(void) = medium;
static void (*const table[])(void) = {small, medium, large};
KEPT void indirect(void) { hook(); sink = 1; }
KEPT void indirect_tail(int x) { table[x](); }

int main(void) { return cases(sink) + variadic(6, 1, 2, 3, 4, 5); }
void _start(void) { main(); fail(); }
