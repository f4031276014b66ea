//! The blocks of the routine that is being walked, and which of them must be walked again.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use barelink_isa::arm::ALWAYS;
use foldhash::HashMap;

use super::routine::Routine;
use super::state::State;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub place: u64,
    pub it_state: u8,
    /// The condition taken to hold, or `ALWAYS`.
    pub assumed: u8,
}

impl Position {
    pub fn at(place: u64) -> Self {
        Self { place, it_state: 0, assumed: ALWAYS }
    }

    pub fn address(self) -> u64 {
        self.place & !1
    }
}

pub struct Block {
    pub state: State,
    pub deepenings: u8,
    /// Which search of the leftover code found it. A later search is a guess about depth, and must not overrule it.
    pub search: u32,
    /// From its latest walk.
    pub found: Routine,
    is_queued: bool,
    position: Position,
}

/// One serves many routines in turn, since most are so short that allocating would take longer than walking.
#[derive(Default)]
pub struct Blocks {
    all: Vec<Block>,
    indexes: HashMap<Position, usize>,
    /// A bit for each block, by its address. Every instruction asks whether a block begins there.
    sieve: u128,
    queue: BinaryHeap<Reverse<(Position, usize)>>,
}

fn sieve_bit(position: Position) -> u128 {
    1 << (position.place / 2 % 128)
}

impl Blocks {
    #[inline]
    pub fn find(&self, position: Position) -> Option<usize> {
        if self.sieve & sieve_bit(position) == 0 { None } else { self.indexes.get(&position).copied() }
    }

    pub fn get(&mut self, index: usize) -> &mut Block {
        &mut self.all[index]
    }

    pub fn add(&mut self, position: Position, state: &State, search: u32) {
        let (index, state, found) = (self.all.len(), state.clone(), Routine::default());
        self.all.push(Block { state, deepenings: 0, search, found, is_queued: false, position });
        self.indexes.insert(position, index);
        self.sieve |= sieve_bit(position);
        self.enqueue(index);
    }

    pub fn enqueue(&mut self, index: usize) {
        if !std::mem::replace(&mut self.all[index].is_queued, true) {
            self.queue.push(Reverse((self.all[index].position, index)));
        }
    }

    /// The lowest block that waits.
    pub fn dequeue(&mut self) -> Option<(Position, usize)> {
        let Reverse((position, index)) = self.queue.pop()?;
        self.all[index].is_queued = false;
        Some((position, index))
    }

    /// Adds what the blocks found to `routine`, in address order, and forgets them.
    pub fn empty_into(&mut self, routine: &mut Routine) {
        let mut order: Vec<_> = self.indexes.drain().collect();
        order.sort_unstable();
        order.into_iter().for_each(|(_, index)| routine.absorb(&self.all[index].found));
        // Emptying a table takes time by its capacity, which one large routine must not leave to all the others.
        self.indexes.shrink_to(256);
        self.all.clear();
        self.sieve = 0;
    }
}
