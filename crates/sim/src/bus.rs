//! What a core asks of the world around it, and what it tells an observer.

use std::ops::Range;

use crate::{Origin, Value};

/// A little-endian load or store. It may be unaligned, if the core allows that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub pc: u64,
    pub address: u64,
    /// 1, 2, 4 or 8 bytes.
    pub size: u8,
    pub cycle: u64,
}

impl Access {
    /// The bits of a value that it carries.
    #[inline]
    pub fn mask(self) -> u64 {
        mask(self.size)
    }

    #[inline]
    pub fn range(self) -> Range<u64> {
        self.address..self.address.saturating_add(self.size.into())
    }
}

#[inline]
pub(crate) fn mask(size: u8) -> u64 {
    u64::MAX >> (64 - 8 * u32::from(size))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BusError {
    /// Nothing answers at the address.
    Fault,
    /// Stop the core. The instruction is abandoned, and starts again when the core resumes.
    Halt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    pub pc: u64,
    /// Without the Thumb bit, like `return_to`.
    pub target: u64,
    pub return_to: u64,
    pub sp: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Decides {
    /// Whether a branch is taken, or a conditional instruction runs.
    Branch,
    Address,
    JumpTarget,
}

/// An undefined bit is about to change what the program does. Merely copying one is not reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UndefinedUse {
    pub pc: u64,
    pub decides: Decides,
    pub origin: Origin,
}

/// What many rounds of a loop store, all of it defined.
#[derive(Clone, Copy, Debug)]
pub struct Fill<'f> {
    pub address: u64,
    pub bytes: &'f [u8],
    /// Those of one earlier round.
    pub stores: &'f [Access],
    /// How far each round moves on.
    pub stride: i64,
}

pub trait Bus {
    /// One halfword of code. Decoded instructions are cached, so this sees the first run of each instruction and
    /// the first after a store to it, but not every run.
    fn fetch(&mut self, address: u64) -> Result<u16, BusError>;

    /// Bits beyond the access's size are ignored.
    fn load(&mut self, access: Access) -> Result<Value, BusError>;

    /// Bits beyond the access's size are zero and defined.
    fn store(&mut self, access: Access, value: Value) -> Result<(), BusError>;

    /// Whether loading these bytes, or storing to them, does nothing more when it is done again and again. This and
    /// the next two serve [`crate::Cpu::hurry`], and a bus may always say no.
    fn is_plain(&self, _range: Range<u64>, _is_store: bool) -> bool {
        false
    }

    /// Stands for the loads, of `size` bytes each, that would fill `bytes` with defined values.
    fn load_block(&mut self, _address: u64, _size: u8, _bytes: &mut [u8]) -> bool {
        false
    }

    /// Takes all of it or nothing.
    fn store_block(&mut self, _fill: Fill) -> bool {
        false
    }

    fn call(&mut self, _call: Call) {}

    /// `Ok` goes on with the bits as they happen to be; an error halts the core.
    fn undefined_use(&mut self, _use: UndefinedUse) -> Result<(), BusError> {
        Ok(())
    }
}
