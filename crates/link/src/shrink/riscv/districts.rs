//! Searches the program for what can be stored once. No jump reaches far, so a large one is searched in districts.

use super::anchors::Anchors;
use super::install::Replacement;
use super::liveness::busy_registers;
use super::program::{Function, Program};
use super::repeats::{self, Repeat};
use super::saves::{self, Chain};
use super::step::Step;
use super::tokens::{Token, tokens};
use super::ways::Way;
use super::{NEARBY, merges, shifts};
use crate::parallel;
use crate::shrink::Technique;
use crate::shrink::survey::Survey;
use crate::shrink::work::{Trial, Work};

/// Functions that one body can serve. The lists start at step `base` of the program.
#[derive(Clone, Copy)]
pub struct District<'d> {
    pub program: &'d Program,
    pub facts: &'d Survey,
    pub anchors: &'d Anchors,
    pub functions: &'d [Function],
    pub base: usize,
    pub steps: &'d [Step],
    /// The registers that are not free before each step.
    pub busy: &'d [u32],
    /// The [`Way`]s that are switched on.
    pub allowed: u8,
}

#[derive(Default)]
pub struct Found {
    pub chains: Vec<Chain>,
    pub merges: Vec<Replacement>,
    pub repeats: Vec<Repeat>,
    pub shifts: Vec<Replacement>,
}

pub fn search(work: &Work, facts: &Survey, trial: &Trial, program: &Program) -> Found {
    let when = |technique, ways: u8| if work.options.shrink.allows(technique) { ways } else { 0 };
    let allowed =
        when(Technique::Tails, Way::Tail as u8) | when(Technique::Outline, Way::LINKED | Way::BeforeCall as u8);
    let (districts, is_large) = (divide(program), program.steps.len() > 50_000);
    let tokenise = |&functions: &_| (functions, tokens(work, facts, trial, program, functions));
    let (mut tokens, (busy, anchors)): (Vec<(&[Function], Vec<Token>)>, _) = parallel::join(
        is_large,
        || parallel::map(&districts, is_large, tokenise),
        || (busy_registers(program), Anchors::of(work, facts, trial)),
    );
    let found = parallel::map_mut(&mut tokens, is_large, |(functions, tokens)| {
        let (base, mut tokens) = (functions[0].steps.start, std::mem::take(tokens));
        let (steps, busy) = (&program.steps[base..][..tokens.len()], &busy[base..]);
        let district = District { program, facts, anchors: &anchors, functions, base, steps, busy, allowed };
        Found {
            chains: saves::find(district, &mut tokens),
            merges: merges::find(district, &mut tokens),
            repeats: repeats::find(district, &mut tokens),
            shifts: if program.is_relaxing { shifts::find(district, &tokens) } else { Vec::new() },
        }
    });
    found.into_iter().fold(Found::default(), |mut all, more| {
        all.chains.extend(more.chains);
        all.merges.extend(more.merges);
        all.repeats.extend(more.repeats);
        all.shifts.extend(more.shifts);
        all
    })
}

fn divide(program: &Program) -> Vec<&[Function]> {
    let size = |function: &Function| {
        let (first, last) = (&program.steps[function.steps.start], &program.steps[function.steps.end - 1]);
        u64::from(last.address.wrapping_sub(first.address)) + u64::from(last.size)
    };
    let total: u64 = program.functions.iter().map(size).sum();
    let share = total.div_ceil(total.div_ceil(2 * u64::from(NEARBY)).max(1));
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
