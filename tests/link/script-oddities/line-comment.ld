SECTIONS {
  .text 0x1000 : {
    //*sections.o(.text.apple)
    *(.text*)
  }
}
