    .global late_inside
    .type late_inside, %function
    .thumb
late_inside:
    bx lr
