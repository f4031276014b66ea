void CALLEE(void);

void _start(void)
{
    CALLEE();
}
