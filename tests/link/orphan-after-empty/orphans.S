    .text
    .word 0

    .section .config, "a"
setting:
    .word 1

    .section .note.version, "a", %note
note:
    .word 0

    .section .dma, "aw", %nobits
zeroed:
    .zero 4
