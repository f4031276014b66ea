void handler(void);

void (*const table[])(void) = {0, handler};

void _start(void) {}
