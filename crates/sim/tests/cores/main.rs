//! Tests of the cores through their public interface.

mod board;
mod programs;
