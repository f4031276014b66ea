//! Codes for boot checks and stack depth (B).

codes! {
    UNKNOWN_CHIP = "B001", "the chip is not known",
        "`--chip` takes a part name in any case, with or without its package suffix. A part of a name is enough when \
         every chip that it fits has the same core and memory. `barelink chips WORD` searches the names.";
    NO_VECTOR_TABLE = "B002", "the image has no vector table",
        "A core starts from the table at the start of its flash. Nothing refers to that table, so `--gc-sections` \
         drops it unless the script says `KEEP`, and an assembly section is not loaded unless it has the \"a\" flag.";
    START_NOT_FIRST = "B003", "the image does not begin with its vector table or start-up code",
        "The core does not read the ELF entry point: it starts from the first bytes of flash, and a loader enters a \
         raw image at its first byte. A debugger hides the mistake, because it jumps to the entry point. Put the \
         section with the vectors or the start-up code first in the script.";
    VECTOR_TABLE_ALIGNMENT = "B004", "the vector table is not aligned",
        "VTOR ignores the low seven bits of an address, and the table must also be aligned to its own size, rounded \
         up to a power of two. Otherwise exceptions fetch the wrong entries.";
    BAD_VECTOR = "B005", "a vector does not point at Thumb code, or is out of place",
        "A Cortex-M takes bit 0 of a vector as the Thumb state, and faults when it is clear. The assembler sets it \
         only for labels that are marked with `.thumb_func` or `.type NAME, %function`. A classic ARM core \
         takes an IRQ at offset 0x18 of its table, after five vectors and a reserved word.";
    BAD_STACK = "B006", "the stack pointer is outside RAM, misaligned or inside data",
        "The stack grows down from its initial value, which must lie in RAM and above free space. The ARM procedure \
         call standard wants a multiple of 8, and RISC-V's a multiple of 16; otherwise 64-bit variable arguments are \
         misread.";
    NO_LOAD_IMAGE = "B007", "a section in RAM has no image in flash",
        "RAM is empty at power-on, so initial values must be stored in flash (`> RAM AT> FLASH`) and copied by the \
         start-up code. A buffer that needs no initial value is `(NOLOAD)`. A section that is neither works under a \
         debugger only, and makes the raw binary span the gap from flash to RAM.";
    LOAD_IMAGE_OVERFLOW = "B008", "a load image runs past the end of its region",
        "`AT(address)` names no region, so the bytes are not counted against one. Those past the end are never \
         flashed, or overwrite what follows. `AT> REGION` has them counted.";
    CANNOT_EXECUTE = "B009", "the image holds code that the core cannot execute",
        "gcc picks the C library and libgcc from the target flags of the link step. Without them, or with other flags \
         than the compile steps had, it picks a build for another core, which faults at its first call. Give every \
         step the same flags; `barelink flags --chip NAME` prints them.";
    SLOW_BUILD = "B010", "the build does not use what the chip has",
        "The program works, but calls library routines for what the core could do in one instruction. Build with the \
         flags that `barelink flags --chip NAME` prints.";
    HANDLER_NOT_USED = "B011", "an interrupt handler is not in the vector table",
        "Start-up files give each vector a weak default, which a handler of exactly that name replaces. A misspelled \
         or C++-mangled name replaces nothing, nor does a `static` function, and the linker does not search archives \
         for a symbol that is already weakly defined.";
    DATA_NOT_INITIALISED = "B012", "initialised RAM does not receive its values",
        "The start-up code must copy every section that runs in RAM from its load address, before its first use. \
         Usually a section lies outside the symbols that bound the copy, or the copy starts at another address than \
         `LOADADDR` of the section. The copy also undoes whatever earlier code, such as `SystemInit`, stored there.";
    BSS_NOT_CLEARED = "B013", "variables that C promises are zero are not cleared",
        "The start-up code must clear `.bss`, `.sbss`, `.tbss` and common symbols before their first use. An \
         emulator hides the mistake, because its RAM starts as zeros. The clearing also undoes whatever earlier \
         code, such as `SystemInit`, stored there.";
    CONSTRUCTORS_DROPPED = "B014", "constructors were collected away",
        "Nothing refers to `.init_array`, so `--gc-sections` drops it unless the script says `KEEP`.";
    CONSTRUCTORS_NOT_RUN = "B015", "a constructor never runs, or runs twice",
        "The start-up code must call every entry of `.preinit_array` and `.init_array` once before `main`. Newlib's \
         `__libc_init_array` does that, between the symbols `__init_array_start` and `__init_array_end`.";
    STACK_NOT_SET = "B016", "a stack pointer is used before it is set",
        "Only a Cortex-M loads its stack pointer at reset. A classic ARM core has one for each mode, and each mode \
         whose handler uses the stack needs its own.";
    GLOBAL_POINTER_NOT_SET = "B017", "gp does not hold `__global_pointer$`",
        "When a script defines `__global_pointer$`, the linker turns accesses near it into offsets from gp. The \
         start-up code must load gp first, under `.option norelax`, or that load is itself turned into `mv gp, gp`.";
    FPU_OFF = "B018", "a floating-point instruction runs while the FPU is off",
        "The FPU is off at reset. On a Cortex-M, set bits 20 to 23 of CPACR (0xe000ed88); on RISC-V, set mstatus.FS. \
         Do so before any function that may save floating-point registers.";
    START_UP_FAULT = "B019", "the program faults while it starts",
        "In the simulator, the program made an access that the core refuses, or jumped where there is no code.";
    UNDEFINED_VALUE = "B020", "an undefined value decides what the program does",
        "Registers hold junk at reset. A branch or an address depends on one that nothing has written.";
    BOOT_ROM_RULE = "B021", "the image breaks a rule of the chip's boot ROM",
        "Some ROMs start a program only when its vectors add up to zero, lock the part on a certain word, or use \
         some RAM themselves. `barelink chips NAME` lists the rules of a chip.";
    DOES_NOT_FIT_CHIP = "B022", "the image does not fit the chip",
        "The script describes other memory than the chip has, or the code is for another architecture. \
         `barelink chips NAME` prints the chip's core and memory map.";
    NOT_CHECKABLE = "B023", "the file cannot be checked",
        "`barelink check` takes a fully linked ARM or RISC-V ELF file that loads something. `--until` takes the name \
         of a function in its symbol table.";
    PROOF_INCOMPLETE = "B024", "the boot proof could not finish",
        "The simulator met an instruction that it does not know, left the image, or ran out of its budget before \
         `main`. That says nothing about the program, good or bad. `--until SYMBOL` sets an earlier goal.";
}
