SECTIONS { .text : { *(.text.*) } }
