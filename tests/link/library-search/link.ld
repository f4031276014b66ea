SECTIONS { .text 0x1000 : { *(.text) } } ENTRY(_start)
