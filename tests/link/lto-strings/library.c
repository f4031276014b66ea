const char *library_text(int which)
{
    return which ? "shared" : "only in the library";
}
