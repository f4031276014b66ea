SECTIONS {
  .text 0x1000 : { *(.text.start) *(SORT_BY_NAME(.text.*)) }
  .rodata : { *(SORT_BY_ALIGNMENT(SORT_BY_NAME(.rodata.*))) }
  .data : SUBALIGN(4) { *(.data.w?de .data.[a-s]*) }
  .bss : { *(.bss.* .noinit) }
  /DISCARD/ : { *(.config) }
}
