    .syntax unified
    .weak absent

    .macro function name, state
    .\state
    .balign 4
    .global \name
    .type \name, %function
\name:
    .endm

    /* Calls every function, and jumps to it where the core has a long enough jump. */
    .macro callers place
    .irp target, thumb_in_flash, thumb_in_ram, absent
    function \place\()_thumb_to_\target, thumb
    bl \target
#if __ARM_ARCH_ISA_THUMB == 2
    b.w \target
    .ifnc \target, absent
    beq.w \target
    .endif
#endif
    .endr
#if __ARM_ARCH_ISA_ARM
    .irp target, arm_in_flash, arm_in_ram
    function \place\()_thumb_to_\target, thumb
    bl \target
    .endr
    .irp target, thumb_in_flash, thumb_in_ram, arm_in_flash, arm_in_ram, absent
    function \place\()_arm_to_\target, arm
    bl \target
    b \target
    bleq \target
    .endr
#endif
    .endm

    .macro callees place
    function thumb_in_\place, thumb
    bx lr
#if __ARM_ARCH_ISA_ARM
    function arm_in_\place, arm
    bx lr
#endif
    .endm

    .section .text.start, "ax"
    function _start, thumb
    callers flash
    .text
    callees flash
    .section .ramfunc.callers, "ax"
    callers ram
    .section .ramfunc.callees, "ax"
    callees ram
