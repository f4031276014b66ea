extern int level;

inline int twice(int value) { return value * 2; }
__attribute__((section(".far"))) int far() { return twice(level); }
