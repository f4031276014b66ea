SECTIONS { .text 0x100 : { *(.text*) . = 4; } }
