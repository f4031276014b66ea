MEMORY { FLASH : ORIGIN = 0, LENGTH = 96  RAM : ORIGIN = 0x8000, LENGTH = 1K }
SECTIONS {
  .text : { *(.text* .rodata* .config) } > FLASH
  .data : AT(SIZEOF(.text)) { *(.data*) } > RAM
  .bss : { *(.bss* .noinit) } > RAM
}
