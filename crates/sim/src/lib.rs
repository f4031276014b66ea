//! Runs firmware: ARM and RISC-V cores in which every bit is either defined or undefined.
//!
//! A [`Cpu`] holds a core and what is built into it. Memory and peripherals are the caller's, behind [`Bus`].
//!
//! Invariants:
//! - No I/O and no clock: the same bus gives the same run.
//! - After any [`Stop`], the program counter names an instruction that has not run, and running can go on.
//! - A fault stops the core before its exception is taken. What we do not model stops it as [`Stop::Unknown`].
//! - A bit counts as undefined only if it may depend on an undefined bit.

mod arm;
mod bus;
mod cpu;
mod engine;
mod float;
mod loops;
mod memory;
mod riscv;
mod semihost;
mod stop;
mod value;

pub use bus::{Access, Bus, BusError, Call, Decides, Fill, UndefinedUse};
pub use cpu::{Core, Cpu, Register};
pub use memory::{Kind, Memory};
pub use semihost::Semihost;
pub use stop::{AccessKind, Fault, Stop};
pub use value::{Origin, Value};
