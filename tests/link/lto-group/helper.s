    .global helper
    .type helper, %function
    .thumb
helper:
    bx lr
