//! Tests of the cores through their public interface.

mod board;
mod exceptions;
mod loops;
mod programs;
mod qemu;
mod stops;
