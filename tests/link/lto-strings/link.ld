SECTIONS { .text 0x1000 : { *(.text*) } .rodata 0x2000 : { *(.rodata*) } .bss 0x3000 : { *(.bss*) } } ENTRY(_start)
