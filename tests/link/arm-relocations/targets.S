    .syntax unified
    .global thumb_function, arm_function, constant, variable
    .text
    .thumb_func
thumb_function:
    bx lr
    .arm
    .balign 4
    .type arm_function, %function
arm_function:
    bx lr
constant:
    .word 1, 2

    .data
    .zero 0x9abc
variable:
    .word 3
