    .section .init_array, "aw"
    .word 1
    /* Read-only in the other file, so the two together are data. */
    .section .config, "aw"
    .global setting
setting: .word 2
    .section .calibration, "a"
    .global calibration
calibration: .word 3
    .section .tdata, "awT"
    .word 4
    .section .stack, ""
    .zero 16
