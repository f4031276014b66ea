SECTIONS {
  .text 0x1000 : { *(.text) }
  .hooks : ALIGN(16) { KEEP(*(.hooks)) }
  .data : { *(.data) }
  .tdata : { block_start = .; *(.tdata) }
  .tbss : ALIGN(1 << 6) { *(.tbss) }
}
