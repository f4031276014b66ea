    .syntax unified
    .section .text.start, "ax"
    .global _start
    .arm
_start:
    movw r0, #:lower16:variable + 4
    movt r0, #:upper16:variable + 4
    movw r0, #:lower16:(variable - .)
    movt r0, #:upper16:(variable - .)
    blx thumb_function
    blx arm_function
    add r0, pc, #:pc_g0_nc:(constant - 8)
    add r0, r0, #:pc_g1:(constant - 4)
    ldr r0, [r0, #:pc_g1:(constant)]
    ldrd r0, r1, [r0, #:pc_g1:(constant)]
    ldc p1, c0, [r0, #:pc_g1:(constant)]
    .reloc ., R_ARM_V4BX
    bx lr

    .thumb
    movw r0, #:lower16:thumb_function
    movt r0, #:upper16:thumb_function
    movw r0, #:lower16:(variable - .)
    movt r0, #:upper16:(variable - .)
    movs r0, #:upper8_15:variable
    adds r0, #:upper0_7:variable
    adds r0, #:lower8_15:variable
    adds r0, #:lower0_7:variable
    blx arm_function
    blx thumb_function
    b.w thumb_function
    bne.w thumb_function
    .reloc ., R_ARM_THM_JUMP11, thumb_function
    .inst.n 0xe7fe
    .reloc ., R_ARM_THM_JUMP8, thumb_function
    .inst.n 0xd0fe
    .reloc ., R_ARM_THM_PC12, constant
    .inst.w 0xf85f0004
    .reloc ., R_ARM_THM_ALU_PREL_11_0, constant
    .inst.w 0xf2af0004
    .reloc ., R_ARM_THM_PC8, constant
    .inst.n 0x48ff

    .balign 4
    .word variable + 8, thumb_function, variable - ., thumb_function(target1), variable(target2)
    .reloc ., R_ARM_PREL31, thumb_function
    .word 0x80000000
    .reloc ., R_ARM_NONE, variable
    .hword tiny
    .byte tiny + 1
