MEMORY { FLASH (rx) : ORIGIN = 0x1000, LENGTH = 4K  RAM (rw) : ORIGIN = 0x8000, LENGTH = 4K  SPARE : ORIGIN = SPARE_BASE, LENGTH = 1K }
SECTIONS {
  .text : { *(.text*) } > FLASH
  .data : { *(.data*) } > RAM
}
