ENTRY(start)
SECTIONS {
  .text 0 : { *(SORT(.text.*)) }
  /* Only a veneer makes the code long enough for this step. */
  .moved ADDR(.text) + SIZEOF(.text) + (SIZEOF(.text) > 0x100008 ? step : 0) : { *(.moved) }
  .ram 0x20000000 : { *(.ram) }
}
