MEMORY {
  FLASH : ORIGIN = 0x1000, LENGTH = 4K
  EXTERNAL : ORIGIN = 0x3000, LENGTH = 4K
  RAM : ORIGIN = 0x8000, LENGTH = 4K
  EMPTY : ORIGIN = 0x9000, LENGTH = 0
}
SECTIONS {
  .text : { *(.text*) } > FLASH
  .data : { *(.data*) } > RAM AT> FLASH
  /* These two inherit the load region of the section before them. */
  .rodata : { *(.rodata.mango) } > RAM
  .bss : { *(.bss*) } > RAM
  .config : AT(ORIGIN(EXTERNAL) + 0x10) { *(.config) } > RAM
  .more : { *(.rodata*) } > FLASH
  .nothing : { *(.absent) } > EMPTY
  .noinit (NOLOAD) : { *(.noinit) } > RAM
  bss_load = LOADADDR(.bss);
  noinit_load = LOADADDR(.noinit);
}
