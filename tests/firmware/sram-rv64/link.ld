/* 16K of an Allwinner F133's SRAM, clear of what the boot ROM uses. */
OUTPUT_ARCH(riscv)
ENTRY(_start)
MEMORY { SRAM (rwx) : ORIGIN = 0x24000, LENGTH = 16K }
SECTIONS
{
  .text : { KEEP(*(.text.start)) *(.text*) } > SRAM
  .rodata : { *(.rodata*) *(.srodata*) } > SRAM
  .data : { *(.data*) __global_pointer$ = . + 0x800; *(.sdata*) } > SRAM
  .bss : ALIGN(8) { __bss_start = .; *(.sbss*) *(.bss*) *(COMMON) . = ALIGN(8); __bss_end = .; } > SRAM
  __stack_top = ORIGIN(SRAM) + LENGTH(SRAM);
}
