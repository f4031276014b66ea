void blink(int) {}
