SECTIONS {
  .text 0x1000 : { INPUT_SECTION_FLAGS(SHF_EXECINSTR) *(*) }
  .settings : ONLY_IF_RW { *(.config) }
  .values : ONLY_IF_RO { *(.data*) }
  .rodata : { INPUT_SECTION_FLAGS(SHF_ALLOC & !SHF_WRITE) *(.rodata* .noinit) }
  . = 0x8000;
  .settings : ONLY_IF_RO { *(.config) }
  .values : ONLY_IF_RW { *(.data*) }
  .bss : { *(.bss* .noinit) }
}
