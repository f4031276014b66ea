    .global _start
_start:
    nop
    .data
    .word _start
