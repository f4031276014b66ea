    .global late_outside
    .type late_outside, %function
    .thumb
late_outside:
    bx lr
