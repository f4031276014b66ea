//! Tries other answers from the peripherals when the first ones lead nowhere.
//!
//! A wait with a short time-out, or a flag that is tested only once, sends the program to an error handler. Runs are
//! short and repeatable, so going back is running again from reset, with another first answer at one of the latest
//! decisions. An answer that leads to new code is kept, and the search goes on from there.

use foldhash::HashSet;

use super::devices::Plan;
use super::duties::Duties;
use super::goal::Goal;
use super::machine::{End, Machine};
use crate::program::Program;

/// Instructions from reset to the goal, besides those that setting up RAM may take.
const BUDGET: u64 = 10_000_000;
const BUDGET_PER_BYTE: u64 = 16;
/// For all further runs together.
const SEARCH_BUDGET: u64 = 10_000_000;
const MOST_RUNS: usize = 400;
const PATIENCE: u64 = 30_000;
const LATEST_DECISIONS: usize = 6;
/// Between them, they give every flag and every field of two bits each of its values.
const ANSWERS: [u32; 4] = [u32::MAX, 0, 0x5555_5555, 0xaaaa_aaaa];

pub struct Run<'r, 'p> {
    pub machine: Machine<'r, 'p>,
    pub end: End,
}

pub fn best_run<'r, 'p>(program: &'r Program<'p>, duties: &'r Duties<'r>, goal: &'r Goal) -> Run<'r, 'p> {
    let budget = BUDGET + BUDGET_PER_BYTE * duties.sections.iter().map(|duty| duty.section.size).sum::<u64>();
    let run = |plan: &Plan, patience| {
        let mut machine = Machine::new(program, duties, goal, plan.clone());
        Run { end: machine.run(budget, patience), machine }
    };
    let mut best = run(&Plan::default(), budget);
    if is_success(&best) || best.machine.bus.devices.decisions.is_empty() || super::judge::has_sure_crash(&best) {
        return best;
    }
    let mut seen: HashSet<u64> = best.machine.bus.executed.clone();
    let mut pending = alternatives(&Plan::default(), &best);
    let mut spent = 0;
    for _ in 0..MOST_RUNS {
        let Some(plan) = pending.pop().filter(|_| spent < SEARCH_BUDGET) else { break };
        let attempt = run(&plan, PATIENCE);
        if is_success(&attempt) {
            return attempt;
        }
        spent += attempt.machine.cpu.instructions();
        let known = seen.len();
        seen.extend(&attempt.machine.bus.executed);
        if seen.len() > known {
            pending.extend(alternatives(&plan, &attempt));
        }
        if best.machine.arrival.is_none() && attempt.machine.arrival.is_some() {
            best = attempt;
        }
    }
    best
}

/// Start-up may skip its duties on purpose after a warm reset, so a run that leaves some is worth trying again too.
fn is_success(run: &Run) -> bool {
    run.machine.arrival.is_some() && !run.machine.owes()
}

/// The most promising last.
fn alternatives(plan: &Plan, run: &Run) -> Vec<Plan> {
    let decisions = run.machine.decisions_before_goal();
    let latest = &decisions[decisions.len().saturating_sub(LATEST_DECISIONS)..];
    let changes = latest.iter().filter(|site| !plan.contains_key(site));
    let changes = changes.flat_map(|&site| ANSWERS.into_iter().rev().map(move |answer| (site, answer)));
    changes.map(|change| plan.clone().into_iter().chain([change]).collect()).collect()
}
