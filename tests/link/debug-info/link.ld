ENTRY(main)
SECTIONS {
  .text 0x8000 : { *(.text*) *(.rodata* .srodata*) }
  .data 0x20000000 : AT(ADDR(.text) + SIZEOF(.text)) { *(.data* .sdata*) }
}
