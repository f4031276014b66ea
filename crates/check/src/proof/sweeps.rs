//! Groups start-up's stores into loops, so that a message can say which code filled what, and from where.

use std::ops::Range;

use barelink_sim::{Call, Fill, Value};

/// The widest step between the stores of one instruction in an unrolled loop.
const WIDEST_STRIDE: u64 = 64;
/// As many as one `ldm` of a copying loop makes.
const RECENT_LOADS: usize = 8;
const MOST_SWEEPS: usize = 1024;
/// A store may belong to one of so many of the latest sweeps.
const OPEN_SWEEPS: usize = 16;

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

#[derive(Clone, Default)]
pub struct Sweeps {
    all: Vec<Sweep>,
    last_call: Option<Call>,
    calls: u64,
    /// A ring of addresses and values.
    loads: [(u64, u64); RECENT_LOADS],
    load_count: usize,
}

impl Sweeps {
    /// The earliest first.
    pub fn iter(&self) -> std::slice::Iter<'_, Sweep> {
        self.all.iter()
    }

    pub fn called(&mut self, call: Call) {
        self.last_call = Some(call);
        self.calls += 1;
    }

    /// The loop at `pc`, if it has settled a byte and no call has come since.
    pub fn running(&self, pc: u64) -> Option<&Sweep> {
        self.iter().rfind(|it| it.pc == pc && it.settles && it.calls_before == self.calls)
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

    pub fn extend(
        &mut self,
        pc: u64,
        stored: Range<u64>,
        (bits, proper): (u64, u64),
        settles: bool,
        clobbered: Option<u64>,
    ) {
        let calls = self.calls;
        let current = self.all.iter_mut().rev().take(OPEN_SWEEPS).take_while(|sweep| sweep.calls_before == calls);
        let follows = |sweep: &Sweep| (1..=WIDEST_STRIDE).contains(&sweep.last.abs_diff(stored.start));
        if let Some(sweep) = current.filter(|sweep| sweep.pc == pc).find(|sweep| follows(sweep)) {
            sweep.range = sweep.range.start.min(stored.start)..sweep.range.end.max(stored.end);
            (sweep.last, sweep.settles, sweep.clobbered) =
                (stored.start, sweep.settles | settles, sweep.clobbered.or(clobbered));
        } else if self.all.len() < MOST_SWEEPS {
            let (call, last) = (self.last_call, stored.start);
            let shift = self.source_of(bits, proper).map(|source| source.wrapping_sub(last));
            self.all.push(Sweep { pc, call, range: stored, shift, settles, clobbered, calls_before: calls, last });
        }
    }

    /// Lets the sweeps that end beside `range` cover it too. `false` if some of the stores would begin a new one.
    pub fn stretch(&mut self, range: &Range<u64>, fill: Fill, settles: bool) -> bool {
        let (length, stride) = (range.end - range.start, fill.stride.unsigned_abs());
        let is_upward = fill.stride > 0;
        let before =
            if is_upward { range.start.saturating_sub(stride)..range.start } else { range.end..range.end + stride };
        let (calls, is_full) = (self.calls, self.all.len() == MOST_SWEEPS);
        let open = self.all.iter_mut().rev().take(OPEN_SWEEPS).take_while(|sweep| sweep.calls_before == calls);
        let ours: Vec<_> = open.filter(|sweep| stride <= WIDEST_STRIDE && before.contains(&sweep.last)).collect();
        if !is_full && !fill.stores.iter().all(|store| ours.iter().any(|sweep| sweep.pc == store.pc)) {
            return false;
        }
        for sweep in ours.into_iter().filter(|sweep| fill.stores.iter().any(|store| store.pc == sweep.pc)) {
            sweep.settles |= settles;
            if is_upward {
                (sweep.range.end, sweep.last) = (sweep.range.end + length, sweep.last + length);
            } else {
                (sweep.range.start, sweep.last) = (sweep.range.start.saturating_sub(length), sweep.last - length);
            }
        }
        true
    }
}
