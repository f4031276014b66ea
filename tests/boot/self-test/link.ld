/* Each line is one thing that a mutation can drop, move or change. */
INCLUDE memory.ld
ENTRY(reset)
_estack = ORIGIN(RAM) + LENGTH(RAM);
SECTIONS {
  .start : { KEEP(*(.vectors)) } > FLASH
  .text : { *(.text*) } > FLASH
  .init_array : ALIGN(4) { _sinit = .; KEEP(*(SORT(.init_array.*))) KEEP(*(.init_array)) _einit = .; } > FLASH
  .ARM.exidx : { *(.ARM.exidx*) } > FLASH
  .rodata : { *(.rodata*) *(.srodata*) } > FLASH
  .data : ALIGN(4) { _sdata = .; *(.data*) *(.sdata*) *(.ramfunc) . = ALIGN(4); _edata = .; } > RAM AT> FLASH
  _sidata = LOADADDR(.data);
  .bss : ALIGN(4) { _sbss = .; *(.sbss*) *(.bss*) . = ALIGN(4); _ebss = .; } > RAM
  __global_pointer$ = _sdata + 0x400;
}
