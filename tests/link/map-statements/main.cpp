extern "C" int shared_counter_with_a_long_name, provided;
int far();
int level = 3;

inline int twice(int value) { return value * 2; }
int unused() { return 4; }
extern "C" int _start() { return far() + twice(level) + provided + shared_counter_with_a_long_name; }
