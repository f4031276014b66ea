/* Returns 0 only if everything that start-up owes it has been done. */
#include <stdarg.h>

const char name[5] = "pump";
const char *volatile label = name;
volatile int speed = 42, table[6] = { 1, 2, 3, 4, 5, 6 };
volatile int errors, samples[40], ready, order;
volatile float volts = 1.5f;

__attribute__((constructor(101))) static void early(void) { order = order * 10 + 1; }
__attribute__((constructor)) static void late(void) { order = order * 10 + 2; ready += speed; }
__attribute__((noipa, section(".ramfunc"))) int triple(int x) { return 3 * x; }

/* A misaligned stack shifts a 64-bit variable argument. */
__attribute__((noipa)) static long long second(int count, ...) {
  va_list arguments;
  va_start(arguments, count);
  long long value = va_arg(arguments, long long);
  va_end(arguments);
  return value;
}

int main(void) {
  int bad = speed != 42 || errors || ready != 42 || order != 12 || triple(speed) != 126;
  bad |= label != name || volts * volts != 2.25f || second(1, 0x100000002) != 0x100000002;
  for (int i = 0; i < 6; i++) bad |= table[i] != i + 1;
  for (int i = 0; i < 40; i++) bad |= samples[i] != 0;
  return bad;
}
