SECTIONS { .text : { module_start = .; *(.text*) } .data : { *(.data* .bss*) } }
