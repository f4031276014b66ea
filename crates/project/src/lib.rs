//! From an empty folder to a running board: [`scaffold`] writes a project, [`build`] compiles it, [`load`] puts
//! it on a board, and [`console`] shows what it prints.
//!
//! Invariants:
//! - The chip is named once, in the [`Manifest`]. Every compile and the link get the same flags from it.
//! - A new project never replaces a file.
//! - A step is skipped only if its command and every file that it read are unchanged.
//! - Paths and names reach other programs as arguments, never through a shell's parser.

pub mod build;
pub mod console;
pub mod doctor;
pub mod flags;
mod keyboard;
pub mod load;
mod manifest;
pub mod probe;
pub mod proof;
pub mod scaffold;
pub mod serial;
pub mod simulate;
mod tool;
mod toolchain;

pub use manifest::{Compiler, Language, Libc, Manifest, ProbeSettings, ProbeTool};
pub use tool::this_program;
pub use toolchain::Toolchain;

/// The console's rate where nothing names one.
pub const USUAL_BAUD: u32 = 115_200;
