ENTRY(reset)
MEMORY { FLASH (rx) : ORIGIN = flash, LENGTH = 64K  RAM (rwx) : ORIGIN = ram, LENGTH = 16K }
SECTIONS
{
  .text : { KEEP(*(.start)) *(.text .text.*) *(.rodata .rodata.* .srodata .srodata.*) . = ALIGN(8); } > FLASH
  .data : { ram_start = .; *(.data .data.* .sdata .sdata.*) } > RAM AT> FLASH
  .odd : { *(.odd) } > RAM AT> FLASH
  .bss : { *(.bss .bss.* .sbss .sbss.*) *(COMMON) } > RAM
  .noinit (NOLOAD) : { *(.noinit) ram_end = .; } > RAM
  stack_top = ORIGIN(RAM) + LENGTH(RAM);
}
