MEMORY { FLASH (rx) : ORIGIN = 0x1000, LENGTH = 4K  RAM (rw) : ORIGIN = 0x8000, LENGTH = 4K  USB : ORIGIN = 0xf000, LENGTH = 1K }
SECTIONS {
  .text : { *(.text*) *(.rodata*) } > FLASH
  .data : { *(.data*) } > RAM AT> FLASH
  /* Its constraint fails, yet the orphans go before it and the symbol. */
  .eh_frame : ONLY_IF_RW { *(.eh_frame) }
  small_data = ALIGN(16);
  /* Without contents, these take no part in their regions: no padding, and no address to check. */
  .nocache ALIGN(256) (NOLOAD) : { nocache_start = .; *(.nocache) . = ALIGN(32); } > RAM
  .zeroed : { *(.bss*) } > RAM
  .heap2 ALIGN(4) (NOLOAD) : { heap2_start = ORIGIN(USB); } > USB
}
