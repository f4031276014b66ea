    .syntax unified
    .thumb
    .section .text.before, "ax"
    .space 2000
    .section .text.branch, "ax"
    b.n .Ltarget
    .space 100
    .section .text.target, "ax"
.Ltarget:
    nop
