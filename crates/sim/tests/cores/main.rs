//! Tests of the cores through their public interface.

mod board;
mod exceptions;
mod programs;
mod qemu;
mod stops;
