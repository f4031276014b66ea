/* Thumb code that calls ARM code in flash and in RAM, and is called back. */
#include <stdio.h>

int arm_sum(int count);
int arm_tail_call(int value);
int ram_triple(int value);

int thumb_square(int value) { return value * value; }

int main(void) {
    printf("sum %d, tail %d, ram %d\n", arm_sum(4), arm_tail_call(6), ram_triple(5));
    return 0;
}
