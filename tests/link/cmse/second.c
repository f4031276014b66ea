__attribute__((cmse_nonsecure_entry)) int lock(void) { return 1; }
