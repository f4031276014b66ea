SECTIONS {
  .text 0x1000 : { *(.text) }
  .hooks : ALIGN(16) { KEEP(*(.hooks)) }
  .preinit_array : { . = ALIGN(4); hooks_end = .; KEEP(*(.preinit_array)) . = ALIGN(4); }
  .data : { *(.data) }
  .tdata : { block_start = .; *(.tdata) }
  .tbss : ALIGN(1 << 6) { *(.tbss) }
}
