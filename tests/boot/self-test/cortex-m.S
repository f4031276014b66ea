/* Each line that ends in "step" is one that a mutation can cut or move. Any exception reports failure. */
  .syntax unified
  .section .vectors, "a"
  .word _estack, reset
  .rept 14
  .word fail
  .endr
  .text
  .global reset
  .thumb_func /* step */
reset:
#ifdef __ARM_FP
  ldr r0, =0xe000ed88; ldr r1, =0xf00000; str r1, [r0]; isb /* step */
#endif
  ldr r0, =_sdata; ldr r1, =_edata; ldr r2, =_sidata; 1: cmp r0, r1; bhs 2f; ldm r2!, {r3}; stm r0!, {r3}; b 1b; 2: /* step */
  ldr r0, =_sbss; ldr r1, =_ebss; movs r3, #0; 1: cmp r0, r1; bhs 2f; stm r0!, {r3}; b 1b; 2: /* step */
  ldr r4, =_sinit; ldr r5, =_einit; 1: cmp r4, r5; bhs 2f; ldm r4!, {r0}; blx r0; b 1b; 2: /* step */
  bl main
  ldr r1, =0x20026; cmp r0, #0; beq 1f
  .thumb_func
fail: ldr r1, =0x20023
1: movs r0, #0x18; bkpt 0xab
