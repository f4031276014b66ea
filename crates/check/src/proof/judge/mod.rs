//! Works from what a run did back to the cause, and says what the run proves.

mod constructors;
mod crash;
mod interrupts;
mod memory;
mod modes;
mod registers;
mod vector_base;

use super::goal::Goal;
use super::machine::{End, Machine};
use super::search::Run;
use crate::memory_map::joined;
use crate::wording::hex;
use crate::{Finding, Proof};
pub use modes::{IRQ_MASK, may_unmask_without_stack};

pub fn has_sure_crash(run: &Run) -> bool {
    crash::is_sure(&run.machine, run.end)
}

pub fn conclude(Run { mut machine, end }: Run, findings: &mut Vec<Finding>) -> Proof {
    let mut proof = summary(&machine);
    let is_finished = matches!(end, End::Exit | End::Spin);
    let is_sure_crash = crash::is_sure(&machine, end);
    // Duties can be missed only by a start-up that is over, and that ran nothing unseen.
    let is_over = match machine.goal {
        Goal::DutiesMet { is_optimised } if machine.arrival.is_none() => {
            matches!(end, End::Exit) || *is_optimised && matches!(end, End::Spin | End::Sleep | End::Budget)
        }
        // The user's goal may lie in the middle of start-up.
        Goal::Symbol(..) => {
            let main = machine.program.value_of("main");
            machine.arrival.is_some()
                && !matches!(end, End::Unknown(_))
                && main.is_none_or(|it| machine.bus.executed.contains(&(it & !1)))
        }
        _ => machine.arrival.is_some(),
    };
    let is_over = is_over && machine.rom_calls == 0;
    let memory = memory::judge(&machine, is_over, is_finished, is_sure_crash);
    let is_explained = !memory.faults.is_empty() && !matches!(end, End::Undefined(_));
    let mut faults = memory.faults;
    if is_sure_crash && !is_explained {
        faults.push(crash::explain(&machine, end));
    }
    if is_over && !is_sure_crash {
        faults.extend(constructors::judge(&machine));
    }
    faults.extend(interrupts::default_handler(&machine, end));
    findings.extend(faults.into_iter().map(Finding::fault));
    if machine.arrival.is_some() && !is_sure_crash {
        let suspicions = [
            crash::unaligned_copy(&machine),
            vector_base::judge(&machine, end),
            interrupts::unserved(&machine),
            memory::lost_write(&machine),
            constructors::run_twice(&machine),
        ];
        findings.extend(suspicions.into_iter().flatten().map(Finding::suspect));
        registers::judge(&machine, is_finished, findings);
        modes::judge(&mut machine, findings);
    }
    proof.unknown = memory.doubt.or_else(|| doubt(&machine, end));
    proof
}

fn summary(machine: &Machine) -> Proof {
    let program = machine.program;
    let bytes = |is_copied: bool| {
        let duties = machine.duties.sections.iter().filter(|duty| duty.values.is_some() == is_copied);
        duties.flat_map(|duty| joined(duty.owed.clone(), 0)).map(|range| range.end - range.start).sum()
    };
    let assumptions = [
        (!program.map.is_bounded, "the stack and the sections lie in real memory; `--script` or `--chip` would tell"),
        (!machine.bus.devices.decisions.is_empty(), "the peripherals give the answers that the program waits for"),
        (machine.rom_calls > 0, "the code that the program calls outside the image returns"),
        (!machine.duties.preloaded.is_empty(), "a loader puts the start-up code and its neighbours where they run"),
        (program.may_need_loader(), "a loader puts the initial values in RAM; from flash they would be lost"),
        (matches!(machine.goal, Goal::DutiesMet { .. }), "start-up ends when RAM is set up, since no `main` is marked"),
    ];
    Proof {
        goal: machine.goal.name(),
        instructions_to_goal: machine.arrival.as_ref().map(|arrival| arrival.instructions),
        stack_at_goal: machine.arrival.as_ref().filter(|it| it.sp.is_defined()).map(|it| it.sp.bits),
        handler_stack_at_goal: machine.arrival.as_ref().filter(|it| it.main_sp.is_defined()).map(|it| it.main_sp.bits),
        instructions: machine.cpu.instructions(),
        bytes_copied: bytes(true),
        bytes_cleared: bytes(false),
        constructors: machine
            .duties
            .constructors
            .iter()
            .filter(|it| machine.bus.executed.contains(&it.address))
            .count(),
        unknown: None,
        assumptions: assumptions.into_iter().filter(|it| it.0).map(|it| it.1.into()).collect(),
    }
}

/// Why the run is no proof, if it is none.
fn doubt(machine: &Machine, end: End) -> Option<String> {
    let is_unmarked = matches!(machine.goal, Goal::DutiesMet { .. });
    if machine.arrival.is_some() && !(is_unmarked && matches!(end, End::Unknown(_))) {
        let shows_nothing = matches!(machine.goal, Goal::DutiesMet { is_optimised: false })
            && machine.duties.sections.iter().all(|duty| duty.owed.is_empty())
            && !matches!(end, End::Exit);
        if shows_nothing {
            return Some("the image has no `main`, and no RAM to set up; name a goal with `--until`".into());
        }
        let is_hidden = machine.rom_calls > 0 && machine.owes();
        return is_hidden.then(|| "code outside the image may do the start-up work that the image does not".into());
    }
    let (place, goal) = (machine.program.code_at(machine.end_pc), machine.goal.name());
    let what = match end {
        End::Budget => format!("the budget of instructions ran out in {place}"),
        End::Exit => format!("the program exits in {place}"),
        End::Spin => format!("the program waits for ever in {place}"),
        End::Sleep => format!("the program sleeps in {place}"),
        End::Reset => format!("{place} asks for a reset"),
        End::Unknown(encoding) => format!("the simulator does not know the instruction {encoding:#x} in {place}"),
        End::Fault(fault) => format!("{place} stops the simulator ({fault})"),
        End::Undefined(_) => format!("{place} depends on an undefined register"),
        End::StackOutside(address) => format!("{place} uses a stack at {}", hex(address)),
        End::Runaway(_) | End::FillsFlash(_) => format!("a loop runs outside RAM in {place}"),
        End::StackOverflow(_) => format!("the stack overflows in {place}"),
    };
    let cause = if machine.bus.has_guessed { ", perhaps because a peripheral's answer was guessed wrong" } else { "" };
    Some(format!("{what} before {goal}{cause}"))
}
