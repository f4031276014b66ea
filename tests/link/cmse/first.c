__attribute__((cmse_nonsecure_entry)) int unlock(int key) { return key == 42; }
