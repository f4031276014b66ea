//! Tries other answers from the peripherals when the first ones lead nowhere.
//!
//! A wait with a short time-out, or a flag that is tested only once, sends the program to an error handler. Runs are
//! repeatable, so going back is running again with another first answer at one of the latest decisions, from reset or
//! from a copy of a run that had not asked yet. An answer that leads to new code is kept, and the search goes on from
//! there.

use foldhash::HashSet;

use super::devices::{Plan, Site};
use super::duties::Duties;
use super::goal::Goal;
use super::machine::{End, Limits, Machine};
use crate::program::Program;

/// Instructions from reset to the goal, besides those that setting up RAM may take.
const BUDGET: u64 = 10_000_000;
const BUDGET_PER_BYTE: u64 = 16;
/// For all further runs together.
const SEARCH_BUDGET: u64 = 10_000_000;
const MOST_RUNS: usize = 400;
const PATIENCE: u64 = 30_000;
/// An error handler may blink for ever, so other answers are tried after this long, before the first run goes on.
const FIRST_PATIENCE: u64 = 100_000;
/// So many instructions of a loop that is cut short cost as much as one other.
const HURRY_GAIN: u64 = 1024;
const MOST_COPIES: usize = 4;
const LATEST_DECISIONS: usize = 6;
/// Between them, they give every flag and every field of two bits each of its values.
const ANSWERS: [u32; 4] = [u32::MAX, 0, 0x5555_5555, 0xaaaa_aaaa];

pub struct Run<'r, 'p> {
    pub machine: Machine<'r, 'p>,
    pub end: End,
}

/// Other answers to try. The new one is first asked for just after `asked_at` instructions.
struct Alternative {
    plan: Plan,
    asked_at: u64,
}

pub fn best_run<'r, 'p>(program: &'r Program<'p>, duties: &'r Duties<'r>, goal: &'r Goal) -> Run<'r, 'p> {
    let budget = BUDGET + BUDGET_PER_BYTE * duties.sections.iter().map(|duty| duty.section.size).sum::<u64>();
    let mut machine = Machine::new(program, duties, goal);
    let mut so_far =
        machine.reset().and_then(|()| machine.approach(u64::MAX, Limits { budget, patience: FIRST_PATIENCE }));
    let mut searched = None;
    if let Err(End::Budget) = so_far {
        match search(&machine, budget) {
            Some(run) if is_success(&run) => return run,
            found => searched = Some((machine.bus.progress(), found)),
        }
        so_far = Ok(());
    }
    let first = Run { end: machine.finish(so_far, Limits { budget, patience: budget }), machine };
    if is_success(&first) || super::judge::has_sure_crash(&first) {
        return first;
    }
    let found = match searched {
        Some((progress, found)) if progress == first.machine.bus.progress() => found,
        _ => search(&first.machine, budget),
    };
    found.filter(|run| is_success(run) || first.machine.arrival.is_none()).unwrap_or(first)
}

/// A run that does better than `first`: one that succeeds, or else the first to reach the goal.
fn search<'r, 'p>(first: &Machine<'r, 'p>, budget: u64) -> Option<Run<'r, 'p>> {
    let mut pending = alternatives(first);
    let mut seen: HashSet<u64> = pending.first().map(|_| first.bus.executed.clone())?;
    let (mut spent, mut arrived, mut copies) = (0, None, Vec::new());
    for _ in 0..MOST_RUNS {
        let Some(alternative) = pending.pop().filter(|_| spent < SEARCH_BUDGET) else { break };
        let attempt = try_out(first, alternative, &mut copies, Limits { budget, patience: PATIENCE });
        if is_success(&attempt) {
            return Some(attempt);
        }
        spent += attempt.machine.effort() + attempt.machine.hurried / HURRY_GAIN;
        let known = seen.len();
        seen.extend(&attempt.machine.bus.executed);
        if seen.len() > known {
            pending.extend(alternatives(&attempt.machine));
        }
        if attempt.machine.arrival.is_some() {
            arrived.get_or_insert(attempt);
        }
    }
    arrived
}

/// Goes on from the latest of `copies` that suits the plan, and adds one from just before the new answer.
fn try_out<'r, 'p>(
    first: &Machine<'r, 'p>,
    Alternative { plan, asked_at }: Alternative,
    copies: &mut Vec<Machine<'r, 'p>>,
    limits: Limits,
) -> Run<'r, 'p> {
    let latest = copies.iter().filter(|it| it.bus.devices.may_adopt(&plan)).max_by_key(|it| it.cpu.instructions());
    let mut machine = latest.cloned().unwrap_or_else(|| Machine::new(first.program, first.duties, first.goal));
    let start = machine.cpu.instructions();
    machine.bus.devices.plan = plan;
    let so_far =
        if latest.is_some() { Ok(()) } else { machine.reset() }.and_then(|()| machine.approach(asked_at, limits));
    if so_far.is_ok() && machine.cpu.instructions() > start {
        copies.drain(..copies.len().saturating_sub(MOST_COPIES - 1));
        copies.push(machine.clone());
    }
    Run { end: machine.finish(so_far, limits), machine }
}

/// Start-up may skip its duties on purpose after a warm reset, so a run that leaves some is worth trying again too.
fn is_success(run: &Run) -> bool {
    run.machine.arrival.is_some() && !run.machine.owes()
}

/// The most promising last.
fn alternatives(machine: &Machine) -> Vec<Alternative> {
    let (devices, decisions) = (&machine.bus.devices, machine.decisions_before_goal());
    let latest = &decisions[decisions.len().saturating_sub(LATEST_DECISIONS)..];
    let with = |site: Site, answer| Alternative {
        plan: devices.plan.clone().into_iter().chain([(site, answer)]).collect(),
        asked_at: devices.first_read(site),
    };
    let changes = latest.iter().filter(|site| !devices.plan.contains_key(site));
    changes.flat_map(|&site| ANSWERS.into_iter().rev().map(move |answer| with(site, answer))).collect()
}
