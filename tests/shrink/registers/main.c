#include <stdio.h>

volatile long cells[8];

/* The run that every function here repeats. */
#define RUN                                                                                                            \
    __asm__ volatile("li a4, 1234\n xori a4, a4, 77\n addi a4, a4, 321\n xori a4, a4, 99\n addi a4, a4, 555" ::: "a4")

void free_1(void) { RUN; cells[1] = 1; }
void free_2(void) { RUN; cells[2] = 2; }
void free_3(void) { RUN; cells[3] = 3; }

/* GCC lets a caller keep t0 across a callee that it knows leaves t0 alone, and so through the callee's callees. */
__attribute__((used)) static void inner(void) { RUN; cells[4] = 4; }
__attribute__((used)) static void spares_t0(void) { inner(); }

long held(void) {
    long value;
    __asm__ volatile("li t0, 77\n call spares_t0\n mv %0, t0" : "=r"(value) :: "t0", "t1", "ra", "a3", "a4", "a5");
    return value;
}

/* And so with every register that could hold a return address. */
__attribute__((used)) static void crowded(void) { RUN; }

long all_held(void) {
    long sum;
    __asm__ volatile("li t0, 1\n li t1, 2\n li a0, 4\n li a1, 8\n li a2, 16\n li a3, 32\n li a5, 64\n call crowded\n"
                     "add %0, t0, t1\n add %0, %0, a0\n add %0, %0, a1\n add %0, %0, a2\n add %0, %0, a3\n add %0, %0, a5"
                     : "=&r"(sum) :: "t0", "t1", "ra", "a0", "a1", "a2", "a3", "a4", "a5");
    return sum;
}

/* It saves only the registers that it uses. */
__attribute__((interrupt("machine"), aligned(4))) void handler(void) {
    long place;
    RUN;
    __asm__ volatile("csrr %0, mepc\n addi %0, %0, 4\n csrw mepc, %0" : "=r"(place));
}

void trap(long kept[2]) {
    long old;
    __asm__ volatile("csrrw %2, mtvec, %3\n li t0, 55\n li ra, 66\n ecall\n mv %0, t0\n mv %1, ra\n csrw mtvec, %2"
                     : "=r"(kept[0]), "=r"(kept[1]), "=&r"(old) : "r"(handler) : "t0", "ra");
}

/* Jumps into a ladder by counting its bytes. */
long computed(long skipped) {
    long count;
#define RUNG "li a4, 1234\n xori a4, a4, 77\n addi a4, a4, 321\n xori a4, a4, 99\n addi a4, a4, 555\n addi %0, %0, 1\n"
    __asm__ volatile(".option push\n .option norvc\n li %0, 0\n lla a4, 1f\n add a4, a4, %1\n jr a4\n 1:\n" RUNG RUNG RUNG
                     ".option pop" : "=&r"(count) : "r"(skipped * 24) : "a4");
    return count;
}

__attribute__((section(".data.in_ram,\"awx\",@progbits #"))) void in_ram(void) { RUN; cells[5] = 1; }

long runs_on(void);

int main(void) {
    long kept[2];
    free_1(), free_2(), free_3(), in_ram(), trap(kept);
    printf("held %ld %ld, trap keeps %ld %ld\n", held(), all_held(), kept[0], kept[1]);
    printf("computed %ld %ld %ld, runs on %ld, in RAM %ld\n", computed(0), computed(1), computed(2), runs_on(), cells[5]);
    return 0;
}
