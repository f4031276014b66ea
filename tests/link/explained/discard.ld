SECTIONS { /DISCARD/ : { *(.gone) } }
