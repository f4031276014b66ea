int hook(void);

int offset(void) { return hook(); }
