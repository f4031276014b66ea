    .global early
    .type early, %function
    .thumb
early:
    bl helper
