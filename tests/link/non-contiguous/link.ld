MEMORY {
  BANK1 (rx) : ORIGIN = 0x1000, LENGTH = bank_size - 4
  BANK2 (rx) : ORIGIN = 0x2000, LENGTH = bank_size * 3
  STORE (r)  : ORIGIN = 0x3000, LENGTH = 1K
  RAM1 (rw)  : ORIGIN = 0x8000, LENGTH = 0x20
  RAM2 (rw)  : ORIGIN = 0x9000, LENGTH = 1K
}
ENTRY(_start)
SECTIONS {
  .bank1 : { *(.text .text.*) *(.rodata.*) } > BANK1
  .bank2 : { *(.text .text.*) *(.rodata.*) *(.config) } > BANK2
  .data1 : { *(.data .data.*) data1_end = .; } > RAM1 AT> STORE
  .data2 : { *(.data .data.*) } > RAM2 AT> STORE
  /* `.noinit` would fit here, but follows inputs that had to leave. */
  .zero1 (NOLOAD) : { *(.noinit) } > RAM1
  .zero2 (NOLOAD) : { *(.bss .bss.*) *(.noinit) } > RAM2
}
