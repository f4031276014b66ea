void early(void);

void _start(void)
{
    early();
    /* The linker learns of these two only once the code is generated. */
    __asm__("bl late_outside; bl late_inside");
}
