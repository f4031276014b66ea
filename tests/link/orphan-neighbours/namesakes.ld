/* An orphan joins the section of its name only if that has its type. */
SECTIONS {
  .text 0x1000 : { *(.text.*) *(.rodata*) }
  .calibration : { LONG(1) }
  .data : { *(.data.*) }
  .noinit (NOLOAD) : { *(.bss.buffer) }
  end = .;
}
