volatile int count;
void far(int), farther(int);

void start(void) { far(1); count++; }
void near(int step) { count -= step; }
void bulk(void) { __asm__(".space 5000000"); }
void far(int step) { farther(step + 2); count++; }
void farther(int step) { near(step * count); count++; }
