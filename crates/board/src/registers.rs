//! Storage for a chip's 32-bit registers.

use std::collections::HashMap;

/// A register that was never written holds 0.
#[derive(Default)]
pub struct Registers(HashMap<u32, u32, foldhash::fast::FixedState>);

/// A store to some or all bytes of the register at `address`.
#[derive(Clone, Copy)]
pub struct Store {
    pub address: u32,
    /// Zero outside `mask`.
    pub bits: u32,
    pub mask: u32,
}

impl Registers {
    pub fn get(&self, address: u32) -> u32 {
        self.0.get(&address).copied().unwrap_or(0)
    }

    pub fn bit(&self, address: u32, bit: u32) -> bool {
        self.get(address) >> bit & 1 == 1
    }

    /// Field `index` in a row of registers that give each pin `width` bits.
    pub fn field(&self, row: u32, index: u32, width: u32) -> u32 {
        let bit = index * width;
        bits(self.get(row + bit / 32 * 4), bit % 32, width)
    }

    /// A mask of those of the first `count` pins whose field in the row is `value`.
    pub fn pins_with(&self, row: u32, count: u32, width: u32, value: u32) -> u32 {
        (0..count).filter(|&pin| self.field(row, pin, width) == value).fold(0, |mask, pin| mask | 1 << pin)
    }

    pub fn set(&mut self, address: u32, value: u32) {
        self.0.insert(address, value);
    }

    pub fn store(&mut self, store: Store) {
        self.set(store.address, self.get(store.address) & !store.mask | store.bits);
    }

    pub fn clear(&mut self, block: std::ops::Range<u32>) {
        block.step_by(4).for_each(|address| self.set(address, 0));
    }
}

pub fn bits(word: u32, lowest: u32, width: u32) -> u32 {
    word >> lowest & ((1 << width) - 1)
}

/// The index of the block of this size that holds `address`, and the offset in it.
pub fn locate(address: u32, base: u32, size: u32, count: usize) -> Option<(usize, u32)> {
    let offset = address.checked_sub(base)?;
    Some(((offset / size) as usize, offset % size)).filter(|&(index, _)| index < count)
}
