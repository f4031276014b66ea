//! The state of the tools that a chip needs: what is there, what the flags select, and what is missing.

use std::path::{Path, PathBuf};
use std::process::Command;

use barelink_chips::Chip;
use barelink_diag::{Diagnostic, Result};
use barelink_fel::usb::{UDEV_FILE, UDEV_RULE};
use serde::Serialize;

use crate::{Compiler, Language, Manifest, Toolchain, probe, tool};

const UDEV_FOLDERS: [&str; 3] = ["/etc/udev/rules.d", "/usr/lib/udev/rules.d", "/lib/udev/rules.d"];

#[derive(Serialize)]
pub struct Item {
    pub name: &'static str,
    pub found: bool,
    /// The project cannot be built without it.
    pub required: bool,
    /// What was found, or else what is missing and how to get it.
    pub detail: String,
}

/// Without a manifest, this examines the usual C toolchain.
pub fn examine(chip: &Chip, manifest: Option<&Manifest>) -> Vec<Item> {
    let is_rust = manifest.is_some_and(|manifest| manifest.language == Language::Rust);
    let mut items = Vec::new();
    if !is_rust {
        match manifest.map_or_else(|| Toolchain::for_chip(chip), Toolchain::for_project) {
            Ok(toolchain) => items.extend(c_toolchain(&toolchain, chip)),
            Err(error) => items.push(item("compiler", true, Err(error))),
        }
        let uses_clang = manifest.is_some_and(|manifest| manifest.build.compiler == Compiler::Clang);
        items.push(item("clang", uses_clang, clang().map(shown)));
    }
    items.push(item("Rust target", is_rust, rust_target(chip.rust_target())));
    items.push(item("debugger", false, probe::gdb(chip).map(shown)));
    if !probe::loads_by_fel(chip) {
        let settings = manifest.map(Manifest::probe_settings).unwrap_or_default();
        items.push(item("flasher", false, probe::Probe::choose(chip, &settings).map(|probe| shown(probe.program))));
    } else if cfg!(target_os = "linux") {
        items.push(item("udev rule", false, udev_rule()));
    }
    items
}

fn item(name: &'static str, required: bool, result: Result<String>) -> Item {
    let explain = |error: Diagnostic| [&[error.message.clone()][..], &error.notes, &error.helps].concat().join("\n");
    Item { name, required, found: result.is_ok(), detail: result.unwrap_or_else(explain) }
}

fn shown(path: PathBuf) -> String {
    path.display().to_string()
}

fn c_toolchain(toolchain: &Toolchain, chip: &Chip) -> [Item; 6] {
    let version = toolchain.ask("-dumpversion").map(|version| format!("{} {version}", toolchain.gcc.display()));
    let multilib = toolchain.ask("-print-multi-directory");
    let multilib = multilib.map(|folder| if folder == "." { ". (the toolchain's default)".into() } else { folder });
    let libc = toolchain.libc_file().map(|file| file.map(|file| format!(", {}", file.display())).unwrap_or_default());
    let remedy = match chip.core.is_riscv() {
        true => "C++ works without it, with the C library's headers; Debian and Ubuntu have none for RISC-V",
        false => "on Debian or Ubuntu: apt install libstdc++-arm-none-eabi-newlib",
    };
    let cxx = toolchain.library("libstdc++.a").and_then(|file| file.ok_or_else(|| tool::missing("libstdc++", remedy)));
    [
        item("compiler", true, version),
        item("triple", true, toolchain.ask("-dumpmachine")),
        item("flags", true, Ok(toolchain.gcc_flags().join(" "))),
        item("multilib", true, multilib),
        item("libc", true, libc.map(|file| format!("{}{file}", toolchain.libc.name()))),
        item("C++ library", false, cxx.map(shown)),
    ]
}

pub(crate) fn clang() -> Result<PathBuf> {
    tool::find("clang").ok_or_else(|| tool::missing("`clang`", "on Debian or Ubuntu: apt install clang"))
}

pub(crate) fn rust_target(target: &str) -> Result<String> {
    let rustc = tool::find("rustc").ok_or_else(|| tool::missing("Rust", "see https://rustup.rs"))?;
    // They may name another sysroot.
    let flags = std::env::var("RUSTFLAGS").unwrap_or_default();
    let question = ["--print=target-libdir", "--target", target];
    if !Path::new(&tool::answer(Command::new(rustc).args(flags.split_whitespace()).args(question))?).exists() {
        return Err(tool::missing(&format!("the Rust target `{target}`"), &format!("rustup target add {target}")));
    }
    Ok(target.into())
}

fn udev_rule() -> Result<String> {
    let files = UDEV_FOLDERS.iter().filter_map(|folder| std::fs::read_dir(folder).ok()).flatten().flatten();
    let names_fel = |file: &PathBuf| std::fs::read_to_string(file).is_ok_and(|rules| rules.contains("efe8"));
    files.map(|file| file.path()).find(names_fel).map(shown).ok_or_else(|| {
        tool::missing("a udev rule for FEL", &format!("to load without root, put this in {UDEV_FILE}:\n{UDEV_RULE}"))
    })
}
