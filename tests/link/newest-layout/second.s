    .section .rodata.str1.1, "aMS", %progbits, 1
read_timeout: .asciz "read timeout"
error: .asciz "error"
    .section .rodata.str1.4, "aMS", %progbits, 1
    .balign 4
not_ready: .asciz "not ready"
    .balign 4
empty: .asciz ""
    .section .srodata.cst4, "aM", %progbits, 4
two: .word 2
one_again: .word 1

    .text
    .word read_timeout, error, not_ready, empty, two, one_again
