/* A section whose flags the script changed is no neighbour by type, nor is one whose name starts with `.rel`. */
SECTIONS {
  .text 0x1000 : { *(.text*) *(.rodata*) }
  .tables (READONLY) : { *(.init_array) }
  .first : { *(.data.small) }
  .relocate : { *(.data*) }
  .bss : { *(.bss*) }
  .stack_dummy (COPY) : { *(.stack) }
}
