    .global unused
unused:
    ret
