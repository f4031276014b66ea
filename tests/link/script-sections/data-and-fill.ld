SECTIONS {
  .text 0x1000 : { *(.text*) . += 5; } =0x12345678
  .table : {
    BYTE(1) SHORT(0x0203) LONG(apple) QUAD(0x0405060708090a0b) SQUAD(-2) LONG(SIZEOF(.rodata))
    . += 3;
    FILL(0xaabbcc) . += 7;
    FILL(0x40 + 2) . = ALIGN(32);
  } =0xff
  .rodata : { *(.rodata* .config) } =0x0000dead
  .data : { *(.data*) }
  .mixed : { *(.bss*) LONG(7) }
  .noinit (NOLOAD) : { *(.noinit) LONG(1) }
}
