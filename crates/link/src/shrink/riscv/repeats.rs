//! Finds the runs of steps that are worth storing once.
//!
//! Steps are grouped by their token, each group is split by the token before, and so on backwards while two members
//! are left. That lists every repeated run. They are then taken greedily, the best saving first; a run's saving is
//! worked out again when its turn comes, because earlier ones may have taken some of its places. A run that is the end
//! of one already taken needs no body of its own.
//!
//! No jump reaches far, so a large program is searched one district at a time.

use std::collections::BinaryHeap;
use std::ops::Range;

use barelink_isa::riscv::{RA, T0};

use super::anchors::{Anchor, Anchors};
use super::jump::Manner;
use super::liveness::Liveness;
use super::program::{Flow, Function, Program, Step};
use super::tokens::{Framing, Token, Way, framing, tokens};
use super::{NEARBY, SHORT_REACH};
use crate::parallel;
use crate::shrink::Technique;
use crate::shrink::survey::Survey;
use crate::shrink::work::{Trial, Work};

/// In steps. Longer runs are stored in parts, which costs little and bounds the search.
const LONGEST: usize = 48;

/// Outlining itself brings places closer, and a springboard may catch those that it does not.
const HOPED_REACH: u64 = SHORT_REACH + SHORT_REACH / 32;

pub struct Repeat {
    /// The steps of each place, the longest first. The others are ends of that one, and enter its body part of the way in.
    pub places: Vec<Range<usize>>,
    pub way: Way,
    /// Where its body goes.
    pub anchor: Anchor,
}

struct Candidate {
    /// The last step of each place, as a range of [`Search::ends`].
    ends: Range<u32>,
    /// The same run without its first step.
    shorter: Option<u32>,
    /// A repeat whose body ends with this run.
    host: Option<u32>,
    count: u8,
    ways: u8,
}

/// The search of one district. Its steps are numbered from `base`.
struct Search<'s> {
    program: &'s Program,
    facts: &'s Survey,
    liveness: &'s Liveness,
    anchors: &'s Anchors,
    base: usize,
    steps: &'s [Step],
    tokens: Vec<Token>,
    ends: Vec<u32>,
    is_taken: Vec<bool>,
    repeats: Vec<Repeat>,
}

/// What can be done with a candidate now.
struct Plan {
    saved: i64,
    repeat: Repeat,
    host: Option<u32>,
}

impl Way {
    pub fn manner(self) -> Manner {
        Manner::Always(match self {
            Self::ThroughRa | Self::BeforeCall => RA,
            Self::ThroughT0 => T0,
            Self::Tail => 0,
        })
    }
}

pub fn find(work: &Work, facts: &Survey, trial: &Trial, program: &Program) -> Vec<Repeat> {
    let when = |technique, ways: u8| if work.options.shrink.allows(technique) { ways } else { 0 };
    let allowed = when(Technique::Tails, Way::Tail as u8) | when(Technique::Outline, Way::Tail as u8 - 1);
    if allowed == 0 {
        return Vec::new();
    }
    let (districts, is_large) = (districts(program), program.steps.len() > 50_000);
    let (mut tokens, (liveness, anchors)) = parallel::join(
        is_large,
        || {
            parallel::map(&districts, is_large, |&functions| {
                (functions, tokens(work, facts, trial, program, functions))
            })
        },
        || (Liveness::of(program), Anchors::of(work, facts, trial)),
    );
    let found = parallel::map_mut(&mut tokens, is_large, |(functions, tokens)| {
        let (base, tokens) = (functions[0].steps.start, std::mem::take(tokens));
        let (steps, is_taken) = (&program.steps[base..][..tokens.len()], vec![false; tokens.len()]);
        let (liveness, anchors, ends, repeats) = (&liveness, &anchors, Vec::new(), Vec::new());
        Search { program, facts, liveness, anchors, base, steps, tokens, ends, is_taken, repeats }.run(allowed)
    });
    found.into_iter().flatten().collect()
}

/// Runs of functions, each about as long as one body can serve.
fn districts(program: &Program) -> Vec<&[Function]> {
    let size = |function: &Function| {
        let (first, last) = (&program.steps[function.steps.start], &program.steps[function.steps.end - 1]);
        last.address.wrapping_sub(first.address) + u64::from(last.size)
    };
    let total: u64 = program.functions.iter().map(size).sum();
    let share = total.div_ceil(total.div_ceil(2 * NEARBY).max(1));
    let (mut districts, mut rest) = (Vec::new(), &program.functions[..]);
    while !rest.is_empty() {
        let (mut filled, mut count) = (0, 0);
        while count < rest.len() && filled <= share {
            (filled, count) = (filled + size(&rest[count]), count + 1);
        }
        districts.extend(rest.split_off(..count));
    }
    districts
}

impl Search<'_> {
    fn run(mut self, allowed: u8) -> Vec<Repeat> {
        let mut candidates = self.list(allowed);
        let hopes = candidates.iter().map(|candidate| self.most_saved(candidate)).zip(0_u32..);
        let mut queue: BinaryHeap<_> = hopes.filter(|entry| entry.0 > 0).collect();
        let mut starts = Vec::new();
        while let Some((_, index)) = queue.pop() {
            let candidate = &candidates[index as usize];
            self.free_places(candidate, &mut starts);
            let ways = [Way::ThroughRa, Way::ThroughT0, Way::BeforeCall, Way::Tail].into_iter();
            // Wherever `ra` will do, `t0` does no better.
            let has_ra = || starts.iter().all(|&start| self.has_link(Way::ThroughRa, start));
            let is_outdone = |way| way == Way::ThroughT0 && candidate.ways & Way::ThroughRa as u8 != 0 && has_ra();
            let ways = ways.filter(|&way| candidate.ways & way as u8 != 0 && starts.len() > 1 && !is_outdone(way));
            let own = ways.filter_map(|way| self.plan(candidate, &starts, way, None));
            let plans = own.chain(self.plan_as_guest(candidate, &starts));
            let Some(plan) = plans.max_by_key(|plan| plan.saved) else { continue };
            let saved = plan.saved;
            if queue.peek().is_none_or(|next| next.0 <= saved) {
                self.take(plan, &mut candidates, index);
            }
            // Places that were out of reach may be worth a second body.
            queue.push((saved, index));
        }
        for index in (0..candidates.len()).rev() {
            if candidates[index].host.is_some() {
                self.free_places(&candidates[index], &mut starts);
                if let Some(plan) = self.plan_as_guest(&candidates[index], &starts) {
                    self.take(plan, &mut candidates, index as u32);
                }
            }
        }
        let mut repeats = std::mem::take(&mut self.repeats);
        for repeat in &mut repeats {
            self.grow(repeat);
            repeat.places.iter_mut().for_each(|place| *place = place.start + self.base..place.end + self.base);
        }
        repeats
    }

    /// Every repeated run, the shorter ones first.
    fn list(&mut self, allowed: u8) -> Vec<Candidate> {
        let (steps, tokens) = (self.steps, &self.tokens);
        let key = |index: usize, end: u32| u64::from(tokens[index].number) << 32 | u64::from(end);
        let mut keyed: Vec<_> =
            (0..steps.len()).filter(|&it| tokens[it].ways != 0).map(|it| key(it, it as u32)).collect();
        let (mut candidates, mut parent) = (Vec::<Candidate>::new(), None::<usize>);
        loop {
            keyed.sort_unstable();
            for group in keyed.chunk_by(|a, b| a >> 32 == b >> 32).filter(|group| group.len() > 1) {
                let (last, count) = (group[0] as u32 as usize, parent.map_or(1, |parent| candidates[parent].count + 1));
                let linked = Way::ThroughRa as u8 | Way::ThroughT0 as u8;
                let at_end = || if steps[last].flow == Flow::Next { allowed & linked } else { allowed };
                let ways =
                    parent.map_or_else(at_end, |it| candidates[it].ways) & tokens[last + 1 - usize::from(count)].ways;
                let ends = match parent.map(|parent| &candidates[parent].ends) {
                    _ if ways == 0 => continue,
                    Some(same) if same.len() == group.len() => same.clone(),
                    _ => {
                        self.ends.extend(group.iter().map(|&entry| entry as u32));
                        (self.ends.len() - group.len()) as u32..self.ends.len() as u32
                    }
                };
                candidates.push(Candidate { ends, shorter: parent.map(|it| it as u32), host: None, count, ways });
            }
            parent = Some(parent.map_or(0, |parent| parent + 1));
            let Some(candidate) = parent.and_then(|parent| candidates.get(parent)) else { return candidates };
            let count = usize::from(candidate.count);
            let before = |&end: &u32| {
                let index = (end as usize).checked_sub(count).filter(|&index| !tokens[index + 1].is_first)?;
                (tokens[index].ways != 0).then(|| key(index, end))
            };
            keyed.clear();
            keyed.extend(self.ends_of(candidate).iter().take_while(|_| count < LONGEST).filter_map(before));
        }
    }

    fn ends_of(&self, candidate: &Candidate) -> &[u32] {
        &self.ends[candidate.ends.start as usize..candidate.ends.end as usize]
    }

    /// Whether the register for the return address is free before a step.
    fn has_link(&self, way: Way, step: usize) -> bool {
        match way {
            Way::ThroughRa => self.liveness.is_ra_free(self.base + step),
            Way::ThroughT0 => self.liveness.is_t0_free(self.base + step),
            Way::BeforeCall | Way::Tail => true,
        }
    }

    /// Whether a body may be entered both before and after a step. One description of the frame must hold for both.
    fn may_be_skipped(&self, way: Way, step: usize) -> bool {
        way == Way::Tail
            || !matches!(framing(&self.steps[step], self.program.is_64), Framing::Adjusts(_) | Framing::Saves(..))
    }

    /// Lengthens a body at its front, for as long as two of its places agree on the step before. That costs no jump.
    fn grow(&mut self, repeat: &mut Repeat) {
        let whole = repeat.places.iter().take_while(|place| place.len() == repeat.places[0].len()).count();
        let (way, mut growing) = (repeat.way, &mut repeat.places[..whole]);
        while growing[0].len() < LONGEST {
            let token_before = |place: &Range<usize>| {
                let index = place.start.checked_sub(1).filter(|_| !self.tokens[place.start].is_first)?;
                let token = self.tokens[index];
                let is_movable =
                    token.ways & way as u8 != 0 && !self.is_taken[index] && self.may_be_skipped(way, index);
                (is_movable && self.has_link(way, index)).then_some(token.number)
            };
            growing.sort_by_cached_key(token_before);
            let groups = growing.chunk_by(|a, b| token_before(a) == token_before(b));
            let best = groups.filter_map(|group| Some((group.len(), token_before(&group[0])?))).max();
            let Some((count @ 2.., token)) = best else { break };
            growing.sort_by_key(|place| token_before(place) != Some(token));
            growing = &mut growing[..count];
            for place in &mut *growing {
                place.start -= 1;
                self.is_taken[place.start] = true;
            }
        }
    }

    /// The bytes of `count` steps in the latest layout.
    fn size(&self, start: usize, count: usize) -> i64 {
        let (first, last) = (&self.steps[start], &self.steps[start + count - 1]);
        last.address.wrapping_sub(first.address) as i64 + i64::from(last.size)
    }

    fn most_saved(&self, candidate: &Candidate) -> i64 {
        let (end, count) = (self.ends_of(candidate)[0] as usize, usize::from(candidate.count));
        let last = &self.steps[end];
        let size = self.size(end + 1 - count, count) + 2 * i64::from(last.is_jump && last.size == 2);
        let ending = 2 * (i64::from(last.flow == Flow::Next) - i64::from(last.is_jump));
        let is_short = self.program.code_of(self.base + end).is_compressed
            && match self.program.is_64 {
                true => candidate.ways & Way::Tail as u8 != 0,
                false => candidate.ways != Way::ThroughT0 as u8,
            };
        candidate.ends.len() as i64 * (size - if is_short { 2 } else { 4 }) - size - ending
    }

    /// The first steps of the candidate's places that nothing has taken.
    fn free_places(&self, candidate: &Candidate, starts: &mut Vec<usize>) {
        let (ends, count) = (self.ends_of(candidate), usize::from(candidate.count));
        let last = &self.steps[ends[0] as usize];
        starts.clear();
        // A call or a return by itself is left to the springboards. And there must be room for the long jump.
        if count > 1 || (last.flow == Flow::Next && last.length >= 4) {
            let all = ends.iter().filter(|&&end| !self.is_taken[end as usize]).map(|&end| end as usize + 1 - count);
            starts.extend(all.filter(|&start| !self.is_taken[start..start + count].contains(&true)));
        }
    }

    fn plan_as_guest(&self, candidate: &Candidate, starts: &[usize]) -> Option<Plan> {
        self.plan(candidate, starts, self.repeats[candidate.host? as usize].way, candidate.host)
    }

    /// Replaces the places that gain by it, with a body of their own or that of `host`.
    fn plan(&self, candidate: &Candidate, starts: &[usize], way: Way, host: Option<u32>) -> Option<Plan> {
        let (count, mut free_from) = (usize::from(candidate.count), 0);
        let is_usable = |&start: &usize| {
            let is_usable = start >= free_from && self.has_link(way, start);
            free_from = if is_usable { start + count } else { free_from };
            is_usable
        };
        let (all, mut starts) = (starts, Vec::with_capacity(starts.len()));
        starts.extend(all.iter().copied().filter(is_usable));
        let first = *starts.first().filter(|_| starts.len() > 1 || host.is_some())?;
        let code = self.program.code_of(self.base + first);
        let is_compressible = code.is_compressed && way.manner().is_compressible(self.program.is_64);
        let (anchor, cost) = match host {
            Some(host) => (self.repeats[host as usize].anchor, 0),
            None => {
                let (anchor, ending) = self.site(&starts, count, is_compressible)?;
                (anchor, self.size(first, count) + ending)
            }
        };
        let mut saved = -cost;
        starts.retain(|&start| {
            let distance = self.steps[start].address.abs_diff(anchor.0);
            let gain = self.size(start, count) - if is_compressible && distance < HOPED_REACH { 2 } else { 4 };
            let is_worthwhile = gain > 0 && distance < NEARBY;
            saved += gain * i64::from(is_worthwhile);
            is_worthwhile
        });
        let places = || starts.into_iter().map(|start| start..start + count).collect();
        (saved > 0).then(|| Plan { saved, repeat: Repeat { places: places(), way, anchor }, host })
    }

    /// Where the body for these places goes, and how many bytes its way out adds to the run.
    fn site(&self, starts: &[usize], count: usize, has_short_entries: bool) -> Option<(Anchor, i64)> {
        let (code, last) = (self.program.code_of(self.base + starts[0]), &self.steps[starts[0] + count - 1]);
        let zone = self.facts[code.id].zone?;
        let near = |addresses: &[u64], reach| Some(self.anchors.busiest(zone, addresses, reach)?.0);
        // If no jump into the body can be short, the jump out of it can.
        let callee = last.destination.filter(|_| code.is_compressed && !has_short_entries);
        if let Some(anchor) = callee.and_then(|to| near(&[self.program.steps[to as usize].address], SHORT_REACH)) {
            return Some((anchor, 2 - i64::from(last.size)));
        }
        let ending = match last.flow {
            Flow::Next if code.is_compressed => 2,
            Flow::Next => 4,
            _ if last.is_jump => 4 - i64::from(last.size),
            _ => 0,
        };
        let mut addresses: Vec<_> = starts.iter().map(|&start| self.steps[start].address).collect();
        addresses.sort_unstable();
        let close = has_short_entries.then(|| near(&addresses, HOPED_REACH)).flatten();
        Some((close.or_else(|| near(&addresses, NEARBY))?, ending))
    }

    fn take(&mut self, Plan { repeat, host, .. }: Plan, candidates: &mut [Candidate], mut index: u32) {
        repeat.places.iter().for_each(|place| self.is_taken[place.clone()].fill(true));
        if let Some(host) = host {
            return self.repeats[host as usize].places.extend(repeat.places);
        }
        for skipped in repeat.places[0].clone() {
            candidates[index as usize].host = Some(self.repeats.len() as u32);
            match candidates[index as usize].shorter.filter(|_| self.may_be_skipped(repeat.way, skipped)) {
                Some(shorter) => index = shorter,
                None => break,
            }
        }
        self.repeats.push(repeat);
    }
}
