/* The author meant 16 bytes. GNU ld reads a binary number up to the first bad digit. */
reserved = 16B;
SECTIONS { .text 0x1000 : { *(.text*) } }
