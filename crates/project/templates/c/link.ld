/* Where everything goes on the {{chip}}. */

ENTRY({{entry}})

MEMORY
{
{{memory}}
}

{{stacks}}

SECTIONS
{
  .text :
  {
    KEEP(*(.vectors))
{{reserved}}    *(.text .text.*)
    *(.rodata .rodata.* .srodata .srodata.*)
  } > {{code}}

  /* Tables that C++ exceptions unwind with. */
{{unwind}}

  .init_array : ALIGN(8)
  {
    __init_array_start = .;
    KEEP(*(.preinit_array))
    KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*)))
    KEEP(*(.init_array))
    __init_array_end = .;
    __fini_array_start = .;
    KEEP(*(SORT_BY_INIT_PRIORITY(.fini_array.*)))
    KEEP(*(.fini_array))
    __fini_array_end = .;
  } > {{code}}

  /* start() in src/runtime.c copies from __data_start to __data_end. */
  .data : ALIGN(8)
  {
    __data_start = .;
    *(.ramfunc .ramfunc.*)
    *(.data .data.*)
{{small_data}}    . = ALIGN(8);
  } > {{data}}
  __data_load = LOADADDR(.data);

  /* Thread-local variables, such as picolibc's errno. There is one thread, so it uses them in place. */
  .tdata : ALIGN(8)
  {
    __tls_base = .;
    *(.tdata .tdata.* .tbss .tbss.*)
    . = ALIGN(8);
    __data_end = .;
  } > {{data}}
{{tls}}
  .bss (NOLOAD) : ALIGN(8)
  {
    __bss_start = .;
    *(.sbss .sbss.* .bss .bss.* COMMON)
    . = ALIGN(8);
    __bss_end = .;
  } > RAM

  /* Variables that keep their value through a reset. */
  .noinit (NOLOAD) : { *(.noinit .noinit.*) } > RAM

  /* malloc gets what is left below the stack. */
  __heap_start = ALIGN(16);
  __heap_end = __stack_limit;
  ASSERT(__heap_start <= __heap_end, "the variables and the stack do not both fit in RAM")
}
