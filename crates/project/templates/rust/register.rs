//! Access to the chip's 32-bit registers.

#[derive(Clone, Copy)]
pub struct Register(*mut u32);

impl Register {
    /// # Safety
    /// `address` must be that of a peripheral's register.
    pub const unsafe fn at(address: usize) -> Self {
        Self(address as *mut u32)
    }

    pub fn read(self) -> u32 {
        // SAFETY: `at` was given a register.
        unsafe { self.0.read_volatile() }
    }

    pub fn write(self, value: u32) {
        // SAFETY: as in `read`.
        unsafe { self.0.write_volatile(value) }
    }

    /// Replaces `width` bits, from bit `shift` up.
    pub fn set_field(self, shift: usize, width: usize, value: u32) {
        self.write(self.read() & !(((1 << width) - 1) << shift) | value << shift);
    }
}
