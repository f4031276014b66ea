/* The start of every random program, in C and in C++. */
#include <setjmp.h>
#include <stdio.h>

typedef unsigned (*Function)(unsigned, unsigned);
extern Function volatile table[8], roots[24];
static volatile unsigned cells[4] = {1, 2, 3, 4};
static const unsigned squares[8] = {0, 1, 4, 9, 16, 25, 36, 49};
static unsigned long long wide = 1;
static unsigned fuel;

static unsigned length(const char *volatile text) {
    unsigned count = 0;
    while (text[count]) count++;
    return count + text[0];
}

#define MIX(number) static unsigned mix##number(unsigned x) { return ((x * 12345 + 678) ^ (x >> 7) ^ 999) + number; }
MIX(0) MIX(1) MIX(2) MIX(3)

#ifdef __cplusplus
struct Guard { unsigned value; ~Guard() { cells[0] = cells[0] * 3 + value; } };
#define GUARD Guard guard{a};
#define LEAVE(value) throw value
#define ATTEMPT(call) try { result = call; } catch (unsigned value) { result = value; }
#elif defined __EXCEPTIONS
/* RISC-V has no C++ library here, but C's clean-ups go through the same tables and the same unwinder. */
#include <unwind.h>
static jmp_buf way_out;
static struct _Unwind_Exception exception;
static void release(unsigned *value) { cells[0] = cells[0] * 3 + *value; }
static _Unwind_Reason_Code stop(int version, _Unwind_Action actions, _Unwind_Exception_Class kind,
                                struct _Unwind_Exception *thrown, struct _Unwind_Context *context, void *data) {
    if (actions & _UA_END_OF_STACK) longjmp(way_out, 1);
    return _URC_NO_REASON;
}
__attribute__((constructor)) static void register_frames(void) {
    extern char frames[];
    void __register_frame(void *);
    __register_frame(frames);
}
#define GUARD __attribute__((cleanup(release))) unsigned guard = a;
#define LEAVE(value) (cells[1] += value, _Unwind_ForcedUnwind(&exception, stop, 0))
#define ATTEMPT(call) if (!setjmp(way_out)) result = call;
#else
static jmp_buf way_out;
#define GUARD
#define LEAVE(value) (cells[1] += value, longjmp(way_out, 1))
#define ATTEMPT(call) if (!setjmp(way_out)) result = call;
#endif

int main(void) {
    for (volatile unsigned root = 0; root < 24; root++) {
        volatile unsigned result = 0;
        fuel = 60;
        ATTEMPT(roots[root](root * 2654435761u + 1, cells[2]))
        printf("%x %x %x %x\n", result, cells[0] ^ cells[1], cells[2] ^ cells[3], (unsigned)(wide >> 16));
    }
    return 0;
}
