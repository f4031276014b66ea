zero_page = 0x100;
SECTIONS {
  .text 0x10000 : { *(.text.start) *(.text*) }
  .rodata : { *(.rodata*) }
  .far 0x400000 : AT(0x14000) { *(.far) }
  .tdata : { *(.tdata) }
  .got : { *(.got.plt) *(.got) }
  .data : { __global_pointer$ = . + 0x800; *(.sdata*) }
  .bss : { *(.bss*) }
}
