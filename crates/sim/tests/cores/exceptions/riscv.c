/* Traps in machine mode, a delegated one in supervisor mode, a vectored interrupt, and the FPU switch. */
asm(".text; .global _start; _start: li sp, 0x80004000; j run\n"
    ".balign 64; .option push; .option norvc; vectors: j machine; j interrupt; .option pop");
#include "show.h"

#define READ(name) ({ word value; asm volatile("csrr %0, " name : "=r"(value)); value; })
#define WRITE(name, value) asm volatile("csrw " name ", %0" : : "r"((word)(value)) : "memory")

/* The handlers save registers themselves: a compiler's would touch the FPU while it is off. */
#ifdef __LP64__
#define EACH(op) ".irp x, 1,5,6,7,10,11,12,13,14,15,16,17,28,29,30,31;" op "d x\\x, 8 * \\x(sp); .endr;"
#else
#define EACH(op) ".irp x, 1,5,6,7,10,11,12,13,14,15,16,17,28,29,30,31;" op "w x\\x, 8 * \\x(sp); .endr;"
#endif
#define HANDLER(name, end) \
    asm(".balign 4;" #name ": addi sp, sp, -256;" EACH("s") "call on_" #name ";" EACH("l") "addi sp, sp, 256;" end); \
    void on_##name(void)

HANDLER(machine, "mret") {
    show("cause", READ("mcause"));
    show("from", READ("mepc"));
    show("status", READ("mstatus") & 0x7888);
    WRITE("mepc", READ("mepc") + 4);
    if (READ("mcause") == 9) finish();
}

HANDLER(interrupt, "mret") {
    show("interrupt", (long)READ("mcause") < 0 ? READ("mcause") & 0xff : 0);
    WRITE("mip", 0);
}

HANDLER(supervisor, "sret") {
    show("delegated", READ("scause"));
    show("status", READ("sstatus") & 0x122);
    asm volatile("ecall");
}

void run(void) {
    extern char vectors[], supervisor[];
    WRITE("mtvec", vectors + 1);
    WRITE("stvec", supervisor);
    asm volatile(".option push; .option norvc; ecall; unimp; fmv.w.x f0, x0; .option pop");
    WRITE("mstatus", 0x2008);
    asm volatile("fmv.w.x f0, x0; ecall");
    WRITE("mie", 2);
    WRITE("mip", 2);
    WRITE("pmpaddr0", -1);
    WRITE("pmpcfg0", 0x1f);
    WRITE("medeleg", 1 << 8);
    asm volatile("lla t0, 1f; csrw mepc, t0; li t0, 0x1800; csrc mstatus, t0; mret; 1: csrr t0, mscratch; ecall" : : : "t0");
}
