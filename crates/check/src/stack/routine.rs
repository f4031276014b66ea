//! What a walk finds out about one routine.

use super::report::Cause;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Call {
    /// The bytes that the caller has on the stack.
    pub depth: i64,
    /// `None` for a call through a pointer.
    pub target: Option<u64>,
    pub site: u64,
    /// False for a jump.
    pub returns_here: bool,
}

#[derive(Default)]
pub struct Routine {
    pub frame: u64,
    pub calls: Vec<Call>,
    pub problems: Vec<(u64, Cause)>,
    pub ends_interrupt: bool,
    pub trap_vectors: Vec<u64>,
    /// The addresses that it starts new stacks at, each with its ARM processor mode if that is known.
    pub stack_tops: Vec<(u64, Option<u8>)>,
}

impl Routine {
    pub fn with_problem(address: u64, cause: Cause) -> Self {
        Self { problems: vec![(address, cause)], ..Self::default() }
    }

    pub fn absorb(&mut self, other: &Self) {
        self.frame = self.frame.max(other.frame);
        self.calls.extend(&other.calls);
        self.problems.extend(&other.problems);
        self.ends_interrupt |= other.ends_interrupt;
        self.trap_vectors.extend(&other.trap_vectors);
        self.stack_tops.extend(&other.stack_tops);
    }
}
