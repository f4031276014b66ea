//! Finds the runs of steps that are worth storing once.
//!
//! Steps are grouped by their token, each group is split by the token before, and so on backwards while two members
//! are left. That lists every repeated run. They are then taken greedily, the best saving first; a run's saving is
//! worked out again when its turn comes, because earlier ones may have taken some of its places.

use std::collections::BinaryHeap;
use std::ops::Range;

use super::jump::Manner;
use super::liveness::Liveness;
use super::program::{Flow, Program};
use super::tokens::{Framing, Token, Way, framing, tokens};
use super::{Anchors, NEARBY, SHORT_REACH};
use crate::ids::SectionId;
use crate::shrink::survey::Survey;
use crate::shrink::work::{Trial, Work};
use crate::shrink::{Switches, Technique};

/// In steps. Longer runs are stored in parts, which costs little and bounds the search.
const LONGEST: usize = 48;

/// Outlining itself brings places closer, and a springboard may catch those that it does not.
const HOPED_REACH: u64 = SHORT_REACH + SHORT_REACH / 32;

pub struct Repeat {
    /// The steps of each place, the longest first. The others are ends of that one, and enter its body part of the way in.
    pub places: Vec<Range<usize>>,
    pub way: Way,
    /// The section that its body follows.
    pub anchor: SectionId,
}

struct Candidate {
    /// The last step of each place, as a range of [`Search::ends`].
    ends: Range<u32>,
    count: u8,
    ways: u8,
}

struct Search<'s> {
    program: &'s Program,
    facts: &'s Survey,
    tokens: Vec<Token>,
    liveness: Liveness,
    anchors: Anchors,
    ends: Vec<u32>,
    is_taken: Vec<bool>,
}

impl Way {
    pub fn manner(self) -> Manner {
        use barelink_isa::riscv::{RA, T0};
        Manner::Always(match self {
            Self::ThroughRa | Self::BeforeCall => RA,
            Self::ThroughT0 => T0,
            Self::Tail => 0,
        })
    }
}

pub fn find(work: &Work, facts: &Survey, trial: &Trial, program: &Program, switches: Switches) -> Vec<Repeat> {
    let when = |technique, ways: u8| if switches.allows(technique) { ways } else { 0 };
    let allowed = when(Technique::Tails, Way::Tail as u8) | when(Technique::Outline, Way::Tail as u8 - 1);
    if allowed == 0 {
        return Vec::new();
    }
    let mut search = Search {
        program,
        facts,
        tokens: tokens(work, facts, trial, program),
        liveness: Liveness::of(program),
        anchors: Anchors::of(work, facts, trial),
        ends: Vec::new(),
        is_taken: vec![false; program.steps.len()],
    };
    let candidates = search.list(allowed);
    let hopes = candidates.iter().map(|candidate| search.most_saved(candidate)).zip(0_u32..);
    let mut queue: BinaryHeap<_> = hopes.filter(|entry| entry.0 > 0).collect();
    let mut repeats = Vec::new();
    while let Some((_, index)) = queue.pop() {
        let candidate = &candidates[index as usize];
        let ways = [Way::ThroughRa, Way::ThroughT0, Way::BeforeCall, Way::Tail].into_iter();
        let plans = ways.filter(|&way| candidate.ways & way as u8 != 0).filter_map(|way| search.plan(candidate, way));
        let Some((saved, repeat)) = plans.max_by_key(|plan| plan.0).filter(|plan| plan.0 > 0) else { continue };
        if queue.peek().is_none_or(|next| next.0 <= saved) {
            repeat.places.iter().for_each(|place| search.is_taken[place.clone()].fill(true));
            repeats.push(repeat);
        }
        // Places that were out of reach may be worth a second body.
        queue.push((saved, index));
    }
    repeats.iter_mut().for_each(|repeat| search.grow(repeat));
    repeats
}

impl Search<'_> {
    fn list(&mut self, allowed: u8) -> Vec<Candidate> {
        let (steps, tokens) = (&self.program.steps, &self.tokens);
        let mut keyed: Vec<_> =
            (0..steps.len()).filter(|&it| tokens[it].ways != 0).map(|it| (tokens[it].number, it as u32)).collect();
        let (mut candidates, mut parent) = (Vec::<Candidate>::new(), None::<usize>);
        loop {
            keyed.sort_unstable();
            for group in keyed.chunk_by(|a, b| a.0 == b.0).filter(|group| group.len() > 1) {
                let (last, count) = (group[0].1 as usize, parent.map_or(1, |parent| candidates[parent].count + 1));
                let linked = Way::ThroughRa as u8 | Way::ThroughT0 as u8;
                let at_end = if steps[last].flow == Flow::Next { allowed & linked } else { allowed };
                let ways = parent.map_or(at_end, |it| candidates[it].ways) & tokens[last + 1 - usize::from(count)].ways;
                let ends = match parent.map(|parent| &candidates[parent].ends) {
                    _ if ways == 0 => continue,
                    Some(same) if same.len() == group.len() => same.clone(),
                    _ => {
                        self.ends.extend(group.iter().map(|entry| entry.1));
                        (self.ends.len() - group.len()) as u32..self.ends.len() as u32
                    }
                };
                candidates.push(Candidate { ends, count, ways });
            }
            parent = Some(parent.map_or(0, |parent| parent + 1));
            let Some(Candidate { ends, count, .. }) = parent.and_then(|parent| candidates.get(parent)) else { break };
            let count = usize::from(*count);
            let before = |&end: &u32| {
                let index = (end as usize).checked_sub(count).filter(|&index| !tokens[index + 1].is_first)?;
                (tokens[index].ways != 0 && steps[index].flow == Flow::Next).then_some((tokens[index].number, end))
            };
            keyed.clear();
            keyed.extend(
                self.ends[ends.start as usize..ends.end as usize]
                    .iter()
                    .take_while(|_| count < LONGEST)
                    .filter_map(before),
            );
        }
        // A call or a return by itself is left to the springboards.
        candidates.retain(|it| it.count > 1 || steps[self.ends[it.ends.start as usize] as usize].flow == Flow::Next);
        candidates
    }

    /// Whether the register for the return address is free before a step.
    fn has_link(&self, way: Way, step: usize) -> bool {
        match way {
            Way::ThroughRa => self.liveness.is_ra_free(step),
            Way::ThroughT0 => self.liveness.is_t0_free(step),
            Way::BeforeCall | Way::Tail => true,
        }
    }

    /// Lengthens a body at its front, for as long as two of its places agree on the step before. That costs no jump.
    fn grow(&mut self, repeat: &mut Repeat) {
        let (way, mut growing) = (repeat.way, &mut repeat.places[..]);
        while growing[0].len() < LONGEST {
            let token_before = |place: &Range<usize>| {
                let index = place.start.checked_sub(1).filter(|_| !self.tokens[place.start].is_first)?;
                let (step, token) = (&self.program.steps[index], self.tokens[index]);
                // One description of the frame must hold for every way in.
                let is_framing = matches!(framing(step, self.program.is_64), Framing::Adjusts(_) | Framing::Saves(..));
                let is_movable =
                    step.flow == Flow::Next && token.ways & way as u8 != 0 && (way == Way::Tail || !is_framing);
                (is_movable && !self.is_taken[index] && self.has_link(way, index)).then_some(token.number)
            };
            growing.sort_by_key(token_before);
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

    /// The bytes of a run in the latest layout.
    fn size(&self, start: usize, end: usize) -> i64 {
        let (first, last) = (&self.program.steps[start], &self.program.steps[end]);
        last.address.wrapping_sub(first.address) as i64 + i64::from(last.size)
    }

    fn most_saved(&self, candidate: &Candidate) -> i64 {
        let end = self.ends[candidate.ends.start as usize] as usize;
        let last = &self.program.steps[end];
        let size =
            self.size(end + 1 - usize::from(candidate.count), end) + 2 * i64::from(last.is_jump && last.size == 2);
        candidate.ends.len() as i64 * (size - 2) - size - 2 * i64::from(last.flow == Flow::Next)
    }

    /// What is saved by replacing the candidate's free places in this way.
    fn plan(&self, candidate: &Candidate, way: Way) -> Option<(i64, Repeat)> {
        let (count, steps) = (usize::from(candidate.count), &self.program.steps);
        let mut starts = Vec::<usize>::new();
        for &end in &self.ends[candidate.ends.start as usize..candidate.ends.end as usize] {
            let start = end as usize + 1 - count;
            if self.has_link(way, start)
                && starts.last().is_none_or(|last| last + count <= start)
                && !self.is_taken[start..start + count].contains(&true)
            {
                starts.push(start);
            }
        }
        let (&[first, _, ..], length) = (&starts[..], |start: usize| {
            steps[start..start + count].iter().map(|it| u32::from(it.length)).sum::<u32>()
        }) else {
            return None;
        };
        // Wherever the body ends up, there must be room for the long jump.
        if length(first) < 4 {
            return None;
        }
        starts.sort_by_key(|&start| steps[start].address);
        let (code, addresses) =
            (self.program.code_of(first), starts.iter().map(|&it| steps[it].address).collect::<Vec<_>>());
        let zone = self.facts[code.id].zone?;
        let is_compressible = code.is_compressed && way.manner().is_compressible(self.program.is_64);
        let near = self.anchors.busiest(zone, &addresses, HOPED_REACH).filter(|_| is_compressible);
        let (anchor, near) = near.or_else(|| Some((self.anchors.busiest(zone, &addresses, NEARBY)?.0, 0..0)))?;

        let last = &steps[first + count - 1];
        let ending = match last.flow {
            Flow::Next if code.is_compressed => 2,
            Flow::Next => 4,
            _ if last.is_jump => 4 - i64::from(last.size),
            _ => 0,
        };
        let mut saved = -self.size(first, first + count - 1) - ending;
        let mut positions = 0..;
        starts.retain(|&start| {
            let is_near = positions.next().is_some_and(|position| near.contains(&position));
            let gain = self.size(start, start + count - 1) - if is_near { 2 } else { 4 };
            let is_worthwhile = gain > 0 && steps[start].address.abs_diff(anchor.0) < NEARBY;
            saved += gain * i64::from(is_worthwhile);
            is_worthwhile
        });
        let places: Vec<_> = starts.into_iter().map(|start| start..start + count).collect();
        (places.len() > 1).then_some((saved, Repeat { places, way, anchor: anchor.1 }))
    }
}
