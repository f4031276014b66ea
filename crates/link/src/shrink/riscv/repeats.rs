//! Chooses the repeated runs of steps that are worth storing once.
//!
//! They are taken greedily, by their saving. A run's saving is worked out again when its turn comes, because
//! earlier ones may have taken some of its places. A run that is the end of one already taken needs no body of its own.

use std::collections::BinaryHeap;
use std::ops::Range;

use barelink_isa::riscv::{RA, T0};

use super::anchors::Anchor;
use super::districts::District;
use super::jump::Manner;
use super::runs::{LONGEST, Run, Runs, token_before};
use super::step::{Flow, Framing, Index, Step};
use super::tokens::Token;
use super::ways::Way;
use super::{NEARBY, SHORT_REACH};

/// Outlining itself brings places closer, and a springboard may catch those that it does not.
const HOPED_REACH: u32 = SHORT_REACH + SHORT_REACH / 32;

pub struct Repeat {
    /// The steps of each place, the longest first. The others are ends of that one, and enter its body part of the way in.
    pub places: Vec<Range<usize>>,
    pub way: Way,
    /// The register that gets the return address, or zero.
    pub link: u8,
    /// Where its body goes.
    pub anchor: Anchor,
}

/// Where a run may be replaced.
#[derive(Clone, Copy)]
struct Place {
    start: u32,
    address: u32,
    size: i32,
    busy: u32,
}

/// What can be done with a run now.
#[derive(Clone, Copy)]
struct Plan {
    saved: i32,
    way: Way,
    link: u8,
    anchor: Anchor,
    has_short_entries: bool,
    host: Option<usize>,
}

struct Search<'s> {
    district: District<'s>,
    tokens: &'s [Token],
    runs: &'s Runs,
    /// For each run, a repeat whose body ends with it.
    hosts: Vec<Index>,
    /// The bytes of all the steps before each.
    sums: Vec<i32>,
    /// For each step, how many up to and with it are still free. It need not count past the longest run.
    free: Vec<u8>,
    /// The free places of the run in hand.
    places: Vec<Place>,
    repeats: Vec<Repeat>,
}

/// Takes their steps out of `tokens`.
pub fn find(district: District, tokens: &mut [Token]) -> Vec<Repeat> {
    let runs = &Runs::of(district.steps, tokens, district.allowed);
    let (mut sums, free) = (vec![0_i32; tokens.len() + 1], vec![LONGEST as u8; tokens.len()]);
    for (index, step) in district.steps.iter().enumerate() {
        sums[index + 1] = sums[index].wrapping_add(step.size.into());
    }
    let (hosts, places, repeats) = (vec![Index::new(None); runs.all.len()], Vec::new(), Vec::new());
    let mut search = Search { district, tokens, runs, hosts, sums, free, places, repeats };
    search.choose();
    search.lodge_guests();
    let (mut repeats, base) = (std::mem::take(&mut search.repeats), district.base);
    repeats.iter_mut().for_each(|repeat| search.grow(repeat));
    for place in repeats.iter_mut().flat_map(|repeat| &mut repeat.places) {
        tokens[place.clone()].iter_mut().for_each(|token| token.ways = 0);
        *place = place.start + base..place.end + base;
    }
    repeats
}

/// The register that must be free before a run, and that the run must leave alone.
fn needs(way: Way, link: u8) -> u32 {
    u32::from(way as u8 & Way::LINKED != 0) << link
}

/// Whether a body may be entered both before and after a step. One description of the frame must hold for both.
fn may_be_skipped(way: Way, step: &Step) -> bool {
    way == Way::Tail || !matches!(step.framing(), Framing::Adjusts(_) | Framing::Saves(..))
}

impl Plan {
    fn gain(&self, place: &Place) -> i32 {
        match place.address.abs_diff(self.anchor.0) {
            ..HOPED_REACH if self.has_short_entries => place.size - 2,
            ..NEARBY => place.size - 4,
            _ => 0,
        }
    }
}

impl Search<'_> {
    fn choose(&mut self) {
        // The saving, and then the candidate, in one number.
        let entry = |saved: i32, index: usize| (saved > 0).then_some((saved as u64) << 32 | index as u64);
        let runs = self.runs;
        // Each is a run, and the last steps of its places.
        let (mut candidates, mut hopes) = (Vec::new(), Vec::new());
        for (index, run) in runs.all.iter().enumerate() {
            let ends = runs.ends_of(run);
            if let Some(hope) = entry(self.most_saved(run, ends.len(), false), candidates.len()) {
                hopes.push(hope);
                candidates.push((index, ends));
            }
        }
        let (mut queue, mut addresses) = (BinaryHeap::from(hopes), Vec::new());
        while let Some(first) = queue.pop() {
            let (candidate, next) = (first as u32 as usize, queue.peek().map_or(0, |next| (next >> 32) as i32));
            // To insist on the very best takes longer, and gives no smaller image.
            let enough = next - (next / 4).min(16);
            let (index, ends) = candidates[candidate];
            let run = &runs.all[index];
            let most = self.most_saved(run, self.free_ends(run, ends).count(), self.hosts[index].get().is_some());
            if most < enough.max(1) {
                queue.extend(entry(most, candidate));
                continue;
            }
            self.find_places(run, ends);
            let Some(plan) = self.best_plan(index, &mut addresses) else { continue };
            // Places that were out of reach may be worth a second body.
            queue.extend(entry(plan.saved, candidate));
            if plan.saved >= enough {
                self.take(plan, index);
                // Only a short jump pays for so short a run, so the places on either side have no more to do with each other.
                if self.places[0].size <= 4 {
                    let is_below = |&end: &u32| self.district.steps[end as usize].address < plan.anchor.0;
                    let (below, above) = ends.split_at(ends.partition_point(is_below));
                    candidates[candidate].1 = below;
                    queue.extend(entry(plan.saved, candidates.len()));
                    candidates.push((index, above));
                }
            }
        }
    }

    /// Sends what is left of a run to a body that ends with it, the longest runs first.
    fn lodge_guests(&mut self) {
        for (index, run) in self.runs.all.iter().enumerate().rev() {
            if self.hosts[index].get().is_some() {
                self.find_places(run, self.runs.ends_of(run));
                self.plan_as_guest(index).into_iter().for_each(|plan| self.take(plan, index));
            }
        }
    }

    /// Lengthens a body at its front, for as long as two of its places agree on the step before. That costs no jump.
    fn grow(&mut self, repeat: &mut Repeat) {
        let whole = repeat.places.iter().take_while(|place| place.len() == repeat.places[0].len()).count();
        let (way, needs, mut growing) = (repeat.way, needs(repeat.way, repeat.link), &mut repeat.places[..whole]);
        while growing[0].len() < LONGEST {
            let before = |place: &Range<usize>| {
                let (token, index) = (token_before(self.tokens, place.start)?, place.start - 1);
                let is_movable = token.ways & way as u8 != 0
                    && self.free[index] > 0
                    && may_be_skipped(way, &self.district.steps[index]);
                let step = &self.district.steps[index];
                (is_movable && (self.district.busy[index] | step.reads | step.writes) & needs == 0)
                    .then_some(token.number)
            };
            growing.sort_by_cached_key(before);
            let groups = growing.chunk_by(|a, b| before(a) == before(b));
            let best = groups.filter_map(|group| Some((group.len(), before(&group[0])?))).max();
            let Some((count @ 2.., token)) = best else { break };
            growing.sort_by_key(|place| before(place) != Some(token));
            growing = &mut growing[..count];
            for place in &mut *growing {
                place.start -= 1;
                self.free[place.start] = 0;
            }
        }
    }

    fn is_compressed(&self, step: usize) -> bool {
        self.tokens[step].is_compressed
    }

    /// No plan for so many places of a run saves more.
    fn most_saved(&self, run: &Run, places: usize, is_guest: bool) -> i32 {
        let (end, count) = (self.runs.ends_of(run)[0] as usize, usize::from(run.count));
        let last = &self.district.steps[end];
        let size = self.sums[end + 1].wrapping_sub(self.sums[end + 1 - count]);
        let size = size + 2 * i32::from(last.is_jump && last.size == 2);
        let body = size + 2 * (i32::from(last.flow == Flow::Next) - i32::from(last.is_jump));
        let is_short = self.is_compressed(end)
            && match self.district.program.is_64 {
                true => run.ways & Way::Tail as u8 != 0,
                false => run.ways != Way::ThroughOther as u8,
            };
        places as i32 * (size - if is_short { 2 } else { 4 }) - if is_guest { 0 } else { body }
    }

    /// Those of the `ends` of a run's places that nothing has taken.
    fn free_ends(&self, run: &Run, ends: &[u32]) -> impl Iterator<Item = usize> {
        let (last, count) = (&self.district.steps[self.runs.ends_of(run)[0] as usize], run.count);
        // A call or a return by itself is left to the springboards. And there must be room for the long jump.
        let ends = if count == 1 && (last.flow != Flow::Next || last.length < 4) { &[] } else { ends };
        ends.iter().map(|&end| end as usize).filter(move |&end| self.free[end] >= count)
    }

    fn find_places(&mut self, run: &Run, ends: &[u32]) {
        let mut places = std::mem::take(&mut self.places);
        places.clear();
        for end in self.free_ends(run, ends) {
            let start = end + 1 - usize::from(run.count);
            let (address, size) =
                (self.district.steps[start].address, self.sums[end + 1].wrapping_sub(self.sums[start]));
            places.push(Place { start: start as u32, address, size, busy: self.district.busy[start] });
        }
        self.places = places;
    }

    /// The places in hand that can be replaced in a way, without overlapping.
    fn usable(&self, run: &Run, way: Way, link: u8) -> impl Iterator<Item = &Place> {
        let (count, needs, mut free_from) = (u32::from(run.count), needs(way, link), 0);
        self.places.iter().filter(move |place| {
            let is_usable = place.start >= free_from && place.busy & needs == 0;
            free_from = if is_usable { place.start + count } else { free_from };
            is_usable
        })
    }

    /// `addresses` is room for the work.
    fn best_plan(&mut self, index: usize, addresses: &mut Vec<u32>) -> Option<Plan> {
        let run = &self.runs.all[index];
        // Wherever `ra` will do, another register does no better.
        let has_ra =
            || run.ways & Way::ThroughRa as u8 != 0 && self.places.iter().all(|place| place.busy >> RA & 1 == 0);
        let link = |way| match way {
            _ if run.ways & way as u8 == 0 || self.places.len() < 2 => None,
            Way::ThroughRa | Way::BeforeCall => Some(RA),
            Way::ThroughOther => (self.places[0].size > 4 && !has_ra()).then(|| self.other_link(run)).flatten(),
            Way::Tail => Some(0),
        };
        let own = Way::ALL.into_iter().filter_map(|way| self.plan_with_body(run, way, link(way)?, addresses));
        own.chain(self.plan_as_guest(index)).max_by_key(|plan| plan.saved)
    }

    /// The register that is free at the most places in hand. Cores predict a return through `t0`, so that wins a tie.
    fn other_link(&self, run: &Run) -> Option<u8> {
        /// So many places stand for all.
        const SAMPLE: usize = 32;
        /// `t2` to `t6`, in which a program may keep global variables for its interrupt handlers.
        const RESERVABLE: u32 = 1 << 7 | 0xf << 28;
        let steps = &self.district.steps[self.places[0].start as usize..][..run.count.into()];
        let spared = steps.iter().fold(!(1 << RA | RESERVABLE), |spared, step| spared & !(step.reads | step.writes));
        let sample = || self.places.iter().take(SAMPLE).map(|place| spared & !place.busy);
        if sample().all(|free| free >> T0 & 1 != 0) {
            return Some(T0);
        }
        let some = sample().fold(0, |all, free| all | free);
        let score = |&register: &u8| (sample().filter(|free| free >> register & 1 != 0).count(), register == T0);
        (0..32).filter(|register| some >> register & 1 != 0).max_by_key(score)
    }

    fn has_short_entries(&self, run: &Run, link: u8) -> bool {
        self.is_compressed(self.runs.ends_of(run)[0] as usize)
            && Manner::Always(link).is_compressible(self.district.program.is_64)
    }

    /// Adds what the places gain to a plan, which stands if it then saves anything.
    fn weigh(&self, run: &Run, plan: Plan) -> Option<Plan> {
        let gains: i32 = self.usable(run, plan.way, plan.link).map(|place| plan.gain(place).max(0)).sum();
        Some(Plan { saved: plan.saved + gains, ..plan }).filter(|plan| plan.saved > 0)
    }

    fn plan_as_guest(&self, index: usize) -> Option<Plan> {
        let (run, host) = (&self.runs.all[index], self.hosts[index].get());
        let Repeat { way, link, anchor, .. } = self.repeats[host?];
        self.weigh(
            run,
            Plan { saved: 0, way, link, anchor, has_short_entries: self.has_short_entries(run, link), host },
        )
    }

    fn plan_with_body(&self, run: &Run, way: Way, link: u8, addresses: &mut Vec<u32>) -> Option<Plan> {
        addresses.clear();
        addresses.extend(self.usable(run, way, link).map(|place| place.address));
        addresses.sort_unstable();
        let first = self.usable(run, way, link).next().filter(|_| addresses.len() > 1)?;
        let (end, has_short_entries) =
            (first.start as usize + usize::from(run.count) - 1, self.has_short_entries(run, link));
        let (anchor, ending) = self.site(end, addresses, has_short_entries)?;
        self.weigh(run, Plan { saved: -first.size - ending, way, link, anchor, has_short_entries, host: None })
    }

    /// Where the body for places like the one that ends at `end` goes, and how many bytes its way out adds.
    fn site(&self, end: usize, addresses: &[u32], has_short_entries: bool) -> Option<(Anchor, i32)> {
        let District { program, facts, anchors, steps, base, .. } = self.district;
        let (last, zone) = (&steps[end], facts[program.code_of(base + end).id].zone?);
        let near = |addresses: &[u32], reach| Some(anchors.busiest(zone, addresses, reach)?.0);
        // If no jump into the body can be short, the jump out of it can.
        let callee = last.destination.get().filter(|_| self.is_compressed(end) && !has_short_entries);
        if let Some(anchor) = callee.and_then(|to| near(&[program.steps[to].address], SHORT_REACH)) {
            return Some((anchor, 2 - i32::from(last.size)));
        }
        let ending = match last.flow {
            Flow::Next if self.is_compressed(end) => 2,
            Flow::Next => 4,
            _ if last.is_jump => 4 - i32::from(last.size),
            _ => 0,
        };
        let close = has_short_entries.then(|| near(addresses, HOPED_REACH)).flatten();
        Some((close.or_else(|| near(addresses, NEARBY))?, ending))
    }

    fn take(&mut self, plan: Plan, index: usize) {
        let run = &self.runs.all[index];
        let starts = self
            .usable(run, plan.way, plan.link)
            .filter(|place| plan.gain(place) > 0)
            .map(|place| place.start as usize);
        let places: Vec<_> = starts.map(|start| start..start + usize::from(run.count)).collect();
        for place in &places {
            self.free[place.clone()].fill(0);
            let following = self.free[place.end..].iter_mut().zip(1..LONGEST as u8);
            following.take_while(|(free, count)| **free > *count).for_each(|(free, count)| *free = count);
        }
        if let Some(host) = plan.host {
            return self.repeats[host].places.extend(places);
        }
        let mut ending = Some(index);
        for skipped in &self.district.steps[places[0].clone()] {
            let Some(index) = ending else { break };
            self.hosts[index] = Index::new(Some(self.repeats.len()));
            ending = self.runs.all[index].shorter.get().filter(|_| may_be_skipped(plan.way, skipped));
        }
        self.repeats.push(Repeat { places, way: plan.way, link: plan.link, anchor: plan.anchor });
    }
}
