SECTIONS { .text 0x100 : { *(.text*) } .rodata 0x110 : { *(.rodata*) } }
