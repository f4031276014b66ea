ENTRY(_start)
MEMORY {
  FLASH (rx) : ORIGIN = 0, LENGTH = 64K
  A_REGION_WITH_A_LONG_NAME (w!rx) : ORIGIN = 0x20000000, LENGTH = 4K
  FAR : ORIGIN = 0x30000000, LENGTH = 1K
}
x = 1 + 2 * 3;
PROVIDE(provided = x + 1);
PROVIDE(unneeded = 5);
y = -x + ~x + !x + -1;
y += 2;
z = x ? MAX(x, y) : MIN(1, 2);
ASSERT(x, "x is set")
q = DEFINED(x) + SIZEOF(.text) + LOADADDR(.text) + ALIGNOF(.text) + LENGTH(FAR);
t = ADDR(.text);
r = ALIGN(x, 4) + ALIGN(5, 4) + ABSOLUTE(3) + LOG2CEIL(x) + LOG2CEIL(9) + CONSTANT(MAXPAGESIZE);
s = (x < 1) | (x >= 1) & (x != 1) | (x && 1) | (x >> 1) | x % 3;
SECTIONS {
  .text : ALIGN(8) {
    . += 4;
    *(.text .text.*)
    FILL(0xaabb)
    . = ALIGN(128);
    BYTE(1) SHORT(2) LONG(x + 1) QUAD(4) LONG(.)
    ASSERT(. < 1K, "small");
    *(SORT(.a*) SORT_BY_NAME(SORT_BY_ALIGNMENT(.b)) SORT_BY_INIT_PRIORITY(.c) SORT_NONE(.d))
    SORT(*)(.e) EXCLUDE_FILE(a.o *b.o) *(.f) *(EXCLUDE_FILE(a.o b.o) .g .h) libparts.a:far.o(.i)
    KEEP(*absent.o)
  } > FLASH =0xff
  .unused : { *(.nothing) } > FLASH
  .symbol_only : { mark = .; } > FLASH
  .a_long_output_section : { *(.data*) } > A_REGION_WITH_A_LONG_NAME AT> FLASH
  .bss : { *(.bss*) *(COMMON) } > A_REGION_WITH_A_LONG_NAME
  .far : { *(.far) } > FAR
  .comment 0 : { *(.comment) }
  .ARM.attributes 0 : { *(.ARM.attributes) }
  /DISCARD/ : { *(.glue_7*) *(.vfp11_veneer) *(.v4_bx) *(.iplt) *(.rel.iplt) *(.igot.plt) }
}
