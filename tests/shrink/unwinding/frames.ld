/* picolibc's layout, which would discard the unwind tables. */
MEMORY { tables (r) : ORIGIN = __flash + 1M, LENGTH = 64K }
PHDRS { tables PT_LOAD; }
SECTIONS
{
  .eh_frame : { frames = .; KEEP(*(.eh_frame)) LONG(0) } > tables :tables
  .gcc_except_table : { *(.gcc_except_table .gcc_except_table.*) } > tables :tables
  .ARM.extab : { *(.ARM.extab*) } > tables :tables
  .ARM.exidx : { __exidx_start = .; *(.ARM.exidx*) __exidx_end = .; } > tables :tables
}
INCLUDE picolibc.ld
