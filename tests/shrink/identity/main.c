#include <stdint.h>
#include <stdio.h>

#define EQUAL(name, factor) int name(int x) { return x * factor + (x >> 1) + (x ^ 5) - 4; }

EQUAL(called_a, 7)
EQUAL(called_b, 7)
EQUAL(taken_a, 9)
EQUAL(taken_b, 9)
static EQUAL(taken_c, 9)
static EQUAL(taken_d, 9)
EQUAL(hook_a, 11)
EQUAL(hook_b, 11)

/* Two pairs that are equal only if each other's partners are. */
int odd_a(unsigned n), odd_b(unsigned n);
int even_a(unsigned n) { return n == 0 ? 1 : odd_a(n - 1); }
int odd_a(unsigned n) { return n == 0 ? 0 : even_a(n - 1); }
int even_b(unsigned n) { return n == 0 ? 1 : odd_b(n - 1); }
int odd_b(unsigned n) { return n == 0 ? 0 : even_b(n - 1); }

/* These differ only in which of two equal functions they name. */
typedef int (*Function)(int);
Function pick_c(void) { return taken_c; }
Function pick_d(void) { return taken_d; }
Function volatile taken[] = {taken_a, taken_b, taken_c, taken_d};

const int key_a[2] = {4, 5}, key_b[2] = {4, 5};
const int *volatile keys[] = {key_a, key_b};

const int entry_1 = 1, entry_2 = 2, entry_3 = 2, entry_4 = 3;
const int *volatile entries[] = {&entry_1, &entry_2, &entry_3, &entry_4};
extern const int table_start[], table_end[];
extern const char hooks_start[], hooks_end[];

const char *unused_text(void) { return "this string is never used"; }

/* rustc gives a string such a symbol when another object uses it, even if that use is then collected. */
__asm__(".pushsection .rodata.str1.4, \"aMS\", %progbits, 1\n .balign 4\n"
        "anon.0123456789abcdef0123456789abcdef.1.llvm.2: .asciz \"nor is this named one\"\n .popsection");
const char *tail(void) { return "shared tail"; }

int main(void) {
    volatile int three = 3;
    printf("called %d %d, even %d %d\n", called_a(three), called_b(three), even_a(three + 1), even_b(three + 3));
    printf("distinct %d %d %d %d, same %d, through", taken[0] != taken[1], taken[1] != taken[2], taken[2] != taken[3],
           pick_c() != pick_d(), pick_c() == taken[2] && pick_d() == taken[3]);
    for (int index = 0; index < 4; index++) printf(" %d", taken[index](three) + 1);
    printf("\nkeys %d, table", keys[0] != keys[1] && entries[0]);
    for (const int *entry = table_start; entry < table_end; entry++) printf(" %d", *entry);
    uintptr_t size = (uintptr_t)hooks_end - (uintptr_t)hooks_start;
    printf(", hooks %d\n", hook_a(three) == hook_b(three) ? 1 + (size > 24) : 0);
    printf("%s|%s\n", "a shared tail", tail());
    return 0;
}
