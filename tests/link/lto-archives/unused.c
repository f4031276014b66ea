int nowhere(void);

/* Pulling this member in would be an undefined symbol. */
__attribute__((used)) int unused(void) { return nowhere(); }
