SECTIONS
{
  .text : { *(.text) }
  .data : { *(.data) }
  .rel.dyn : { *(.rel*) }
  /DISCARD/ : { *(.dynsym .dynstr .hash .gnu.hash) }
}
