  .ARM.extab : { *(.ARM.extab .ARM.extab.*) } > {{code}}
  .ARM.exidx :
  {
    __exidx_start = .;
    *(.ARM.exidx .ARM.exidx.*)
    __exidx_end = .;
  } > {{code}}
