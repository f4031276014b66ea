SECTIONS { .one : { pong.o(.text) } .two : { last.o(.text) } }
NOCROSSREFS(.one .two)
