//! The cores that tests build for: each one's compiler flags and QEMU machine.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde::Deserialize;

use crate::{Outcome, Run, tool};

/// Test firmware ends in well under a second; the rest is for a busy machine.
const BOOT_LIMIT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arch {
    Arm,
    RiscV,
}

impl Arch {
    /// The name of one of the cross toolchain's programs, such as `gcc` or `objcopy`.
    pub fn program(self, name: &str) -> String {
        match self {
            Arch::Arm => format!("arm-none-eabi-{name}"),
            Arch::RiscV => format!("riscv64-unknown-elf-{name}"),
        }
    }

    /// A command for that program.
    pub fn tool(self, name: &str) -> Command {
        tool(self.program(name))
    }

    /// The bytes that an image stores: `text` and `data`, as GNU `size` counts them.
    pub fn flash_size(self, elf: &Path) -> u64 {
        let table = self.tool("size").arg(elf).run();
        let columns = table.lines().nth(1).expect("size prints a row").split_whitespace();
        columns.take(2).map(|bytes| bytes.parse::<u64>().expect("size prints numbers")).sum()
    }
}

#[derive(Clone, Copy, Debug, Hash)]
pub struct Target {
    pub name: &'static str,
    pub arch: Arch,
    /// What selects the core, for compiling and for linking.
    pub flags: &'static str,
    /// The QEMU command line that the firmware's file name completes.
    qemu: &'static str,
}

const MPS2_M3: &str = "qemu-system-arm -M mps2-an385 -kernel ";
const MPS2_M4: &str = "qemu-system-arm -M mps2-an386 -kernel ";
const VIRT_32: &str = "qemu-system-riscv32 -M virt -bios none -kernel ";
const VIRT_64: &str = "qemu-system-riscv64 -M virt -bios none -kernel ";

const fn arm(name: &'static str, flags: &'static str, qemu: &'static str) -> Target {
    Target { name, arch: Arch::Arm, flags, qemu }
}

const fn riscv(name: &'static str, flags: &'static str, qemu: &'static str) -> Target {
    Target { name, arch: Arch::RiscV, flags, qemu }
}

/// The machine `none` is a core with RAM from address 0 up, which stands in for any memory map.
#[rustfmt::skip]
const TARGETS: &[Target] = &[
    arm("m0", "-mcpu=cortex-m0 -mthumb", "qemu-system-arm -M microbit -kernel "),
    arm("m3", "-mcpu=cortex-m3 -mthumb", MPS2_M3),
    arm("m4", "-mcpu=cortex-m4 -mthumb", MPS2_M4),
    arm("m4f", "-mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard", MPS2_M4),
    arm("m33", "-mcpu=cortex-m33 -mthumb", "qemu-system-arm -M mps2-an505 -kernel "),
    arm("arm7", "-mcpu=arm7tdmi", "qemu-system-arm -M none -cpu ti925t -m 1025M -device loader,cpu-num=0,file="),
    arm("arm9", "-mcpu=arm926ej-s", "qemu-system-arm -M none -cpu arm926 -m 1025M -device loader,cpu-num=0,file="),
    arm("a7", "-mcpu=cortex-a7", "qemu-system-arm -M none -cpu cortex-a7 -m 1025M -device loader,cpu-num=0,file="),
    arm("r5", "-mcpu=cortex-r5", "qemu-system-arm -M none -cpu cortex-r5 -m 1025M -device loader,cpu-num=0,file="),
    riscv("rv32", "-march=rv32imac -mabi=ilp32", VIRT_32),
    riscv("rv32e", "-march=rv32emac -mabi=ilp32e", VIRT_32),
    riscv("rv32i", "-march=rv32i -mabi=ilp32", VIRT_32),
    riscv("rv64", "-march=rv64imac -mabi=lp64 -mcmodel=medany", VIRT_64),
    riscv("rv64gc", "-march=rv64imafdc -mabi=lp64d -mcmodel=medany", VIRT_64),
    riscv("rv64-sram", "-march=rv64imac -mabi=lp64 -mcmodel=medany",
        "qemu-system-riscv64 -M none -cpu rv64 -m 1M -device loader,cpu-num=0,file="),
];

impl Target {
    /// `m0`, `m3`, `m4`, `m4f`, `m33`, `arm7`, `arm9`, `a7`, `r5`, `rv32`, `rv32e`, `rv32i`, `rv64`, `rv64gc` or
    /// `rv64-sram`.
    pub fn named(name: &str) -> Target {
        *TARGETS.iter().find(|target| target.name == name).unwrap_or_else(|| panic!("no test target `{name}`"))
    }

    /// The cross compiler, with the flags that select this core.
    pub fn gcc(self) -> Command {
        let mut command = self.arch.tool("gcc");
        command.args(self.flags.split(' '));
        command
    }

    /// Clang's name for this target.
    pub fn triple(self) -> &'static str {
        match self.arch {
            Arch::Arm => "arm-none-eabi",
            Arch::RiscV if self.flags.contains("rv32") => "riscv32-unknown-elf",
            Arch::RiscV => "riscv64-unknown-elf",
        }
    }

    /// QEMU with `elf` loaded. What the firmware writes through semihosting goes to standard output.
    pub fn qemu(self, elf: &Path) -> Command {
        // QEMU reads a comma in a device's file name as the next option, so it runs in the file's folder.
        let line = format!("{}{}", self.qemu, crate::file_name(elf));
        let mut words = line.split(' ');
        let mut command = tool(words.next().expect("the line names a program"));
        command.current_dir(elf.with_file_name(".")).args(words);
        command.args(["-nic", "none", "-display", "none", "-monitor", "none", "-serial", "null"]);
        command.args(["-chardev", "stdio,id=console", "-semihosting-config", "enable=on,chardev=console"]);
        command
    }

    /// Runs `elf` until it exits through semihosting or time runs out.
    pub fn try_boot(self, elf: &Path) -> Outcome {
        self.qemu(elf).outcome_within(BOOT_LIMIT)
    }

    /// What `elf` prints. It must exit with success.
    #[track_caller]
    pub fn boot(self, elf: &Path) -> String {
        self.try_boot(elf).expect_success()
    }
}

impl<'de> Deserialize<'de> for Target {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|name| Target::named(&name))
    }
}
