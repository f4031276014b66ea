ENTRY(_start)
SECTIONS {
  .text 0x10000 : { *(.text*) KEEP(*(.eh_frame)) *(.gcc_except_table*) }
  .data : { *(.data* .sdata*) }
}
