/* The LPC2148's memory. Constructors and unwind tables are left as orphans or kept inside `.text`, as older scripts do. */
MEMORY
{
  flash : org = 0x00000000, len = 512K
  ram   : org = 0x40000000, len = 32K
}
ENTRY(vectorg)

_irq_stack = ORIGIN(ram) + LENGTH(ram);
_estack = _irq_stack - 256;
_heap_limit = _estack - 4K;

SECTIONS
{
  .text :
  {
    *(.text.vectorg)
    *(.text*)
    *(.glue_7t) *(.glue_7)
    KEEP(*(.init))
    KEEP(*(.fini))
    *(.rodata*)
    . = ALIGN(4);
    __init_array_start = .;
    KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*) .init_array))
    __init_array_end = .;
  } > flash

  .ARM.exidx : { __exidx_start = .; *(.ARM.exidx*) __exidx_end = .; } > flash

  .data : ALIGN(4) { _sdata = .; *(.data*) *(.ramfunc*) . = ALIGN(4); _edata = .; } > ram AT> flash
  _sidata = LOADADDR(.data);

  .bss : { _sbss = .; *(.bss*) *(COMMON) . = ALIGN(8); _ebss = .; } > ram
  __bss_start__ = _sbss;
  __bss_end__ = _ebss;
  end = _ebss;
}
