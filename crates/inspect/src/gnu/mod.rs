//! What the GNU-compatible tools share: their command lines, their inputs, and how they see an ELF file.

#[macro_use]
mod printer;
pub mod inputs;
pub mod names;
pub mod options;
pub mod view;

pub use inputs::{Input, Inputs, Target};
pub use printer::{Printer, has_control};
