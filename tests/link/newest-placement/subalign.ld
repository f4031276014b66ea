SECTIONS
{
  .text 0x8000 : { *(.vectors) *(.text) *(.rodata) *(.table) *(.note*) }
  .data : { *(.data) *(.got) }
  .bss : SUBALIGN(4) { bss = .; *(.bss) }
}
