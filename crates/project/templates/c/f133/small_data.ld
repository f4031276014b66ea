    /* One instruction reaches the 2 KiB on either side of gp. */
    __global_pointer$ = . + 0x800;
    *(.sdata .sdata.*)
