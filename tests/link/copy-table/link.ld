MEMORY { FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 4K  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 4K }
SECTIONS {
  /* Data alone is read-only, and so draws the read-only orphans to it. */
  .header : { LONG(ORIGIN(FLASH)) LONG(data_end - ORIGIN(RAM)) } > FLASH
  .text : { *(.text*) } > FLASH
  .copy.table : {
    table = .;
    LONG(LOADADDR(.data)) LONG(data_start) LONG((data_end - data_start) / 4)
  } > FLASH
  .data : { data_start = .; *(.data*) } > RAM AT> FLASH
  data_size = SIZEOF(.data);
  data_end = data_start + data_size;
  .bss : { *(.bss*) *(.noinit) } > RAM
}
