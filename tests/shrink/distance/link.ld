ENTRY(start)
SECTIONS { .text 0x10000000 : { *(.text .text.*) } }
