//! Codes for projects, loaders and boards (P).

codes! {
    MANIFEST = "P001", "`barelink.toml` is missing or has a mistake",
        "Project commands look for `barelink.toml` in the current folder and above it. The message shows the line \
         at fault. `barelink new` writes a manifest, and docs/projects.md lists its keys.";
    NEW_PROJECT = "P002", "the project cannot be created",
        "The folder already holds files, the name is unusable, or there is no template for this chip and language. \
         `barelink new` never overwrites anything.";
    MISSING_TOOL = "P003", "a program or library that the job needs is not installed",
        "barelink runs a cross compiler to build, probe-rs or OpenOCD to flash, and gdb to debug. \
         `barelink doctor` lists what is missing, with the package that provides it.";
    TOOL_FAILED = "P004", "a compiler, flasher or debugger failed",
        "A program that barelink ran ended with an error. Its own messages stand above this one. \
         `barelink build --verbose` prints each command.";
    NOT_LOADED = "P005", "the image was not loaded",
        "The boot proof found a fault, or the image does not suit the chip. Nothing was sent to the board. \
         `--force` loads an image in spite of the proof.";
    NO_DEVICE = "P006", "no board can be reached",
        "No board in FEL mode or no serial port was found, there are several to choose from, or this user may not \
         open it. The message lists what to check. `barelink doctor` shows the udev rule.";
    FEL_REFUSED = "P007", "a FEL command would hang or crash the board",
        "The F133's boot ROM protects neither its own RAM nor addresses that have no memory behind them, and it \
         jumps to any code. barelink checks the whole chain of commands before it sends the first. Load programs \
         into SRAM at 0x20000..0x43000. DRAM works only after a program has set up its controller; say so with \
         `--dram-ready`. `--unchecked` drops these rules, for other Allwinner chips.";
    TRANSFER = "P008", "a transfer to or from the board failed",
        "The board stalled, stopped answering, was unplugged, reported a failure or returned other bytes than were \
         written. A program that does not return to the boot ROM also ends FEL. Reset the board into FEL mode and \
         try again; if it recurs, try a shorter cable without a hub.";
    COLD_PERIPHERAL = "P009", "a peripheral is used before it is set up",
        "The simulated chips start as after power-on: clocks gated, blocks held in reset, pins not connected. \
         Firmware that skips one of these steps often works after a boot loader or an earlier program has taken it, \
         and fails from cold. The notes name each missing step with its register.";
    SIMULATED_FAULT = "P010", "the program faulted in the simulator",
        "The core met an access or instruction that raises an exception on the chip. The simulator enters the \
         firmware's own handler, as the chip would. `barelink debug --sim` stops at the instruction.";
    NOT_SIMULATED = "P011", "the program needs something that the simulator lacks",
        "The simulator models the cores, and the clock, pin, GPIO and UART blocks of the F133, STM32F411RE and \
         LPC2148. Any other register reads back what was written to it, so a wait for one of its flags never ends.";
    RUN_ENDED = "P012", "the run ended without success",
        "The time given with `--timeout` passed, the program exited with another status than 0, or it stopped in a \
         loop that nothing can end, before the text given with `--until` appeared.";
}
