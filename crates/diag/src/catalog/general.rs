//! Codes that any command can give.

codes! {
    FILE_ACCESS = "G001", "a file cannot be read or written",
        "The operating system refused a file operation; the message quotes its reason. Check that the path exists, \
         that you may use it, and that the disk has room.";
    USAGE = "G002", "the command line is not understood",
        "An option is unknown, lacks its value or has a value of the wrong form. barelink never skips an option that \
         it does not know, because the result could differ from what the build expects. `--help` lists the options.";
}
