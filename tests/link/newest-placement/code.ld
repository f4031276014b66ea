SECTIONS
{
  .text 0x8000 : { *(.vectors) *(.text) }
  .table : { *(.rodata) *(.table) }
  .data : { *(.data) *(.got) }
  next_alignment = ALIGNOF(NEXT_SECTION);
  next_size = SIZEOF(NEXT_SECTION);
  .unused : ALIGN(256) { *(.unused) }
  .bss : { *(.bss) }
}
