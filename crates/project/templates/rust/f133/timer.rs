//! A millisecond clock from the core's `time` counter, which runs from the crystal.

use crate::board;

pub struct Timer {
    started: u64,
}

impl Timer {
    pub fn start() -> Self {
        Self { started: ticks() }
    }

    /// Wraps after 49 days, so compare differences.
    pub fn milliseconds(&self) -> u32 {
        ((ticks() - self.started) / u64::from(board::CRYSTAL_HZ / 1000)) as u32
    }
}

fn ticks() -> u64 {
    let now;
    // SAFETY: this only reads a counter.
    unsafe { core::arch::asm!("rdtime {}", out(reg) now) };
    now
}
