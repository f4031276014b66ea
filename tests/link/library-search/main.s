    .global _start
_start:
    call wanted
