//! A millisecond clock from SysTick's interrupt.

use core::sync::atomic::{AtomicU32, Ordering};

use cortex_m_rt::exception;

use crate::board;
use crate::register::Register;

// SAFETY: the addresses are the same on every Cortex-M.
const SYST_CSR: Register = unsafe { Register::at(0xe000_e010) };
const SYST_RVR: Register = unsafe { Register::at(0xe000_e014) };
const SYST_CVR: Register = unsafe { Register::at(0xe000_e018) };
const CSR_INTERRUPT_FROM_CORE_CLOCK: u32 = 7;

static MILLISECONDS: AtomicU32 = AtomicU32::new(0);

pub struct Timer(());

impl Timer {
    pub fn start() -> Self {
        SYST_RVR.write(board::CLOCK_HZ / 1000 - 1);
        SYST_CVR.write(0);
        SYST_CSR.write(CSR_INTERRUPT_FROM_CORE_CLOCK);
        Self(())
    }

    /// Wraps after 49 days, so compare differences.
    pub fn milliseconds(&self) -> u32 {
        MILLISECONDS.load(Ordering::Relaxed)
    }
}

#[exception]
fn SysTick() {
    MILLISECONDS.fetch_add(1, Ordering::Relaxed);
}
