    .section .vectors, "a"
vectors:
    .word 1
    .text
    .global _start
_start:
    .word 2
    .section .rodata, "a"
    .word 3
    .section .table, "a"
table:
    .word 4
    .section .note.version, "a", %note
    .balign 4
version:
    .word 4, 4, 1
    .asciz "ver"
    .word 7
    .data
data:
    .byte 5
    .section .got, "aw"
got:
    .word 0
    .bss
    .balign 16
    .zero 4
