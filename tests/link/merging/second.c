const void *const others[] = {"write timeout", "timeout", L"text", u"more text", &"offset into this"[7], "eout"};

float shift(float value) { return value + 3.1415927f + value * 2.7182818f; }

const char *unused(void) { return "only in unused code"; }

const void *second(int index) { return others[index]; }
