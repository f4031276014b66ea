    .section .text.start, "ax"
    .global _start
    .weak absent
_start:
    .irp target, near, middle, far, absent
    call \target
    tail \target
    .endr
    .irp target, small, large, zero_page, absent
    lui a0, %hi(\target)
    addi a1, a0, %lo(\target)
    sw a1, %lo(\target + 4)(a0)
    lla a0, \target
    lw a0, \target
    sw a0, \target, a1
    .endr
    .balign 16
aligned:
    lui a0, %tprel_hi(local)
    add a0, a0, tp, %tprel_add(local)
    lw a1, %tprel_lo(local)(a0)
    sw a1, %tprel_lo(local)(a0)
#ifdef INITIAL_EXEC
    la.tls.ie a0, local
#endif
1:  auipc a0, %got_pcrel_hi(large)
    addi a0, a0, %pcrel_lo(1b)
    beqz a0, near
    blt a0, a1, _start
    j near
    jal middle
last:

    .section .text.near, "ax"
near:
    ret
    .zero 0x1000
middle:
    ret

    .section .far, "ax"
far:
    ret

    .section .rodata
    .word aligned, last - _start, far - .
    .hword aligned - _start
    .byte last - aligned, 0
    .8byte last - _start
    .reloc ., R_RISCV_SET6, last
    .reloc ., R_RISCV_SUB6, aligned
    .byte 0x40
    .reloc ., R_RISCV_SET16, last
    .hword 0
    .reloc ., R_RISCV_32_PCREL, near
    .word 0

    .section .sdata, "aw"
    .zero 64
small:
    .word 1, 2
    .bss
    .zero 0x2000
large:
    .zero 8
    .section .tdata, "awT"
    .word 0
local:
    .word 3
