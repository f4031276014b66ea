ENTRY(main)
SECTIONS {
  .text 0x8000 : { *(.text*) *(.rodata* .srodata*) }
  .bss 0x20000000 : { *(.bss* .sbss*) *(COMMON) _ebss = .; }
}
