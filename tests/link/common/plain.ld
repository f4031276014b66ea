/* Flash and RAM, for cases that are not about the script. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 1M
  RAM (rwx)  : ORIGIN = 0x20000000, LENGTH = 128K
}
ENTRY(_start)
SECTIONS {
  .text : { KEEP(*(.text.start)) *(.text .text.*) } > FLASH
  .rodata : { *(.rodata .rodata.* .srodata .srodata.*) } > FLASH
  .data : { *(.data .data.*) *(.ramfunc*) __global_pointer$ = . + 0x800; *(.sdata .sdata.*) } > RAM AT> FLASH
  .bss : { *(.sbss .sbss.* .bss .bss.*) *(COMMON) _ebss = .; } > RAM
}
