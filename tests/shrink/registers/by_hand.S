/* One routine in two sections, which works only while they stay side by side. */
    .section .text.runs_on, "ax"
    .global runs_on
runs_on:
    li a0, 5
    .reloc ., R_RISCV_NONE, second_half

    .section .text.second_half, "ax"
second_half:
    addi a0, a0, 7
    ret
