MEMORY { ROM : o = 0x1000, l = 8K  RAM : org = ORIGIN(ROM) + LENGTH(ROM), len = 0x1000 + from_command_line }
precedence = 1 + 2 * 3 << 1 | 1;
suffixes = 1M + 1K;
bases = 010 + 0x10 + 10h + 10o + 10b + 10d;
comparisons = (1 < 2) + (2 <= 2) * 2 + (3 > 4) * 4 + (4 >= 4) * 8 + (5 == 5) * 16 + (5 != 5) * 32;
logic = (1 && 0) + (0 || 2) * 2 + !0 * 4 + (~0xf0 & 0xff) * 8;
division = 17 / 5 + 17 % 5 * 16 + (-16 / 4 & 0xff) * 256;
chosen = DEFINED(apple) ? DEFINED(pear) ? 1 : 2 : 3;
compound = 100; compound += 8; compound -= 4; compound *= 6; compound /= 3;
compound <<= 4; compound >>= 1; compound |= 5; compound &= 0xff7;
logarithm = LOG2CEIL(17);
extremes = MAX(3, 9) + MIN(3, 9) * 16;
pages = CONSTANT(MAXPAGESIZE) + CONSTANT(COMMONPAGESIZE);
segment = SEGMENT_START("text-segment", 0x777);
"name with spaces" = 7;
HIDDEN(concealed = 9);
forward = later + SIZEOF(.data);
SECTIONS {
  .text : { *(.text*) relative = 4; absolute = ABSOLUTE(.) - 2; . = ALIGN(64); later = .; } > ROM
  .rodata ALIGN(0x100) : { *(.rodata* .config) distance = berry - mango; aligned = ALIGN(lemon, 16); } > ROM
  .data : { *(.data*) } > RAM AT> ROM
  next = NEXT(0x80);
  .bss : { *(.bss* .noinit) . += 3; ASSERT(. > 4, "too small"); } > RAM
  facts = ADDR(.data) + LOADADDR(.data) + SIZEOF(.bss) + ALIGNOF(.data);
}
ASSERT(SIZEOF(.text) % 64 == 0, "the text is not padded");
