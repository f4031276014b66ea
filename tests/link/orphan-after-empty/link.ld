MEMORY { FLASH : ORIGIN = 0x1000, LENGTH = 64K  RAM : ORIGIN = 0x20000000, LENGTH = 64K }
SECTIONS {
  .text : { *(.text) } > FLASH
  .rodata : { *(.rodata) } > FLASH
  .config : { *(.config) } > FLASH
  .tdata : { *(.tdata) } > RAM
  /DISCARD/ : { *(.data .bss) }
}
