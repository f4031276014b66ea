SECTIONS
{
  .text 0x8000 : { *(.vectors) *(.text) }
  .rodata : { *(.rodata) }
  .table : { *(.table) }
  .data : { *(.data) *(.got) }
  .bss : { *(.bss) }
}
