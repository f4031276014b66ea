//! Simulated boards: a core from `barelink-sim`, the chip's memory, and models of its clock, pin, GPIO and UART blocks.
//!
//! Invariants:
//! - Every model starts cold, as after power-on. A block that is not set up stays silent, and a warning names each
//!   missing step with its register.
//! - A register without a model reads back what was written to it. Nothing is guessed to end a wait.
//! - An F133 is loaded through the same FEL client as a real one.
//! - A board does no I/O. Its caller moves bytes and events in and out between slices of a run.

mod board;
mod bus;
mod chips;
pub mod gdb;
mod outside;
mod registers;
mod rom;
mod uart;

pub use board::{Board, End, Pause};
pub use outside::{Event, PinChange, Settings};
pub use rom::FelBoard;
