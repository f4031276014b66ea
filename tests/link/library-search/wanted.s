    .global wanted
wanted:
    ret
