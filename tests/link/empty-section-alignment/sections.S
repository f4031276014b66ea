    .text
    .word 0

    .section .hooks, "a"

    .data
after_kept:
    .word 1

    .section .tdata, "awT"
    .word 2

    .section .tbss, "awT", %nobits
    .zero 4
