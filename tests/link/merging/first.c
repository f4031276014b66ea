const void *second(int);

const void *const names[] = {"timeout", "out", "", "read timeout", L"wide text", u"text", "t"};

float scale(float value) { return value * 3.1415927f; }

const void *_start(int index) { return index ? names[index] : second(index); }
