//! The system packages that the commands need: finds those that are missing, and installs them on Debian or Ubuntu.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::run_visibly;

/// A Debian package, and how to tell on any system that its contents are there.
#[derive(Clone, Copy)]
pub struct Package(&'static str, Probe);

#[derive(Clone, Copy)]
enum Probe {
    /// A program on `PATH`.
    Program(&'static str),
    /// A file that this compiler finds among its libraries.
    Library(&'static str, &'static str),
    Folder(&'static str),
}

use Probe::{Folder, Library, Program};

const ARM_GCC: &str = "arm-none-eabi-gcc";
const RISCV_GCC: &str = "riscv64-unknown-elf-gcc";

/// What it takes to build and boot firmware.
pub const TOOLCHAINS: &[Package] = &[
    Package("gcc-arm-none-eabi", Program(ARM_GCC)),
    Package("libnewlib-arm-none-eabi", Library(ARM_GCC, "libc_nano.a")),
    Package("libstdc++-arm-none-eabi-newlib", Library(ARM_GCC, "libstdc++.a")),
    Package("picolibc-arm-none-eabi", Library(ARM_GCC, "picolibc.specs")),
    Package("gcc-riscv64-unknown-elf", Program(RISCV_GCC)),
    Package("picolibc-riscv64-unknown-elf", Library(RISCV_GCC, "picolibc.specs")),
    Package("qemu-system-arm", Program("qemu-system-arm")),
    Package("qemu-system-misc", Program("qemu-system-riscv64")),
];

/// What only the tests need. Keep it short: installing counts towards CI's time.
pub const TEST_TOOLS: &[Package] = &[
    Package("clang", Program("clang")),
    Package("make", Program("make")),
    // Reads back the debug data that the linker writes.
    Package("gdb-multiarch", Program("gdb-multiarch")),
    Package("sunxi-tools", Program("sunxi-fel")),
    // These two check flashable images, and the next the HTML report.
    Package("srecord", Program("srec_cat")),
    Package("u-boot-tools", Program("mkimage")),
    Package("chromium", Program("chromium")),
];

pub const BENCH_TOOLS: &[Package] = &[Package("time", Program("time")), Package("mold", Program("mold"))];
pub const PROFILER: &[Package] = &[Package("valgrind", Program("valgrind"))];

pub const BINUTILS_SOURCE: &str = "/usr/src/binutils";
pub const GNU_TEST_SUITE: &[Package] = &[Package("binutils-source", Folder(BINUTILS_SOURCE))];

/// Says which of `packages` are missing, and installs them where `apt-get` exists.
pub fn ensure(packages: &[Package]) -> Result<()> {
    let missing = missing_from(packages);
    if missing.is_empty() {
        return Ok(());
    }
    eprintln!("Missing system packages: {}", missing.join(" "));
    ensure!(on_path("apt-get"), "install this system's equivalents of those Debian packages, then run this again");
    // One unreachable source fails the update, yet the install may need none of its packages.
    if let Err(error) = run_visibly(apt_get().arg("update")) {
        eprintln!("warning: {error}");
    }
    run_visibly(apt_get().args(["install", "--yes", "--no-install-recommends"]).args(&missing))?;
    let missing = missing_from(packages);
    ensure!(missing.is_empty(), "installed, but not found through PATH: {}", missing.join(" "));
    Ok(())
}

fn missing_from(packages: &[Package]) -> Vec<&'static str> {
    packages.iter().filter(|Package(_, probe)| !probe.is_present()).map(|Package(name, _)| *name).collect()
}

impl Probe {
    fn is_present(self) -> bool {
        match self {
            Folder(path) => Path::new(path).is_dir(),
            Program(name) => on_path(name),
            // The compiler prints the bare name back when it has no such file.
            Library(compiler, file) => answer_of(compiler, &format!("-print-file-name={file}"))
                .is_some_and(|path| Path::new(&path).is_absolute()),
        }
    }
}

fn apt_get() -> Command {
    let is_root = answer_of("id", "-u").is_some_and(|user| user == "0");
    let mut command = Command::new(if is_root { "env" } else { "sudo" });
    if !is_root {
        command.arg("env");
    }
    command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "-o", "DPkg::Lock::Timeout=300"]);
    command
}

fn answer_of(program: &str, argument: &str) -> Option<String> {
    let output = Command::new(program).arg(argument).output().ok()?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

pub fn on_path(program: &str) -> bool {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join(program).is_file())
}
