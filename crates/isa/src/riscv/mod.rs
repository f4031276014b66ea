//! RISC-V, 32-bit and 64-bit.

mod isa_string;
pub mod tag;

pub use isa_string::{Extension, Isa, IsaError};
