/* One section of each kind, with odd sizes and unlike alignments. It assembles for ARM and for RISC-V. */
    .macro piece name, flags, type, align, size, symbol
    .section \name, "\flags", %\type
    .balign \align
    .global \symbol
\symbol:
    .ifc \type, nobits
    .zero \size
    .else
    .fill \size, 1, \size
    .endif
    .endm

    piece .text.start, ax, progbits, 4, 8, _start
    piece .text.zebra, ax, progbits, 16, 20, zebra
    piece .text.apple, ax, progbits, 4, 12, apple
    piece .rodata.mango, a, progbits, 1, 3, mango
    piece .rodata.berry, a, progbits, 8, 9, berry
    piece .rodata.lemon, a, progbits, 2, 6, lemon
    piece .data.small, aw, progbits, 1, 1, small
    piece .data.wide, aw, progbits, 32, 5, wide
    piece .bss.buffer, aw, nobits, 8, 100, buffer
    piece .noinit, aw, nobits, 4, 16, kept
    piece .config, a, progbits, 4, 7, config
