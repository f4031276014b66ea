ENTRY(first)
SECTIONS {
  .text : { *(.text*) }
  .data : { *(.data) }
  .table : ALIGN(64) { BYTE(1) }
  table_alignment = ALIGNOF(.table);
}
