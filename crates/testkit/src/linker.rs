//! Chooses the linker that a compiler driver runs.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::cache::version_of;
use crate::{Arch, cached, tool};

/// The version of a GNU linker, such as `2.40`: the last word of its banner.
pub fn release_of(gnu_ld: &str) -> String {
    let banner = version_of(gnu_ld);
    banner.lines().next().and_then(|line| line.split(' ').next_back()).expect("the linker has a version").to_owned()
}

#[derive(Clone, Debug)]
pub enum Linker {
    /// The cross toolchain's own.
    Gnu,
    /// This barelink binary, told to match the release of the toolchain's own.
    Barelink(PathBuf),
}

impl Linker {
    /// In an integration test of the binary: `Linker::barelink(env!("CARGO_BIN_EXE_barelink"))`.
    pub fn barelink(binary: impl AsRef<Path>) -> Linker {
        Linker::Barelink(std::path::absolute(binary).expect("the binary has a path"))
    }

    pub fn name(&self) -> &'static str {
        match self {
            Linker::Gnu => "gnu",
            Linker::Barelink(_) => "barelink",
        }
    }

    /// The linker itself, ready for GNU ld's arguments.
    pub fn command(&self, arch: Arch) -> Command {
        match self {
            Linker::Gnu => arch.tool("ld"),
            Linker::Barelink(binary) => {
                let mut command = tool(binary);
                command.arg("ld").env("BARELINK_LIKE_LD", release_of(&arch.program("ld")));
                command
            }
        }
    }

    /// Makes a `gcc` command use this linker.
    pub fn select(&self, gcc: &mut Command) {
        if let Linker::Barelink(binary) = self {
            let shims = cached("shims", binary, |folder| {
                std::fs::create_dir(folder).expect("cannot create a folder");
                std::os::unix::fs::symlink(binary, folder.join("ld")).expect("cannot create a link");
            });
            let arch = if gcc.get_program().to_string_lossy().contains("riscv") { Arch::RiscV } else { Arch::Arm };
            gcc.arg("-B").arg(shims.join("")).env("BARELINK_LIKE_LD", release_of(&arch.program("ld")));
        }
    }
}
