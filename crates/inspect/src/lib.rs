//! What a build does after the link: GNU's `objcopy`, `size`, `nm`, `readelf` and `objdump`, flashable images, and
//! reports on where the bytes went.
//!
//! Invariants:
//! - The GNU-compatible tools print what binutils 2.40 prints in the C locale. An option that they lack is an error.
//! - Everything works on any linker's ELF file.
//! - A report counts each byte of each region exactly once.

#[macro_use]
mod gnu;
pub mod diff;
mod files;
pub mod flashable;
pub mod memory;
pub mod nm;
pub mod objcopy;
pub mod objdump;
pub mod readelf;
pub mod report;
pub mod size;

pub use files::refuse_to_replace;
