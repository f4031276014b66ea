/* ARM code that calls Thumb code: with a call, with a jump, and from out of a branch's reach. */
int thumb_square(int value);

int arm_sum(int count) {
    int sum = 0;
    for (int i = 1; i <= count; i++) sum += thumb_square(i);
    return sum;
}

int arm_tail_call(int value) { return thumb_square(value + 1); }

__attribute__((section(".ramfunc"))) int ram_triple(int value) { return 3 * thumb_square(value); }
