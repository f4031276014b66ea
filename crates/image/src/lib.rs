//! Firmware as it is loaded: run and load addresses, regions and symbols, and the files that carry them.
//!
//! [`Elf`] reads any ELF file, [`Firmware`] adds what a linked one means, and [`LoadImage`] is the bytes that a
//! flasher writes. Every output format, check and loader starts from these. What all the tools need to handle
//! large files quickly is here too.
//!
//! Invariants:
//! - Parsing borrows from the file and reads only its headers. Symbols and debug data are read on first use.
//! - A damaged file gives an error with its offset or line, never a panic.
//! - An output appears whole or not at all ([`OutputFile`]).

mod address;
mod compression;
pub mod dwarf;
pub mod elf;
mod firmware;
pub mod formats;
pub mod heap;
pub mod hex;
mod input_file;
mod load_image;
mod output_file;
pub mod parallel;
pub mod record;
pub mod regions;
pub mod shrink_record;
#[cfg(unix)]
pub mod signals;
pub mod sorting;
pub mod text;
mod wrap;

pub use address::{LoadAddress, RunAddress};
pub use compression::{MAX_DECOMPRESSED_SIZE, decompress};
pub use dwarf::{SourceLine, SourceLines};
pub use elf::{Elf, Encoding, Section, Segment, Symbol};
pub use firmware::Firmware;
pub use input_file::InputFile;
pub use load_image::{Chunk, LoadImage};
pub use output_file::OutputFile;
pub use regions::{Medium, Region};
pub use wrap::{binary_symbol_names, wrap_binary};
