//! The cross toolchain for a chip: its GCC, its C library, and the flags that select both.
//!
//! Clang replaces only the compiler. The libraries, their headers and the link driver are GCC's either way.

use std::path::{Path, PathBuf};
use std::process::Command;

use barelink_chips::{Chip, Core};
use barelink_diag::Result;

use crate::{Libc, Manifest, tool};

const ARM_PREFIXES: [&str; 1] = ["arm-none-eabi-"];
const RISCV_PREFIXES: [&str; 4] = ["riscv64-unknown-elf-", "riscv-none-elf-", "riscv64-elf-", "riscv32-unknown-elf-"];

pub struct Toolchain {
    pub gcc: PathBuf,
    pub libc: Libc,
    /// What every compile and the link get.
    pub target_flags: Vec<String>,
    core: Core,
}

impl Libc {
    /// The one that Debian packages for the chip's architecture.
    pub fn usual_for(chip: &Chip) -> Self {
        if chip.core.is_riscv() { Self::Picolibc } else { Self::NewlibNano }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::NewlibNano => "newlib-nano",
            Self::Newlib => "newlib",
            Self::Picolibc => "picolibc",
            Self::None => "none",
        }
    }

    /// What tells GCC to use it, when compiling and when linking.
    pub fn flag(self) -> Option<&'static str> {
        match self {
            Self::NewlibNano => Some("--specs=nano.specs"),
            Self::Picolibc => Some("--specs=picolibc.specs"),
            Self::Newlib | Self::None => None,
        }
    }
}

impl Toolchain {
    /// The names that the chip's GCC goes by, without the `gcc`; the usual one first.
    pub fn prefixes(chip: &Chip) -> &'static [&'static str] {
        if chip.core.is_riscv() { &RISCV_PREFIXES } else { &ARM_PREFIXES }
    }

    pub fn for_chip(chip: &Chip) -> Result<Self> {
        let prefixes = Self::prefixes(chip);
        let gcc = prefixes.iter().find_map(|prefix| tool::find(&format!("{prefix}gcc"))).ok_or_else(|| {
            let package = format!("gcc-{}", prefixes[0].trim_end_matches('-'));
            tool::missing(&format!("`{}gcc`", prefixes[0]), &format!("on Debian or Ubuntu: apt install {package}"))
        })?;
        Ok(Self::with_gcc(gcc, chip))
    }

    pub fn for_project(manifest: &Manifest) -> Result<Self> {
        let usual = match &manifest.build.toolchain {
            None => Self::for_chip(&manifest.chip)?,
            Some(prefix) => {
                let name = format!("{prefix}gcc");
                let name = if prefix.contains(std::path::is_separator) {
                    manifest.root.join(name).display().to_string()
                } else {
                    name
                };
                let missing = || tool::missing(&format!("`{name}`"), "check `toolchain` in barelink.toml");
                Self::with_gcc(tool::find(&name).ok_or_else(missing)?, &manifest.chip)
            }
        };
        Ok(Self {
            libc: manifest.build.libc.unwrap_or(usual.libc),
            target_flags: manifest.build.target_flags.clone().unwrap_or(usual.target_flags),
            ..usual
        })
    }

    fn with_gcc(gcc: PathBuf, chip: &Chip) -> Self {
        Self { gcc, libc: Libc::usual_for(chip), target_flags: chip.flags(), core: chip.core }
    }

    /// The path of the toolchain's `g++`, `ar` or the like.
    pub fn sibling(&self, name: &str) -> PathBuf {
        let gcc = self.gcc.file_name().unwrap_or_default().to_string_lossy();
        let (prefix, suffix) = gcc.rsplit_once("gcc").unwrap_or_default();
        self.gcc.with_file_name(format!("{prefix}{name}{suffix}"))
    }

    /// The target flags and the C library's flag.
    pub fn gcc_flags(&self) -> Vec<String> {
        self.target_flags.iter().cloned().chain(self.libc.flag().map(String::from)).collect()
    }

    /// What makes Clang agree with GCC's libraries.
    pub fn clang_flags(&self) -> Vec<String> {
        let extra: &[&str] = match self.core {
            Core::RiscV32 => &["--target=riscv32-unknown-elf"],
            Core::RiscV64 => &["--target=riscv64-unknown-elf"],
            _ => &["--target=arm-none-eabi", "-fshort-enums"],
        };
        let common = ["-nostdlibinc", "-ftls-model=local-exec"];
        extra.iter().chain(&common).map(|&flag| flag.into()).chain(self.target_flags.iter().cloned()).collect()
    }

    /// GCC's answer to a `-print-…` question, under the target flags.
    pub fn ask(&self, question: &str) -> Result<String> {
        tool::answer(Command::new(&self.gcc).args(&self.target_flags).arg(question))
    }

    /// The library file that the target flags select. GCC gives the bare name back if it has none.
    pub fn library(&self, name: &str) -> Result<Option<PathBuf>> {
        let path = PathBuf::from(self.ask(&format!("-print-file-name={name}"))?);
        Ok(path.is_absolute().then(|| path.canonicalize().unwrap_or(path)))
    }

    /// The C library's archive for these target flags; `None` only if the project wants no library.
    pub fn libc_file(&self) -> Result<Option<PathBuf>> {
        let found = match self.libc {
            Libc::None => return Ok(None),
            Libc::NewlibNano => self.library("libc_nano.a")?,
            Libc::Newlib => self.library("libc.a")?,
            Libc::Picolibc if self.library("picolibc.specs")?.is_none() => None,
            // Only the specs file knows its folders, and only a link command shows them.
            Libc::Picolibc => {
                let command = self.report(&["-###", "nothing.o"])?;
                let folders = command.split_whitespace().filter_map(|word| word.trim_matches('"').strip_prefix("-L"));
                let own = folders.filter(|folder| folder.contains("picolibc"));
                own.map(|folder| Path::new(folder).join("libc.a"))
                    .find(|file| file.exists())
                    .or(self.library("libc.a")?)
            }
        };
        let remedy = match (self.libc, self.core.is_riscv()) {
            (Libc::Picolibc, true) => "on Debian or Ubuntu: apt install picolibc-riscv64-unknown-elf",
            (Libc::Picolibc, false) => "on Debian or Ubuntu: apt install picolibc-arm-none-eabi",
            (_, false) => "on Debian or Ubuntu: apt install libnewlib-arm-none-eabi",
            (_, true) => "Debian and Ubuntu package only picolibc for RISC-V",
        };
        found.map(Some).ok_or_else(|| {
            tool::missing(&format!("the C library {} for `{}`", self.libc.name(), self.gcc.display()), remedy)
                .help("or name the library that the toolchain has: `libc` under `[build]` in barelink.toml")
        })
    }

    /// Where GCC finds the libraries' headers for `language`, without its own built-in ones.
    pub fn header_folders(&self, language: &str) -> Result<Vec<String>> {
        let built_in = self.ask("-print-file-name=include")?;
        let report = self.report(&["-E", "-v", "-x", language, "-"])?;
        let list = report.lines().skip_while(|line| !line.starts_with("#include <")).skip(1);
        let folders = list.map_while(|line| line.strip_prefix(' '));
        let is_built_in = |folder: &str| folder == built_in || folder.ends_with("include-fixed");
        Ok(folders.filter(|folder| !is_built_in(folder)).map(String::from).collect())
    }

    /// What GCC says on standard error.
    fn report(&self, arguments: &[&str]) -> Result<String> {
        let output = tool::output(Command::new(&self.gcc).env("LC_ALL", "C").args(self.gcc_flags()).args(arguments))?;
        Ok(String::from_utf8_lossy(&output.stderr).into_owned())
    }
}
