ENTRY(first)
SECTIONS { .text : SUBALIGN(4) { *(.text.*) } }
