#include <stdio.h>
#include <string.h>

/* The run that every function here repeats. */
#define RUN                                                                                                            \
    __asm__ volatile("li a4, 1234\n xori a4, a4, 77\n addi a4, a4, 321\n xori a4, a4, 99\n addi a4, a4, 555" ::: "a4")

int slot_0(void) { RUN; return 10; }
int slot_1(void) { RUN; return 11; }
int slot_2(void) { RUN; return 12; }

/* Like the table that mtvec points to, it is entered at multiples of four bytes. */
__attribute__((naked)) void slots(void) { __asm__(".option push\n .option norvc\n j slot_0\n j slot_1\n j slot_2\n .option pop"); }

int through_slot(int index) { return ((int (*)(void))((char *)slots + 4 * index))(); }

int copied(int x) { RUN; return x + 1; }
int measured(int x) { RUN; return x + 2; }
void measured_end(void) {}

int run_copy(int (*function)(int), size_t size) {
    static long ram[16];
    if (size > sizeof ram) return -1;
    memcpy(ram, function, size);
    __asm__ volatile("fence.i" ::: "memory");
    return ((int (*)(int))ram)(1);
}

void pulse(volatile int *pin) { *pin = 1; RUN; __asm__ volatile("nop"); *pin = 0; }

/* A trap handler would look for the address of a faulting instruction in this table. */
void probe(void) { __asm__ volatile("c.li a4, 0\n 1: .pushsection fixups, \"R\"\n .word 1b - .\n .popsection" ::: "a4"); RUN; }

/* Zcmp's `cm.push` has the bits of `c.fsdsp`. */
void pushes(void) { RUN; __asm__ volatile(".insn 2, 0xb842"); RUN; }

/* Each is six bytes long, so without padding one of two neighbours would be unfit for mtvec. */
__attribute__((naked)) void handler_a(void) { __asm__("c.li a0, 1\n mret"); }
__attribute__((naked)) void handler_b(void) { __asm__("c.li a0, 2\n mret"); }

/* The last two are out of the reach of gp, until --shrink moves them there. */
char filler[8000], busy[16], weights[16] = {1, 2};

#define USE(index) void use_##index(void) { busy[index] = weights[index]; }
USE(0) USE(1) USE(2) USE(3) USE(4) USE(5) USE(6) USE(7)

void *volatile handlers[] = {handler_a, handler_b, pushes, probe, use_0, use_1, use_2, use_3,
                             use_4, use_5, use_6, use_7};

__attribute__((naked)) char *before_gp(void) {
    __asm__("li gp, 0\n lla a0, busy\n .option push\n .option norelax\n lla gp, __global_pointer$\n .option pop\n ret");
}

int main(void) {
    char *volatile known = busy;
    pulse((int *)filler);
    if (!handlers[0]) return 1;
    busy[1] = slot_0();
    printf("slots %d %d %d, ", through_slot(0), through_slot(1), through_slot(2));
    printf("copies %d %d, ", run_copy(copied, 64), run_copy(measured, (char *)measured_end - (char *)measured));
    printf("before gp %d\n", before_gp() == known);
    return 0;
}
