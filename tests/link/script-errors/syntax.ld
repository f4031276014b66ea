SECTIONS {
  .text : { *(.text*) }
  size = 4 +;
}
