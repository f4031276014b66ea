//! A chip's target flags, in the form that an existing build takes.

use barelink_chips::Chip;

use crate::Toolchain;

fn prefix(chip: &Chip) -> &'static str {
    let prefixes = Toolchain::prefixes(chip);
    prefixes.iter().find(|prefix| crate::tool::find(&format!("{prefix}gcc")).is_some()).unwrap_or(&prefixes[0])
}

/// A fragment for a Makefile to include.
pub fn make(chip: &Chip, flags: &[String]) -> String {
    let mut text = format!("# Target flags for the {}, from `barelink flags`.\n", chip.name);
    text += &format!("CROSS_COMPILE ?= {}\nTARGET_FLAGS = {}\n", prefix(chip), flags.join(" "));
    text.extend(["CFLAGS", "CXXFLAGS", "ASFLAGS", "LDFLAGS"].map(|name| format!("{name} += $(TARGET_FLAGS)\n")));
    text
}

/// A file for `cmake --toolchain`. CMake passes a language's flags to the link too.
pub fn cmake(chip: &Chip, flags: &[String]) -> String {
    let mut text = format!("# A CMake toolchain file for the {}, from `barelink flags`.\n", chip.name);
    let processor = if chip.core.is_riscv() { "riscv" } else { "arm" };
    text += &format!("set(CMAKE_SYSTEM_NAME Generic)\nset(CMAKE_SYSTEM_PROCESSOR {processor})\n");
    for (language, driver) in [("C", "gcc"), ("CXX", "g++"), ("ASM", "gcc")] {
        text += &format!("set(CMAKE_{language}_COMPILER {}{driver})\n", prefix(chip));
        text += &format!("set(CMAKE_{language}_FLAGS_INIT \"{}\")\n", flags.join(" "));
    }
    text += "# A test program cannot link without a script and startup code.\n";
    text += "set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)\n";
    text.extend(["LIBRARY", "INCLUDE", "PACKAGE"].map(|kind| format!("set(CMAKE_FIND_ROOT_PATH_MODE_{kind} ONLY)\n")));
    text
}
