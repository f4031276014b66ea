  .eh_frame : { *(.eh_frame) } > {{code}}
  .gcc_except_table : { *(.gcc_except_table .gcc_except_table.*) } > {{code}}
