SECTIONS {
  .tdata : { *(.tdata) }
  .data : { *(.data) }
  .tbss : { *(.tbss) }
}
