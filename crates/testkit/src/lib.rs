//! What the tests of every crate share: running tools, cross compiling, QEMU, and the project's test firmware.
//!
//! ```no_run
//! use barelink_testkit::{Linker, firmware};
//!
//! let build = firmware("printf-m3").build();
//! let elf = build.link(&Linker::Gnu, &[]);
//! assert_eq!(build.case.target.boot(&elf), build.case.output.unwrap());
//! ```
//!
//! Invariants:
//! - A failure panics with the command and its output. A missing tool is a failure, never a skip.
//! - Every tool runs under a time limit, and QEMU has no network.
//! - Whatever is cached under `target/` is named by its content, so test binaries share it and it is never stale.

mod build;
mod cache;
mod case;
pub mod compare;
pub mod elf;
mod expect;
mod linker;
pub mod random;
pub mod response_file;
pub mod rust;
mod target;
mod tool;

use std::path::{Path, PathBuf};

pub use build::{Build, compile};
pub use cache::{cached, crate_source};
pub use case::{Case, all_firmware, cases_in, firmware, rust_firmware};
pub use elf::Elf;
pub use expect::{Expect, Reference};
pub use linker::{Linker, release_of};
pub use target::{Arch, Target};
pub use tempfile::TempDir;
pub use tool::{Outcome, Run, cargo, tool};

/// The folder of the root `Cargo.toml`.
pub fn workspace_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("the crate is in crates/testkit")
}

/// A folder under `target/`, created if need be.
pub fn target_folder(name: &str) -> PathBuf {
    let target = std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into());
    let folder = workspace_root().join(target).join(name);
    std::fs::create_dir_all(&folder).unwrap_or_else(|error| panic!("cannot create {}: {error}", folder.display()));
    folder
}

/// An empty folder under `target/` that is removed when dropped.
pub fn scratch() -> TempDir {
    TempDir::new_in(target_folder("tmp")).expect("cannot create a scratch folder")
}

/// A file's bytes.
#[track_caller]
pub fn read(path: &Path) -> Vec<u8> {
    std::fs::read(path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()))
}

/// Writes a file.
#[track_caller]
pub fn write(path: &Path, contents: impl AsRef<[u8]>) {
    std::fs::write(path, contents).unwrap_or_else(|error| panic!("cannot write {}: {error}", path.display()));
}

/// The files and folders in a folder, sorted.
#[track_caller]
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let listing = folder.read_dir().unwrap_or_else(|error| panic!("cannot list {}: {error}", folder.display()));
    let mut paths: Vec<PathBuf> = listing.map(|entry| entry.expect("cannot list a folder").path()).collect();
    paths.sort();
    paths
}

/// The last part of a path.
pub fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).expect("test files have UTF-8 names")
}

/// Makes `folder` exist, with nothing in it.
pub fn empty_folder(folder: &Path) {
    if folder.exists() {
        std::fs::remove_dir_all(folder).expect("cannot empty a folder");
    }
    std::fs::create_dir_all(folder).expect("cannot create a folder");
}
