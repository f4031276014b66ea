//! The files of a Rust project: an ordinary Cargo package on riscv-rt or cortex-m-rt.

use barelink_chips::Chip;
use barelink_diag::Result;

use super::layout::Layout;
use super::{Board, Files, fill, refusal};

/// Names that Cargo keeps for its own folders.
const RESERVED_NAMES: [&str; 4] = ["build", "deps", "examples", "incremental"];

/// The files in which the chips differ.
macro_rules! drivers {
    ($folder:literal) => {
        vec![
            ("memory.x", template!($folder, "memory.x").to_owned()),
            ("src/board.rs", template!($folder, "board.rs").to_owned()),
            ("src/timer.rs", template!($folder, "timer.rs").to_owned()),
            ("src/gpio.rs", fill(template!("rust/gpio.rs"), &[("pin", template!($folder, "pin.rs").trim_end())])),
            ("src/uart.rs", fill(template!("rust/uart.rs"), &[("uart", template!($folder, "uart.rs").trim_end())])),
            ("src/fault.rs", [template!("rust/fault.rs"), template!($folder, "handlers.rs")].join("\n")),
        ]
    };
}

pub fn files(name: &str, chip: &Chip, board: Board, layout: &Layout) -> Result<Files> {
    if name.starts_with(char::is_numeric) || name.contains(['.', '+', ' ']) || RESERVED_NAMES.contains(&name) {
        return Err(refusal(format!("Cargo does not take `{name}` as a package's name"))
            .help("start with a letter, and go on with letters, digits, `-` and `_`"));
    }
    let (drivers, runtime, dependency, link_arguments) = match board {
        Board::F133 => (
            drivers!("rust/f133/"),
            "riscv_rt",
            r#"riscv-rt = { version = "0.18", features = ["single-hart"] }"#,
            r#""-Tmemory.x", "-Tlink.x""#,
        ),
        Board::Stm32f411 => (drivers!("rust/stm32f411/"), "cortex_m_rt", r#"cortex-m-rt = "0.7""#, r#""-Tlink.x""#),
        _ => {
            return Err(refusal(format!("there is no Rust template for the {}", chip.name))
                .note("Rust templates cover the F133 and the STM32F411RE"));
        }
    };
    let common = [
        ("Cargo.toml", template!("rust/Cargo.toml.in")),
        (".cargo/config.toml", template!("rust/config.toml")),
        ("build.rs", template!("rust/build.rs")),
        ("src/main.rs", template!("rust/main.rs")),
        ("src/register.rs", template!("rust/register.rs")),
    ];
    let values = [
        ("memory", &*layout.memory()),
        ("target", chip.rust_target()),
        ("runtime", runtime),
        ("runtime_crate", dependency),
        ("link_arguments", link_arguments),
    ];
    let files = common.into_iter().map(|(path, text)| (path, text.to_owned())).chain(drivers);
    Ok(files.map(|(path, text)| (path, fill(&text, &values))).collect())
}
