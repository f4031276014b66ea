//! What barelink knows about instruction sets: build attributes, and one decoder for each set.
//!
//! The disassembler, the simulator, the stack analysis and `--shrink` all read the same decoded instructions.
//!
//! Invariants:
//! - No I/O, and no input makes anything here panic. Bits that mean nothing to us decode to `Op::Unknown`.
//! - A decoder takes the union of the architecture's versions. `lack` says whether a given core has an instruction.
//! - No table holds pointers, so linking this crate costs nothing at start-up.

#[macro_use]
mod bits;

pub mod arm;
pub mod attributes;
mod disassembler;
pub mod riscv;

pub use bits::sign_extend;
pub use disassembler::{Disassembler, InstructionSet};
