SECTIONS { .text 0x1000 : { *(.text) } .rodata 0x2000 : { *(.rodata* .srodata*) } }
