const char *library_text(int which);
const char *volatile seen[3];

void _start(void)
{
    seen[0] = "shared";
    seen[1] = "only in main";
    seen[2] = library_text(seen[2] != 0);
}
