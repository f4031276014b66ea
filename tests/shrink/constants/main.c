#include <stdio.h>

__attribute__((noipa)) int first(const int *table) { return *(const volatile int *)table; }

#define ONE(n) ({ static const int table[4] = {n, n}; first(table); })
#define FOUR(n) (ONE(n + 1) + ONE(n + 2) + ONE(n + 3) + ONE(n + 4))
#define SIXTEEN(n) (FOUR(n) + FOUR(n + 4) + FOUR(n + 8) + FOUR(n + 12))

int busy(void) { return SIXTEEN(0) + SIXTEEN(16) + SIXTEEN(32) + SIXTEEN(48); }

/* It reads no data, so in a plain link it works whatever gp holds. */
static const int primes[4] = {2, 3, 5, 7};
int helper(unsigned index) { return primes[index & 3]; }
int service(unsigned index) { return helper(index + 1); }

int (*const services[])(unsigned) = {service};

int main(void) {
#ifdef SWITCHES_GP
    /* As a task switch would. */
    __asm__ volatile("mv t1, gp\n mv gp, t1" ::: "t1");
#endif
    volatile unsigned index = 2;
    printf("%d %d\n", busy(), helper(index));
    return 0;
}
