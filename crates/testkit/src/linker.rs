//! Chooses the linker that a compiler driver runs.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Arch, cached, tool};

/// The release of the GNU linkers that the tests compare with.
const REFERENCE_RELEASE: &str = "2.40";

#[derive(Clone, Debug)]
pub enum Linker {
    /// The cross toolchain's own.
    Gnu,
    /// This barelink binary, matching the reference release of GNU ld.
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
                command.arg("ld").env("BARELINK_LIKE_LD", REFERENCE_RELEASE);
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
            gcc.arg("-B").arg(shims.join("")).env("BARELINK_LIKE_LD", REFERENCE_RELEASE);
        }
    }
}
