//! What barelink knows about instruction sets: build attributes, and one decoder for each set.
//!
//! Invariants:
//! - No I/O, and no input makes anything here panic.
//! - No table needs relocation at load time, so linking this crate costs nothing at start-up.

pub mod arm;
pub mod attributes;
pub mod riscv;
