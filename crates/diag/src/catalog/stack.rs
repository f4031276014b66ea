//! Codes for stack depth (S).

codes! {
    OVERFLOW = "S001", "the stack can overflow",
        "The deepest chain of calls, with the deepest interrupt handler on top, needs more than lies between the top \
         of the stack and whatever is below it. The analysis follows every branch, so the program may never take \
         that chain; `--depth FUNCTION=BYTES` overrules it for one function.";
    UNKNOWN_FUNCTION = "S002", "a hint names no function of the image",
        "`--calls`, `--depth` and `--root` take a symbol, a demangled name with or without its parameters, or an \
         address such as 0x1fff0100. A function that was inlined or dropped has no symbol.";
    NOT_MEASURABLE = "S003", "the image's stack depth cannot be measured",
        "The analysis needs the symbol table to tell where functions end and what is data, and it reads only \
         little-endian instructions. Run it before stripping the image.";
}
