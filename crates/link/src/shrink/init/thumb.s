@ The routine behind __barelink_init_memory on ARM; routine.rs holds its bytes, and a test keeps the two equal.
@ It uses only ARMv4T's Thumb instructions. The linker puts `adr r0, table` before it.
    .syntax unified
    .thumb

    .section .unpack, "ax"
    push {r4, r5}
stream:
    ldmia r0!, {r2}         @ where the packed bytes are
    cmp r2, #0
    beq unpacked
    ldmia r0!, {r1}         @ where they go
token:
    ldrb r3, [r2]
    adds r2, #1
    cmp r3, #0
    beq stream
    lsrs r4, r3, #5
    beq match
literal:
    ldrb r5, [r2]
    adds r2, #1
    strb r5, [r1]
    adds r1, #1
    subs r4, #1
    bne literal
match:
    lsls r3, #27
    beq token
    lsrs r3, #27
    ldrb r4, [r2]
    adds r2, #1
    mvns r4, r4
repeat:
    ldrb r5, [r1, r4]
    strb r5, [r1]
    adds r1, #1
    subs r3, #1
    bne repeat
    b token
unpacked:
    pop {r4, r5}

    @ This part uses no stack, which may lie in what it clears.
    .section .fill, "ax"
    mov ip, r0
span:
    mov r0, ip
    ldmia r0!, {r1}         @ the size
    cmp r1, #0
    bne 1f
    bx lr
1:  ldmia r0!, {r2, r3}     @ the destination, and the source or zero
    mov ip, r0
    movs r0, r1
    orrs r0, r2
    orrs r0, r3
    lsls r0, #30
    bne bytes
word:
    subs r1, #4
    bcc span
    cmp r3, #0
    beq 1f
    ldr r0, [r3, r1]
1:  str r0, [r2, r1]
    b word
bytes:
    movs r0, #0
byte:
    subs r1, #1
    bcc span
    cmp r3, #0
    beq 1f
    ldrb r0, [r3, r1]
1:  strb r0, [r2, r1]
    b byte
