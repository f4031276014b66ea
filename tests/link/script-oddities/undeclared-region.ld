MEMORY { FLASH (rx) : ORIGIN = 0x1000, LENGTH = 4K  RAM (rw) : ORIGIN = 0x8000, LENGTH = 4K }
SECTIONS {
  .text : { *(.text*) } > FLASH
  .data : { *(.data*) } > RAM
  .bss : { *(.bss*) } > RAM
  .shared (NOLOAD) : { shared_start = .; *(.shared) } > SHARED
}
