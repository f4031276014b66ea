SECTIONS { .text : { *(.text*) } }
ASSERT(SIZEOF(.text) < 8, "the boot code is too large")
