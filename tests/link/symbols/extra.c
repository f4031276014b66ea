int extra_calls = 1;

int extra(void) { return extra_calls++; }
