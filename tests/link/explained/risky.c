void risky(void) {}
void harmless(void) {}
__asm__(".section .gnu.warning.risky\n.asciz \"risky always fails\"\n.text");
