#include <stdio.h>

/* Both paths end with the `xori`. The first branch is too far from its target for 16 bits. */
long alike(long value) {
    __asm__("beqz %0, 2f\n bltz %0, 3f\n xori %0, %0, 1365\n j 2f\n"
            "3: neg %0, %0\n"
            ".set step, 0\n .rept 70\n .set step, step + 1\n slti a3, %0, step\n .endr\n"
            "xori %0, %0, 1365\n 2:"
            : "+r"(value) :: "a3");
    return value;
}

long widened(long value) {
    __asm__("slli a4, %0, 32\n srli %0, a4, 30" : "+r"(value) :: "a4");
    return value;
}

long half_way(long value) {
    __asm__("slli a4, %0, 32\n srli %0, a4, 30\n add %0, %0, a4" : "+r"(value) :: "a4");
    return value;
}

int main(void) {
    volatile long one = 1;
    printf("%ld %ld %ld, %ld %ld\n", alike(one), alike(-2 * one), alike(one - 1) + 8, widened(3 * one), half_way(3 * one));
    return 0;
}
