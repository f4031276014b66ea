    .section .rodata.str1.1, "aMS", %progbits, 1
timeout: .asciz "timeout"
    .section .rodata.table, "a"
table: .byte 0xaa
    .section .rodata.str1.4, "aMS", %progbits, 1
    .balign 4
ok: .asciz "ok"
    .balign 4
ready: .asciz "ready"
    .section .srodata.cst4, "aM", %progbits, 4
one: .word 1

    .text
    .global _start
_start:
    .word timeout, ok, ready, one
