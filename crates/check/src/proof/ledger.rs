//! Follows every byte that start-up owes a value, from reset until it has it.
//!
//! A byte is settled when its initial value is stored in it, by whatever code. Until then, a read is an early use. The
//! ledger answers such a read with the proper value, so that the run goes on and shows whether the value comes late or
//! never. During start-up that value is marked undefined, so that storing it back settles nothing.

use std::ops::Range;

use barelink_sim::{Access, Call, Value};

use super::duties::{Duties, SectionDuty};
use crate::memory_map::run_range;

/// The widest step between the stores of one instruction in an unrolled loop.
const WIDEST_STRIDE: u64 = 64;
/// As many as one `ldm` of a copying loop makes.
const RECENT_LOADS: usize = 8;
const MOST_SWEEPS: usize = 1024;
const MOST_EARLY_USES: usize = 4096;
/// A memory test or an ECC scrub writes back to where it read, within this many bytes of code.
const WRITE_BACK_DISTANCE: u64 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Free,
    Owed,
    OwedIfRead,
    /// Start-up stored some other value, and may still store the right one.
    Wrong,
    /// A constructor stored a value of its own, which the initial one would now destroy.
    Constructed,
    Settled,
}

impl State {
    pub fn is_outstanding(self) -> bool {
        matches!(self, Self::Owed | Self::Wrong | Self::Constructed)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    StartUp,
    Constructors,
    /// From the goal on, the program may assign to a variable that it has not read.
    Program,
}

pub struct Account<'r> {
    pub duty: &'r SectionDuty<'r>,
    pub range: Range<u64>,
    pub states: Vec<State>,
}

/// The stores of one instruction in one loop.
#[derive(Clone, Debug)]
pub struct Sweep {
    pub pc: u64,
    /// The latest call before it began, which leads to the caller if `pc` is in `memcpy`.
    pub call: Option<Call>,
    pub range: Range<u64>,
    /// How far above its destination its first value came from.
    pub shift: Option<u64>,
    /// It settled a byte, so it is start-up's and not the program's.
    pub settles: bool,
    /// The first settled byte that it changed.
    pub clobbered: Option<u64>,
    calls_before: u64,
    last: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct EarlyUse {
    pub pc: u64,
    pub address: u64,
    pub verb: &'static str,
    is_written_back: bool,
}

pub struct Ledger<'r> {
    pub accounts: Vec<Account<'r>>,
    pub outstanding: u64,
    /// Some bytes are owed only if they are read.
    has_conditional_duties: bool,
    pub phase: Phase,
    pub sweeps: Vec<Sweep>,
    early_uses: Vec<EarlyUse>,
    /// Nothing has been stored since the last early use.
    has_fresh_use: bool,
    /// The first read of a byte that held a wrong value at the time.
    pub wrong_use: Option<EarlyUse>,
    last_call: Option<Call>,
    calls: u64,
    /// A ring of addresses and values.
    loads: [(u64, u64); RECENT_LOADS],
    load_count: usize,
}

impl Account<'_> {
    fn initial_value(&self, offset: usize) -> u8 {
        self.duty.values.as_deref().and_then(|values| values.get(offset)).copied().unwrap_or(0)
    }

    fn states_mut(&mut self, range: &Range<u64>) -> &mut [State] {
        let offset = |address: u64| (address.clamp(self.range.start, self.range.end) - self.range.start) as usize;
        &mut self.states[offset(range.start)..offset(range.end)]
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
        let outstanding =
            accounts.iter().map(|it| it.states.iter().filter(|&&it| it == State::Owed).count() as u64).sum();
        Self {
            accounts,
            outstanding,
            has_conditional_duties: duties.sections.iter().any(|duty| !duty.owed_if_read.is_empty()),
            phase: Phase::StartUp,
            sweeps: Vec::new(),
            early_uses: Vec::new(),
            has_fresh_use: false,
            wrong_use: None,
            last_call: None,
            calls: 0,
            loads: [(0, 0); RECENT_LOADS],
            load_count: 0,
        }
    }

    pub fn called(&mut self, call: Call) {
        self.last_call = Some(call);
        self.calls += 1;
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

    /// Remembers a load, in case it is the source of a copy.
    pub fn loaded(&mut self, address: u64, value: Value) {
        self.loads[self.load_count % RECENT_LOADS] = (address, value.bits);
        self.load_count += 1;
    }

    /// The recent load that gave `bits`. Of several, it is the one that `proper` names, or else the latest.
    fn source_of(&self, bits: u64, proper: u64) -> Option<u64> {
        let latest_first = (self.load_count.saturating_sub(RECENT_LOADS)..self.load_count).rev();
        let matches = latest_first.map(|count| self.loads[count % RECENT_LOADS]).filter(|load| load.1 == bits);
        matches.map(|load| load.0).min_by_key(|&address| address != proper)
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

    pub fn write(&mut self, access: Access, value: Value) {
        let is_next = std::mem::take(&mut self.has_fresh_use);
        if self.phase != Phase::Program
            && let Some(early) = self.early_uses.last_mut()
        {
            let is_same = early.address.wrapping_sub(access.address) < access.size.into();
            early.is_written_back |= is_same && access.pc.wrapping_sub(early.pc) <= WRITE_BACK_DISTANCE && is_next;
        }
        if self.phase == Phase::Program && self.outstanding == 0 && !self.has_conditional_duties {
            return;
        }
        let (mut settles, mut clobbered, mut proper_source) = (false, None, None);
        let stored = access.address..access.address.saturating_add(access.size.into());
        for account in self.accounts.iter_mut().filter(|it| crate::memory_map::overlap(&it.range, &stored)) {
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
                clobbered = clobbered.or((old == State::Settled && !is_right).then_some(address));
                if old.is_outstanding() && !new.is_outstanding() {
                    (self.outstanding, settles) = (self.outstanding - 1, true);
                }
                account.states[offset] = new;
            }
        }
        if let Some(proper) = proper_source.filter(|_| self.phase != Phase::Program) {
            self.extend_sweep(access.pc, stored, (value.bits, proper), settles, clobbered);
        }
    }

    fn extend_sweep(
        &mut self,
        pc: u64,
        stored: Range<u64>,
        (bits, proper): (u64, u64),
        settles: bool,
        clobbered: Option<u64>,
    ) {
        let calls = self.calls;
        let current = self.sweeps.iter_mut().rev().take(16).take_while(|sweep| sweep.calls_before == calls);
        let follows = |sweep: &Sweep| (1..=WIDEST_STRIDE).contains(&sweep.last.abs_diff(stored.start));
        if let Some(sweep) = current.filter(|sweep| sweep.pc == pc).find(|sweep| follows(sweep)) {
            sweep.range = sweep.range.start.min(stored.start)..sweep.range.end.max(stored.end);
            (sweep.last, sweep.settles, sweep.clobbered) =
                (stored.start, sweep.settles | settles, sweep.clobbered.or(clobbered));
        } else if self.sweeps.len() < MOST_SWEEPS {
            let (call, last) = (self.last_call, stored.start);
            let shift = self.source_of(bits, proper).map(|source| source.wrapping_sub(last));
            self.sweeps.push(Sweep { pc, call, range: stored, shift, settles, clobbered, calls_before: calls, last });
        }
    }

    /// The account that the loop at `pc` has just set up, if it has been running since.
    pub fn swept_by(&self, pc: u64) -> Option<&Account<'r>> {
        let sweep = self.sweeps.iter().rfind(|it| it.pc == pc && it.settles && it.calls_before == self.calls)?;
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
