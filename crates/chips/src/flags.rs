//! The one set of target flags for a chip, for compiling and for linking alike.

use crate::{Chip, Core};

impl Chip {
    /// GCC's target flags. Where the data lacks the exact core, they name the least that its architecture offers.
    pub fn flags(&self) -> Vec<String> {
        if self.core.is_riscv() {
            let (march, mabi) = if self.core == Core::RiscV64 { ("rv64imac", "lp64") } else { ("rv32i", "ilp32") };
            let mut flags =
                vec![format!("-march={}", self.march.unwrap_or(march)), format!("-mabi={}", self.mabi.unwrap_or(mabi))];
            // The default code model reaches only the lowest 2 GiB.
            flags.extend((self.core == Core::RiscV64).then(|| "-mcmodel=medany".into()));
            return flags;
        }
        let core = match (self.cpu, self.core) {
            (Some(cpu), _) => format!("-mcpu={cpu}"),
            (None, Core::ArmV8M) => "-march=armv8-m.base".into(),
            (None, Core::ArmV6M) => "-march=armv6s-m".into(),
            (None, core) => format!("-march={}", core.name().to_lowercase()),
        };
        let mut flags = vec![core, if self.core.is_cortex_m() { "-mthumb" } else { "-marm" }.into()];
        match self.fpu.filter(|&fpu| fpu != "none") {
            Some(fpu) => flags.extend([format!("-mfpu={fpu}"), "-mfloat-abi=hard".into()]),
            None => flags.push("-mfloat-abi=soft".into()),
        }
        flags
    }

    /// The rustc target that agrees with [`Chip::flags`].
    pub fn rust_target(&self) -> &'static str {
        let hard_float = self.has_fpu() == Some(true);
        match self.core {
            Core::ArmV4T => "armv4t-none-eabi",
            Core::ArmV6M => "thumbv6m-none-eabi",
            Core::ArmV7M => "thumbv7m-none-eabi",
            Core::ArmV7EM if hard_float => "thumbv7em-none-eabihf",
            Core::ArmV7EM => "thumbv7em-none-eabi",
            Core::ArmV8M if hard_float => "thumbv8m.main-none-eabihf",
            Core::ArmV8M => "thumbv8m.base-none-eabi",
            Core::ArmV7A | Core::ArmV8A => "armv7a-none-eabi",
            Core::ArmV7R => "armv7r-none-eabi",
            Core::RiscV64 if hard_float => "riscv64gc-unknown-none-elf",
            Core::RiscV64 => "riscv64imac-unknown-none-elf",
            Core::RiscV32 => match self.march {
                Some("rv32ec") => "riscv32e-unknown-none-elf",
                Some("rv32imac") => "riscv32imac-unknown-none-elf",
                Some("rv32imafc") => "riscv32imafc-unknown-none-elf",
                _ => "riscv32i-unknown-none-elf",
            },
        }
    }
}
