//! Codes for linking (L).

codes! {
    UNDEFINED_SYMBOL = "L001", "a symbol is used but never defined",
        "Code or data that is kept refers to a symbol that no input defines.\n\n\
         - Archives are searched once, from left to right: put a library after the objects that use it, or wrap \
         both in --start-group and --end-group.\n\
         - C++ mangles names. A function shared with C or assembly needs extern \"C\".\n\
         - Mathematical functions need -lm.\n\
         - newlib leaves system calls such as _write and _sbrk to the program. Define them, or link with \
         --specs=nosys.specs.\n\
         - A `static` function or variable serves only its own file.\n\n\
         Compile with -g to see the source lines that use the symbol. If no wanted code uses it, --gc-sections with \
         -ffunction-sections drops the user.";
    DUPLICATE_SYMBOL = "L002", "a symbol is defined twice",
        "Two inputs give the same global symbol a strong definition. Most often a header defines a variable instead \
         of declaring it `extern`, or one source file is in the build twice. Make one definition `static` or weak, \
         or remove it. Code written for GCC before 10 may rely on `int x;` in several files, and needs -fcommon. An \
         archive member is pulled whole, so replacing only some of its symbols clashes with it. With `-z muldefs` \
         the first definition wins.";
    REGION_OVERFLOW = "L003", "a memory region is too small",
        "The sections placed in a MEMORY region need more room than its LENGTH, or a section's address lies outside \
         its region. Compile with -Os -ffunction-sections -fdata-sections and link with --gc-sections; use a smaller \
         C library (--specs=nano.specs); and check that LENGTH matches the part.";
    SECTION_OVERLAP = "L004", "two sections overlap",
        "Two output sections occupy the same run addresses or the same load addresses, so one would overwrite the \
         other. Look at their explicit addresses and AT(…) expressions. Sections that share run addresses on purpose \
         belong in an OVERLAY. --no-check-sections turns this check off.";
    SCRIPT_SYNTAX = "L005", "a linker script does not parse",
        "The script breaks the grammar at the marked place. Comments are /* … */, each assignment ends with a \
         semicolon, and a script that holds #include or #define must go through the C preprocessor first.";
    SCRIPT_VALUE = "L006", "a script expression has no usable value",
        "The expression names a symbol, section, region or segment that does not exist, divides by zero, moves the \
         location counter backwards inside a section, or depends on its own result.";
    SCRIPT_ASSERTION = "L007", "an ASSERT in the linker script fails",
        "The script's author stated a condition that this link does not meet. The message is theirs.";
    SCRIPT_LIMIT = "L008", "a linker script passes a limit",
        "INCLUDE nests 32 deep and expressions 1,000 deep, and the scripts of one link hold 32 MiB in 65,536 files, \
         at the most. A script past one of these usually includes itself.";
    INPUT_NOT_FOUND = "L009", "an input file or library is not found",
        "-lNAME looks for libNAME.a in each -L folder and SEARCH_DIR, in order. Scripts and the files that they name \
         are looked for in the current folder, then in the same folders.";
    DAMAGED_INPUT = "L010", "an input file is damaged or of an unknown kind",
        "The file is not a well-formed ELF object or archive. An interrupted build often leaves one cut short: \
         delete it and build again.";
    INCOMPATIBLE_INPUT = "L011", "two inputs cannot run together",
        "The inputs differ in architecture, word size, byte order or calling convention. Give every compile and the \
         link the same target flags (-mcpu, -mfloat-abi and -mfpu, or -march and -mabi), because the link's flags \
         choose the C library.";
    RELOCATION = "L012", "a reference cannot be encoded",
        "An instruction or data field is too narrow for the address that it must hold, or its relocation type is \
         unknown. Move the two ends closer together, or compile for a longer reach: -mlong-calls on ARM, \
         -mcmodel=medany on RISC-V.";
    DISCARDED_REFERENCE = "L013", "kept code refers to a discarded section",
        "A /DISCARD/ rule, or the choice between two copies of a COMDAT group, removed a section that live code or \
         data still refers to. Narrow the rule, or discard the user as well.";
    PLACEMENT = "L014", "a section has no proper place",
        "No MEMORY region accepts the section, its segment cannot hold it, or no rule of the script names it and \
         --orphan-handling asks to be told. Add a rule for it, and end its output section with `> REGION`.";
    CROSS_REFERENCE = "L015", "a reference breaks NOCROSSREFS",
        "The script forbids references between these output sections, usually because they are overlays that are \
         never in memory together.";
    UNSUPPORTED = "L016", "the link asks for something that barelink does not do",
        "barelink makes static images for bare-metal ARM and RISC-V. It refuses shared libraries, other targets and \
         LLVM bitcode rather than produce something other than what was asked for.";
    ENTRY_POINT = "L017", "the entry symbol is not defined",
        "ENTRY or -e names a symbol that no input defines, so the ELF entry address falls back to the start of \
         .text. With --gc-sections the entry symbol is also the main root, so code may be missing.";
    OUTPUT_LIMIT = "L018", "the output passes a limit",
        "An output file holds 4 GiB at the most. A larger one nearly always comes from a location counter that jumps \
         from one memory to another inside a section: there, `. = 0x20000000` is an offset, not an address.";
    INPUT_WARNING = "L019", "an input asks for a warning",
        "A library marked this symbol with a .gnu.warning section, or an option such as --warn-common asked to hear \
         of it. newlib's stubs use this to say that a system call always fails.";
    LINK_TIME_OPTIMISATION = "L020", "link-time optimisation failed",
        "Objects built with -flto hold GCC's intermediate code, which GCC's linker plugin compiles during the link. \
         Link through the same gcc that compiled them, so that it passes the right -plugin.";
    SECURE_GATEWAY = "L021", "a Cortex-M secure entry function is malformed",
        "Each secure entry function is a pair of global Thumb symbols, `name` and `__acle_se_name`, at one address. \
         Its gateway veneer goes in .gnu.sgstubs, which needs a fixed address, and keeps the place that an earlier \
         import library (--in-implib) gave it.";
}
