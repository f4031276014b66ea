//! Shortens the ways to one place in a function by sending one along another.
//!
//! Where two paths do the same just before they meet, one joins the other that much earlier. And a jump or a branch
//! that is too far for 16 bits goes to a neighbouring jump with the same destination.

use super::districts::District;
use super::install::Replacement;
use super::jump::{Jump, Labels, Manner};
use super::step::{Flow, Step};
use super::tokens::Token;
use super::ways::Way;
use super::{NEARBY, SHORT_REACH};

/// How many of the other paths to a place each one is compared with.
const MOST_PATHS: usize = 8;

/// Takes the steps that go out of `tokens`.
pub fn find(district: District, tokens: &mut [Token]) -> Vec<Replacement> {
    let District { steps, base, .. } = district;
    let (mut found, mut transfers, mut jumps) = (Vec::new(), Vec::new(), Vec::new());
    for function in district.functions.iter().filter(|_| district.allowed & Way::Tail as u8 != 0) {
        let own = function.steps.start - base..function.steps.end - base;
        // In unoptimised code, a breakpoint stops for its own line alone.
        if !tokens[own.start].is_optimised {
            continue;
        }
        let local = |index: usize| {
            let to = steps[index].destination.get().filter(|to| function.steps.contains(to))?;
            (steps[index].is_jump && !steps[index].flow.is_call()).then_some((to - base, index))
        };
        transfers.clear();
        transfers.extend(own.clone().filter_map(local));
        transfers.sort_unstable();
        for group in transfers.chunk_by(|a, b| a.0 == b.0) {
            let (destination, with) =
                (group[0].0, |flow| group.iter().map(|it| it.1).filter(move |&it| steps[it].flow == flow));
            jumps.clear();
            for index in with(Flow::Jump) {
                let others = jumps.iter().rev().take(MOST_PATHS).copied().chain([destination]);
                match join(district, tokens, own.start, index, others).or_else(|| detour(district, index, &jumps)) {
                    Some(replacement) => found.push(replacement),
                    None => jumps.push(index),
                }
            }
            found.extend(with(Flow::Branch).filter_map(|index| detour(district, index, &jumps)));
        }
    }
    found
}

/// Replaces the jump at `end`, and as much before it as one of the `others` has before itself, down to step `first`.
fn join(
    district: District,
    tokens: &mut [Token],
    first: usize,
    end: usize,
    others: impl Iterator<Item = usize>,
) -> Option<Replacement> {
    let District { program, steps, base, .. } = district;
    let shared = |other: usize| {
        let agrees = |&back: &usize| {
            let (own, theirs) = (tokens[end - back], tokens[other - back]);
            // This way is open to the steps that leave the frame as it is.
            own.ways & theirs.ways & Way::BeforeCall as u8 != 0
                && own.number == theirs.number
                && steps[end - back].flow == Flow::Next
                && !tokens[end - back + 1].is_first
        };
        let count = (1..=end.min(other) - first).take_while(agrees).count();
        (count > 0).then_some((end - count, other - count))
    };
    let gain = |&(start, entry): &(usize, usize)| {
        let size = steps[start..=end].iter().map(|step| i32::from(step.size)).sum::<i32>();
        match steps[start].address.abs_diff(steps[entry].address) {
            ..SHORT_REACH if tokens[start].is_compressed => size - 2,
            ..NEARBY => size - 4,
            _ => 0,
        }
    };
    let (start, entry) = others.filter_map(shared).max_by_key(gain).filter(|best| gain(best) > 0)?;
    tokens[start..end].iter_mut().for_each(|token| token.ways = 0);
    tokens[entry].is_first = true;
    let (offset, target) = (steps[start].offset, program.label(base + entry));
    let jump = Jump::new(offset, steps[end].end() - offset, target, Manner::Always(0), tokens[start].is_compressed);
    Some(Replacement { start: base + start, count: end + 1 - start, jump: Jump { labels: Labels::LinesLead, ..jump } })
}

/// Sends a long transfer to one of `jumps`, which are in order.
fn detour(district: District, index: usize, jumps: &[usize]) -> Option<Replacement> {
    let District { program, steps, base, .. } = district;
    let step = Some(&steps[index]).filter(|step| step.size == 4 && !is_half_of_branch(district, index))?;
    let (jump, _) = program.own_jump(base + index, false).filter(|own| own.0.is_compressible && own.0.shortest == 2)?;
    let reach = if step.flow == Flow::Branch { SHORT_REACH / 8 } else { SHORT_REACH };
    let reaches = |other: &Step| other.address.abs_diff(step.address) < reach;
    let neighbours = jumps[jumps.partition_point(|&other| other < index).saturating_sub(1)..].iter().take(2);
    let via = neighbours.copied().find(|&other| reaches(&steps[other]) && !is_half_of_branch(district, other))?;
    let is_needed = !reaches(&program.steps[step.destination.get()?]);
    is_needed.then(|| Replacement {
        start: base + index,
        count: 1,
        jump: Jump { target: program.label(base + via), ..jump },
    })
}

/// Whether a branch leaps just this step. Relaxation may make the two one.
fn is_half_of_branch(District { steps, base, .. }: District, index: usize) -> bool {
    let leaps = |before: &Step| before.flow == Flow::Branch && before.destination.get() == Some(base + index + 1);
    steps[..index].last().is_some_and(leaps)
}
