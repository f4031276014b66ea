PHDRS { code PT_LOAD FLAGS(5); data PT_LOAD AT(0x4000); zeroed PT_LOAD; extra PT_NOTE; }
SECTIONS {
  .text 0x1000 : { *(.text*) } :code
  .config : { *(.config) } :code :extra
  .rodata : { *(.rodata*) } :code
  .data 0x8000 : AT(0x4000) { *(.data*) } :data
  .bss : { *(.bss*) } :zeroed
  .noinit (NOLOAD) : { *(.noinit) } :NONE
}
