/* Each line that ends in "step" is one that a mutation can cut or move. Any trap reports failure. */
  .section .vectors, "ax"
  .global reset
reset:
  .option norelax
  la t0, fail; csrw mtvec, t0
  la gp, __global_pointer$ /* step */
  la sp, _estack /* step */
  li t0, 0x2000; csrs mstatus, t0 /* step */
  la a0, _sdata; la a1, _edata; la a2, _sidata; 1: bgeu a0, a1, 2f; lw t0, (a2); sw t0, (a0); addi a0, a0, 4; addi a2, a2, 4; j 1b; 2: /* step */
  la a0, _sbss; la a1, _ebss; 1: bgeu a0, a1, 2f; sw zero, (a0); addi a0, a0, 4; j 1b; 2: /* step */
  la s0, _sinit; la s1, _einit; 1: bgeu s0, s1, 2f; lw t0, (s0); jalr t0; addi s0, s0, 4; j 1b; 2: /* step */
  call main
  li t0, 0x5555; beqz a0, 1f
  .balign 4
fail: li t0, 0x13333
1: li t1, 0x100000; sw t0, (t1) /* QEMU's test device */
2: j 2b
