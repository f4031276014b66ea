/* Takes the place of a new project's main.c, and reads where no chip of ours has memory. */

int main(void)
{
    return *(volatile int *)0x70000000;
}
