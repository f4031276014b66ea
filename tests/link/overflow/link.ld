MEMORY { FLASH : ORIGIN = 0, LENGTH = 1K }
SECTIONS { .rodata : { *(.rodata*) } > FLASH }
