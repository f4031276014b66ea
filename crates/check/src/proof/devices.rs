//! Stands in for peripherals that nothing is known about.
//!
//! A register holds what was last written to it, or zero. What it returns is marked undefined, so the simulator
//! reports each branch that it decides. When one instruction keeps reading one register to decide a branch, and no new
//! code runs in between, the program is waiting. The register then tries other values until the wait ends, and keeps
//! the one that ended it. The smallest changes come first, since a ready flag is usually one bit and later code reads
//! the other bits back.

use barelink_sim::{Access, Origin, Value};
use foldhash::HashMap;

/// A loop that also writes to a peripheral may be sending bytes, with its wait over each time. It is believed for this
/// many rounds; after that it may be waiting while it feeds a watchdog.
const EXCUSED_ROUNDS: u32 = 64;

/// An instruction, and the word that it reads.
pub type Site = (u64, u64);
/// First answers that differ from the usual one.
pub type Plan = HashMap<Site, u32>;

#[derive(Clone, Default)]
struct Poll {
    first_read: u64,
    progress: u64,
    stores: u64,
    excused: u32,
    attempt: u32,
    /// The register's value when the wait began.
    base: u32,
    decided: bool,
}

#[derive(Clone, Default)]
pub struct Devices {
    pub plan: Plan,
    /// The instructions that had run when the current slice began.
    pub now: u64,
    registers: HashMap<u64, u32>,
    polls: HashMap<Site, Poll>,
    latest_reader: HashMap<u32, Site>,
    stores: u64,
    /// How many branches the registers have decided.
    pub branches: u64,
    /// The sites that decided a branch, the latest last.
    pub decisions: Vec<Site>,
}

impl Devices {
    /// Whether every read so far would have had the same answer under `plan`.
    pub fn may_adopt(&self, plan: &Plan) -> bool {
        let mut sites = plan.keys().chain(self.plan.keys());
        sites.all(|site| !self.polls.contains_key(site) || plan.get(site) == self.plan.get(site))
    }

    pub fn first_read(&self, site: Site) -> u64 {
        self.polls.get(&site).map_or(0, |poll| poll.first_read)
    }

    /// `progress` changes whenever the program does something new.
    pub fn load(&mut self, access: Access, progress: u64) -> Value {
        let word = access.address & !3;
        let site = (access.pc, word);
        let register = self.registers.entry(word).or_default();
        let poll = self.polls.entry(site).or_insert(Poll { first_read: self.now, ..Poll::default() });
        let is_repeat = poll.decided && poll.progress == progress;
        let is_excused = is_repeat && poll.stores != self.stores && poll.excused < EXCUSED_ROUNDS;
        if is_repeat && !is_excused {
            poll.attempt += 1;
            *register = answer(poll.base, poll.attempt);
        } else {
            *register = self.plan.get(&site).copied().unwrap_or(*register);
            (poll.base, poll.attempt, poll.excused) = (*register, 0, if is_repeat { poll.excused + 1 } else { 0 });
        }
        (poll.progress, poll.stores, poll.decided) = (progress, self.stores, false);
        self.latest_reader.insert(word as u32, site);
        let low = u64::from(*register) >> (8 * (access.address & 3));
        let high = if access.size == 8 { self.registers.get(&word.wrapping_add(4)).copied().unwrap_or(0) } else { 0 };
        let mask = access.mask();
        Value { bits: (low | u64::from(high) << 32) & mask, undefined: mask, origin: Origin::Memory(word as u32) }
    }

    pub fn store(&mut self, access: Access, value: Value) {
        self.stores += 1;
        for (index, byte) in value.bits.to_le_bytes().into_iter().take(access.size.into()).enumerate() {
            let address = access.address.wrapping_add(index as u64);
            let (register, shift) = (self.registers.entry(address & !3).or_default(), 8 * (address & 3));
            *register = *register & !(0xff << shift) | u32::from(byte) << shift;
        }
    }

    /// Notes that the register at `word`, if there is one, decided a branch.
    pub fn decided(&mut self, word: u32) {
        let Some(&site) = self.latest_reader.get(&word) else { return };
        self.branches += 1;
        self.polls.entry(site).or_default().decided = true;
        if self.decisions.last() != Some(&site) {
            self.decisions.retain(|&earlier| earlier != site);
            self.decisions.push(site);
            // Only the latest few are ever revisited.
            self.decisions.drain(..self.decisions.len().saturating_sub(64));
        }
    }

    /// What the registers hold, in address order.
    pub fn values(&self) -> Vec<u32> {
        let mut registers: Vec<_> = self.registers.iter().collect();
        registers.sort_unstable();
        registers.into_iter().map(|(_, &value)| value).collect()
    }
}

/// One bit changed, two neighbours changed, all ones, all zeros, and from then on a fixed random sequence.
fn answer(base: u32, attempt: u32) -> u32 {
    match attempt {
        1..=32 => base ^ 1 << (attempt - 1),
        33..=63 => base ^ 3 << (attempt - 33),
        64 => u32::MAX,
        65 => 0,
        _ => {
            let mixed = u64::from(attempt).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as u32
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STATUS: Access = Access { pc: 0x100, address: 0x4002_3800, size: 4, cycle: 0 };

    fn wait(devices: &mut Devices, is_over: impl Fn(u32) -> bool) -> Option<u32> {
        let mut read = || {
            let value = devices.load(STATUS, 0).bits as u32;
            devices.decided(STATUS.address as u32);
            value
        };
        (0..1000).map(|_| read()).find(|&value| is_over(value))
    }

    #[test]
    fn a_wait_for_any_flag_changes_only_that_flag() {
        for bit in 0..32 {
            let mut devices = Devices::default();
            devices.store(STATUS, Value::known(0x0001_0083));
            let flag = 1 << bit;
            assert_eq!(wait(&mut devices, |value| (value ^ 0x0001_0083) & flag != 0), Some(0x0001_0083 ^ flag));
        }
    }

    #[test]
    fn a_wait_for_any_value_of_a_short_field_ends() {
        for (shift, wanted) in (0..28).flat_map(|shift| (0..16).map(move |wanted| (shift, wanted))) {
            assert!(wait(&mut Devices::default(), |value| value >> shift & 15 == wanted).is_some());
        }
    }
}
