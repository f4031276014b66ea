//! Variables that code such as `SystemInit` sets before start-up gives them their initial values, which undo that.
//!
//! A memory test, a scrub or a flag for early code alone does the same and means no harm. So a write counts only if
//! it is no loop's and no plain zero, nothing reads it before it is wiped, and the next thing to touch the variable after that is a read.

use std::ops::Range;

use barelink_sim::{Access, Value};

const MOST_WRITES: usize = 16;
const RECENT_STORES: usize = 256;

#[derive(Clone, Copy)]
pub struct LostWrite {
    pub address: u64,
    pub writer: u64,
    pub wiper: u64,
    pub reader: u64,
}

#[derive(Clone, Copy)]
struct Write {
    /// The first byte that it gave another value than the initial one.
    address: u64,
    writer: u64,
    wiper: Option<u64>,
}

#[derive(Clone, Default)]
pub struct LostWrites {
    watched: Vec<Write>,
    /// The addresses of recent instructions that stored, each with its target, at a place that its own address gives.
    recent: Vec<(u64, u64)>,
    /// The instruction that is storing has stored elsewhere before.
    is_looping: bool,
    pub found: Vec<LostWrite>,
}

fn touches(access: Access, write: &Write) -> bool {
    access.range().contains(&write.address)
}

impl LostWrites {
    pub fn watches(&self, range: &Range<u64>) -> bool {
        self.watched.iter().any(|write| range.contains(&write.address))
    }

    /// For each store while start-up still owes something, before anything else is said of it.
    #[inline]
    pub fn follow_loops(&mut self, access: Access) {
        self.recent.resize(RECENT_STORES, (u64::MAX, 0));
        let (pc, address) =
            std::mem::replace(&mut self.recent[(access.pc / 2) as usize % RECENT_STORES], (access.pc, access.address));
        self.is_looping = pc == access.pc && address != access.address;
        if self.is_looping && !self.watched.is_empty() {
            self.watched.retain(|write| write.writer != access.pc || write.wiper.is_some());
        }
    }

    /// `access` has given the byte at `address`, which was still owed its initial value, another.
    pub fn written_early(&mut self, access: Access, value: Value, address: u64) {
        let is_new = !self.is_looping && value != Value::known(0) && !self.watches(&access.range());
        if is_new && self.watched.len() < MOST_WRITES {
            self.watched.push(Write { address, writer: access.pc, wiper: None });
        }
    }

    pub fn wiped(&mut self, pc: u64, address: u64) {
        self.watched.iter_mut().filter(|write| write.address == address).for_each(|write| write.wiper = Some(pc));
    }

    #[inline]
    pub fn written(&mut self, access: Access) {
        if !self.watched.is_empty() {
            self.watched.retain(|write| write.wiper.is_none() || !touches(access, write));
        }
    }

    #[inline]
    pub fn read(&mut self, access: Access) {
        if !self.watched.is_empty() {
            for Write { address, writer, wiper } in self.watched.extract_if(.., |write| touches(access, write)) {
                self.found.extend(wiper.map(|wiper| LostWrite { address, writer, wiper, reader: access.pc }));
            }
        }
    }
}
