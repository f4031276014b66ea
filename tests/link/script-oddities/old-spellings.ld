SECTIONS {
  .text 0x1000 : { [ .text.start .text.apple ] *(.text*) }
  /* Nothing is in it, but GNU's tools still check its header. */
  .rel.dyn ALIGN(4) : { relocations_start = .; *(.rel*) }
  .data : { *(.data*) }
}
