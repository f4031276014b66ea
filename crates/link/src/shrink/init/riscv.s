# The routine behind __barelink_init_memory on RISC-V; routine.rs holds its bytes, and a test keeps the two equal.
# It suits RV32E, RV32I and RV64I. The linker puts `auipc t1, 0` and `addi a0, t1, table` before it, and the
# table's addresses count from t1.
    .option norelax

    .section .unpack, "ax"
stream:
    lw a2, 0(a0)            # where the packed bytes are
    addi a0, a0, 4
    beqz a2, unpacked
    lw a1, 0(a0)            # where they go
    addi a0, a0, 4
    add a1, a1, t1
    add a2, a2, t1
token:
    lbu a3, 0(a2)
    addi a2, a2, 1
    beqz a3, stream
    srli a4, a3, 5
    beqz a4, match
literal:
    lbu a5, 0(a2)
    addi a2, a2, 1
    sb a5, 0(a1)
    addi a1, a1, 1
    addi a4, a4, -1
    bnez a4, literal
match:
    andi a3, a3, 31
    beqz a3, token
    lbu a4, 0(a2)
    addi a2, a2, 1
    sub a4, a1, a4
repeat:
    lbu a5, -1(a4)
    addi a4, a4, 1
    sb a5, 0(a1)
    addi a1, a1, 1
    addi a3, a3, -1
    bnez a3, repeat
    j token
unpacked:

    .section .fill, "ax"
span:
    lw a1, 0(a0)            # the size
    bnez a1, 1f
    ret
1:  lw a2, 4(a0)            # the destination
    lw a3, 8(a0)            # the source, or zero
    addi a0, a0, 12
    add a2, a2, t1
    mv a4, a1
    beqz a3, 1f
    add a3, a3, t1
    or a4, a4, a3
1:  or a4, a4, a2
    andi a4, a4, 3
    li a5, 0
    bnez a4, byte
word:
    beqz a3, 1f
    lw a5, 0(a3)
    addi a3, a3, 4
1:  sw a5, 0(a2)
    addi a2, a2, 4
    addi a1, a1, -4
    bnez a1, word
    j span
byte:
    beqz a3, 1f
    lbu a5, 0(a3)
    addi a3, a3, 1
1:  sb a5, 0(a2)
    addi a2, a2, 1
    addi a1, a1, -1
    bnez a1, byte
    j span
