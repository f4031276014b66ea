/* As Zephyr does, it starts on the stack that main gets, and moves the handlers to another. */
unsigned long long thread_room[64], handler_room[32];
volatile int ticks;

__attribute__((noipa)) int main(void) {
  volatile char line[400];
  return line[ticks];
}

void tick(void) {
  volatile char line[200];
  ticks += line[ticks];
}

__attribute__((naked)) void reset(void) {
  __asm__("ldr r0, =thread_room + 512; msr psp, r0; movs r0, #2; msr control, r0; isb\n"
          "ldr r0, =handler_room + 256; msr msp, r0; bl main; b .");
}

__attribute__((section(".vectors"), used)) static void *const vectors[16] = { thread_room + 64, reset, [15] = tick };
