//! Follows every byte that start-up owes a value, from reset until it has it.
//!
//! A byte is settled when its initial value is stored in it, by whatever code. Until then, a read is an early use. The
//! ledger answers such a read with the proper value, so that the run goes on and shows whether the value comes late or
//! never. During start-up that value is marked undefined, so that storing it back settles nothing.

use std::ops::Range;

use barelink_sim::{Access, Call, Fill, Value};

use super::duties::{Duties, SectionDuty};
use super::lost_writes::LostWrites;
use super::sweeps::Sweeps;
use crate::memory_map::{overlap, run_range};

const MOST_EARLY_USES: usize = 4096;
/// A memory test or an ECC scrub writes back to where it read, within this many bytes of code.
const WRITE_BACK_DISTANCE: u64 = 16;

/// The order lets one comparison sort many bytes at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Free,
    Settled,
    OwedIfRead,
    Owed,
    /// Start-up stored some other value, and may still store the right one.
    Wrong,
    /// A constructor stored a value of its own, which the initial one would now destroy.
    Constructed,
}

impl State {
    pub fn is_outstanding(self) -> bool {
        self >= Self::Owed
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    StartUp,
    Constructors,
    /// From the goal on, the program may assign to a variable that it has not read.
    Program,
}

#[derive(Clone)]
pub struct Account<'r> {
    pub duty: &'r SectionDuty<'r>,
    pub range: Range<u64>,
    pub states: Vec<State>,
}

#[derive(Clone, Copy, Debug)]
pub struct EarlyUse {
    pub pc: u64,
    pub address: u64,
    pub verb: &'static str,
    is_written_back: bool,
}

#[derive(Clone)]
pub struct Ledger<'r> {
    pub accounts: Vec<Account<'r>>,
    pub outstanding: u64,
    /// Some bytes are owed only if they are read.
    has_conditional_duties: bool,
    pub phase: Phase,
    pub sweeps: Sweeps,
    early_uses: Vec<EarlyUse>,
    /// Nothing has been stored since the last early use.
    has_fresh_use: bool,
    /// The first read of a byte that held a wrong value at the time.
    pub wrong_use: Option<EarlyUse>,
    pub lost_writes: LostWrites,
}

impl Account<'_> {
    fn initial_value(&self, offset: usize) -> u8 {
        self.duty.values.as_deref().and_then(|values| values.get(offset)).copied().unwrap_or(0)
    }

    fn offsets(&self, range: &Range<u64>) -> Range<usize> {
        let offset = |address: u64| (address.clamp(self.range.start, self.range.end) - self.range.start) as usize;
        offset(range.start)..offset(range.end)
    }

    fn states_mut(&mut self, range: &Range<u64>) -> &mut [State] {
        let offsets = self.offsets(range);
        &mut self.states[offsets]
    }

    /// How many of the bytes in `range` are in a wanted state.
    fn count(&self, range: &Range<u64>, wanted: impl Fn(State) -> bool) -> usize {
        // Narrow sums let the compiler take many bytes at a time.
        let in_chunk = |chunk: &[State]| usize::from(chunk.iter().map(|&it| u8::from(wanted(it))).sum::<u8>());
        self.states[self.offsets(range)].chunks(224).map(in_chunk).sum()
    }

    fn has_initial_values(&self, range: &Range<u64>, bytes: &[u8]) -> bool {
        match &self.duty.values {
            Some(values) => values.get(self.offsets(range)) == Some(bytes),
            None => bytes.iter().fold(0, |all, one| all | one) == 0,
        }
    }

    /// The usual store of start-up: an owed word gets its value.
    fn settle_whole(&mut self, stored: &Range<u64>, value: Value) -> bool {
        let offset = stored.start.wrapping_sub(self.range.start) as usize;
        let values = self.duty.values.as_deref().map_or(Some(&[0; 4]), |values| values.get(offset..)?.first_chunk());
        let is_right =
            stored.end - stored.start == 4 && value.is_defined() && values == Some(&(value.bits as u32).to_le_bytes());
        let states = self.states.get_mut(offset..).and_then(<[State]>::first_chunk_mut::<4>);
        states.filter(|states| is_right && **states == [State::Owed; 4]).map(|it| *it = [State::Settled; 4]).is_some()
    }

    pub fn state_at(&self, address: u64) -> State {
        self.states.get(address.wrapping_sub(self.range.start) as usize).copied().unwrap_or(State::Free)
    }
}

impl<'r> Ledger<'r> {
    pub fn new(duties: &'r Duties<'r>) -> Self {
        let open = |duty: &'r SectionDuty<'r>| {
            let states = vec![State::Free; duty.section.size as usize];
            let mut account = Account { duty, range: run_range(duty.section), states };
            duty.owed_if_read.iter().for_each(|range| account.states_mut(range).fill(State::OwedIfRead));
            duty.owed.iter().for_each(|range| account.states_mut(range).fill(State::Owed));
            account
        };
        let accounts: Vec<Account> = duties.sections.iter().map(open).collect();
        let outstanding = accounts.iter().map(|it| it.count(&it.range, |state| state == State::Owed) as u64).sum();
        Self {
            accounts,
            outstanding,
            has_conditional_duties: duties.sections.iter().any(|duty| !duty.owed_if_read.is_empty()),
            phase: Phase::StartUp,
            sweeps: Sweeps::default(),
            early_uses: Vec::new(),
            has_fresh_use: false,
            wrong_use: None,
            lost_writes: LostWrites::default(),
        }
    }

    pub fn called(&mut self, call: Call) {
        self.sweeps.called(call);
        if call.sp.is_defined() {
            self.release_stack(call.sp.bits);
        }
    }

    /// A stack that is part of `.bss` is owed nothing.
    pub fn release_stack(&mut self, sp: u64) {
        let below = sp.wrapping_sub(1);
        let is_unset = |account: &&mut Account| !matches!(account.state_at(below), State::Free | State::Settled);
        let Some(account) = self.accounts.iter_mut().find(is_unset) else { return };
        let pieces = account.duty.owed.iter().chain(&account.duty.owed_if_read);
        for piece in pieces.filter(|piece| piece.contains(&below)) {
            let states = account.states_mut(piece);
            self.outstanding -= states.iter().filter(|state| state.is_outstanding()).count() as u64;
            states.fill(State::Free);
        }
    }

    pub fn wrote_device(&mut self) {
        self.has_fresh_use = false;
    }

    /// Passes `value` on, with the initial values in place of bytes that do not have them yet.
    pub fn read(&mut self, access: Access, verb: &'static str, mut value: Value) -> Value {
        let Some(account) = self.accounts.iter().find(|account| account.range.contains(&access.address)) else {
            return value;
        };
        let offset = (access.address - account.range.start) as usize;
        let usage = |index: usize| EarlyUse {
            pc: access.pc,
            address: access.address + index as u64,
            verb,
            is_written_back: false,
        };
        let (mut early, is_stand_in) = (None, self.phase == Phase::StartUp && access.pc != access.address);
        for (index, state) in account.states[offset..].iter().take(access.size.into()).enumerate() {
            match state {
                State::Owed | State::OwedIfRead => {
                    early = early.or(Some(index));
                    let mask = 0xff << (8 * index);
                    value.bits = value.bits & !mask | u64::from(account.initial_value(offset + index)) << (8 * index);
                    value.undefined = value.undefined & !mask | if is_stand_in { mask } else { 0 };
                }
                State::Wrong => self.wrong_use = self.wrong_use.or(Some(usage(index))),
                _ => {}
            }
        }
        if self.early_uses.len() < MOST_EARLY_USES {
            self.early_uses.extend(early.map(usage));
            self.has_fresh_use |= early.is_some();
        }
        value
    }

    /// Whether no store can change the ledger any more.
    fn is_closed(&self) -> bool {
        self.phase == Phase::Program && self.outstanding == 0 && !self.has_conditional_duties
    }

    /// Whether no byte of `range` waits for a value, or is watched.
    pub fn is_at_rest(&self, range: &Range<u64>) -> bool {
        let waits = |state| state > State::Settled;
        !self.lost_writes.watches(range) && self.accounts.iter().all(|account| account.count(range, waits) == 0)
    }

    /// Takes many rounds of a loop at once, if they hold no surprise. Otherwise each store must come by itself.
    pub fn write_block(&mut self, range: Range<u64>, fill: Fill) -> bool {
        if self.lost_writes.watches(&range) {
            return false;
        }
        let index = self.accounts.iter().position(|it| overlap(&it.range, &range));
        let Some(index) = index.filter(|_| !self.is_closed()) else { return true };
        let account = &self.accounts[index];
        let is_right = account.has_initial_values(&range, fill.bytes);
        let last_expected = match self.phase {
            _ if is_right => State::Wrong,
            Phase::Program => State::Settled,
            _ => State::Free,
        };
        let settled = account.count(&range, State::is_outstanding);
        if account.count(&range, |state| state <= last_expected) != fill.bytes.len()
            || self.phase != Phase::Program && !self.sweeps.stretch(&range, fill, settled > 0)
        {
            return false;
        }
        for state in self.accounts[index].states_mut(&range) {
            *state = State::Settled.min(*state);
        }
        self.outstanding -= settled as u64;
        true
    }

    #[inline]
    pub fn write(&mut self, access: Access, value: Value) {
        let is_next = std::mem::take(&mut self.has_fresh_use);
        if self.outstanding > 0 && self.phase == Phase::StartUp {
            self.lost_writes.follow_loops(access);
        }
        self.lost_writes.written(access);
        if !self.is_closed() && self.accounts.iter().any(|it| overlap(&it.range, &access.range())) {
            self.enter(access, value, is_next);
        }
    }

    /// `is_next` says that this is the first store since an early use.
    fn enter(&mut self, access: Access, value: Value, is_next: bool) {
        if self.phase != Phase::Program
            && let Some(early) = self.early_uses.last_mut()
        {
            let is_same = early.address.wrapping_sub(access.address) < access.size.into();
            early.is_written_back |= is_same && access.pc.wrapping_sub(early.pc) <= WRITE_BACK_DISTANCE && is_next;
        }
        let (mut settles, mut clobbered, mut proper_source) = (false, None, None);
        let stored = access.range();
        for account in self.accounts.iter_mut().filter(|it| overlap(&it.range, &stored)) {
            proper_source =
                Some((account.duty.section.load_address + stored.start.wrapping_sub(account.range.start)).0);
            if account.settle_whole(&stored, value) {
                (self.outstanding, settles) = (self.outstanding - u64::from(access.size), true);
                continue;
            }
            for address in stored.start.max(account.range.start)..stored.end.min(account.range.end) {
                let (offset, shift) = ((address - account.range.start) as usize, 8 * (address - access.address));
                let is_right = (value.undefined >> shift) as u8 == 0
                    && (value.bits >> shift) as u8 == account.initial_value(offset);
                let old = account.states[offset];
                let new = match (old, self.phase) {
                    (State::Free | State::Settled, _) => old,
                    (State::OwedIfRead, _) | (State::Owed, Phase::Program) => State::Settled,
                    _ if is_right => State::Settled,
                    (State::Owed, Phase::Constructors) => State::Constructed,
                    (State::Owed, _) => State::Wrong,
                    _ => old,
                };
                if old == State::Constructed && is_right && self.early_uses.len() < MOST_EARLY_USES {
                    let verb = "undoes a constructor's work on";
                    self.early_uses.push(EarlyUse { pc: access.pc, address, verb, is_written_back: false });
                }
                match (old, new) {
                    // A memory test reads the word first.
                    (State::Owed, State::Wrong) if !is_next => self.lost_writes.written_early(access, value, address),
                    (State::Wrong, State::Settled) => self.lost_writes.wiped(access.pc, address),
                    _ => {}
                }
                clobbered = clobbered.or((old == State::Settled && !is_right).then_some(address));
                if old.is_outstanding() && !new.is_outstanding() {
                    (self.outstanding, settles) = (self.outstanding - 1, true);
                }
                account.states[offset] = new;
            }
        }
        if let Some(proper) = proper_source.filter(|_| self.phase != Phase::Program) {
            self.sweeps.extend(access.pc, stored, (value.bits, proper), settles, clobbered);
        }
    }

    /// The account that the loop at `pc` has just set up, if it has been running since.
    pub fn swept_by(&self, pc: u64) -> Option<&Account<'r>> {
        let sweep = self.sweeps.running(pc)?;
        self.accounts.iter().find(|account| account.range.contains(&sweep.range.start))
    }

    /// The first early use that did more than put back what it found.
    pub fn early_uses(&self) -> impl Iterator<Item = &EarlyUse> {
        self.early_uses.iter().filter(|early| !early.is_written_back)
    }

    /// Forgets the early uses after the first `count`.
    pub fn keep_early_uses(&mut self, count: usize) {
        self.early_uses.truncate(count);
    }

    pub fn early_use_count(&self) -> usize {
        self.early_uses.len()
    }
}
