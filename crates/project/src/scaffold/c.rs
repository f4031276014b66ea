//! The files of a C or C++ project. Both languages share the startup code and the drivers, which are C.

use barelink_chips::{Chip, Core};

use super::layout::Layout;
use super::{Board, Files, fill};
use crate::{Language, Libc};

/// Files of one template folder, placed in `src/`.
macro_rules! sources {
    ($folder:literal: $($name:literal),*) => {
        vec![$((concat!("src/", $name), template!($folder, $name).to_owned())),*]
    };
}

pub fn files(chip: &Chip, board: Board, language: Language, layout: &Layout) -> Files {
    let main = match (board, language) {
        (Board::OtherCortexM, _) => {
            let text = if layout.has_room_for_printf() {
                template!("c/cortex-m/main.c")
            } else {
                template!("c/cortex-m/main_small.c")
            };
            vec![(if language == Language::Cpp { "src/main.cpp" } else { "src/main.c" }, text.into())]
        }
        (_, Language::Cpp) => sources!("c/": "main.cpp", "gpio.h", "timer.h"),
        _ => sources!("c/": "main.c", "gpio.h", "timer.h"),
    };
    let drivers = match board {
        Board::F133 => sources!("c/f133/": "board.h", "startup.c", "gpio.c", "timer.c", "uart.c"),
        Board::Lpc2148 => sources!("c/lpc2148/": "board.h", "startup.c", "gpio.c", "timer.c", "uart.c"),
        Board::Stm32f411 => sources!("c/stm32f411/": "board.h", "interrupts.h", "gpio.c", "timer.c", "uart.c"),
        Board::OtherCortexM => {
            // The most that ARMv6-M and a Cortex-M3 to M7 can have.
            let most = if chip.core == Core::ArmV6M { 32 } else { 240 };
            let count = chip.boot.vector_count.map_or(most, |words| words - 16).to_string();
            let interrupts = fill(template!("c/cortex-m/interrupts.h"), &[("interrupt_count", &count)]);
            [sources!("c/cortex-m/": "semihosting.c"), vec![("src/interrupts.h", interrupts)]].concat()
        }
    };
    let startup = if chip.core.is_cortex_m() { sources!("c/cortex-m/": "startup.c") } else { Vec::new() };
    let support = if language == Language::Cpp { sources!("c/": "support.cpp") } else { Vec::new() };
    let runtime = sources!("c/": "console.h", "runtime.h", "runtime.c", "libc.c");
    [vec![("link.ld", script(chip, board, layout))], main, drivers, startup, runtime, support].concat()
}

pub fn manifest_section(chip: &Chip, language: Language) -> String {
    let (name, flags) = match language {
        Language::Cpp => {
            ("cpp", "cxxflags = [\"-std=gnu++17\", \"-fno-exceptions\", \"-fno-rtti\", \"-fno-threadsafe-statics\"]\n")
        }
        _ => ("c", ""),
    };
    let values = [("language", name), ("libc", Libc::usual_for(chip).name()), ("cxxflags", flags)];
    fill(template!("c/build.toml"), &values)
}

fn script(chip: &Chip, board: Board, layout: &Layout) -> String {
    let stacks = match board {
        Board::Lpc2148 => template!("c/lpc2148/stacks.ld").trim_end().into(),
        _ => format!(
            "__stack_top = ORIGIN(RAM) + LENGTH(RAM);\n__stack_limit = __stack_top - {};",
            layout.stack_size(chip)
        ),
    };
    let (unwind, small_data, tls) = match chip.core.is_riscv() {
        true => (template!("c/f133/unwind.ld"), template!("c/f133/small_data.ld"), ""),
        false => (template!("c/arm_unwind.ld"), "", "  __arm32_tls_tcb_offset = 8;\n"),
    };
    let (code, data) = if layout.flash.is_some() { ("FLASH", "RAM AT> FLASH") } else { ("RAM", "RAM") };
    let values = [
        ("entry", if chip.core.is_cortex_m() { "Reset_Handler" } else { "_start" }),
        ("memory", &layout.memory()),
        ("stacks", &stacks),
        ("reserved", &protection_words(chip)),
        ("unwind", unwind.trim_end()),
        ("small_data", small_data),
        ("tls", tls),
        ("code", code),
        ("data", data),
    ];
    fill(template!("c/link.ld"), &values)
}

/// Keeps code out of the words of flash that can lock a chip.
fn protection_words(chip: &Chip) -> String {
    let (offset, words) = match chip.boot.read_protection {
        Some(address) => (address, "LONG(0xffffffff)"),
        None if chip.name.starts_with("S32K1") => (0x400, "LONG(-1) LONG(-1) LONG(-1) LONG(0xffff7ffe)"),
        None => return String::new(),
    };
    format!("    /* Other values here can lock the chip. */\n    . = {offset:#x};\n    {words}\n")
}
