/* picolibc's layout, with two tables whose sections have ordinary names. */
MEMORY { tables (rx) : ORIGIN = __flash + 1M, LENGTH = 4K }
PHDRS { tables PT_LOAD; }
SECTIONS
{
  .tables :
  {
    table_start = .; *(.rodata.entry_* .srodata.entry_*) table_end = .;
    hooks_start = .; *(.text.hook_*) hooks_end = .;
  } > tables :tables
}
INCLUDE picolibc.ld
