//! Only a carrier for assembly: GNU as 2.40 cannot write these relocations.
#![no_std]

core::arch::global_asm!(
    r#"
    .option arch, +c
    .option relax
    .text
    .global _start
_start:
    tail done
called:
    .fill 31, 4, 0x13
done:
    ret

    .section .distances, "a"
    .uleb128 called - _start, done - _start
    .byte 0xaa
"#
);
