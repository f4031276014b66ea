//! The proof by execution: load what a flasher would, leave the rest undefined, and run from reset to a little past
//! `main`.
//!
//! [`duties`] lists what start-up owes the program, and the [`ledger`] ticks it off as a [`machine`] runs on the
//! [`bus`]. [`devices`] guesses at peripherals. When a guess leads nowhere, [`search`] runs again with others. The
//! files in [`judge`] then work from what happened back to its cause.

mod bus;
mod devices;
mod duties;
mod foreign;
mod goal;
mod judge;
mod ledger;
mod lost_writes;
mod machine;
mod search;
mod stacks;
mod sweeps;

use barelink_sim::{Fault, Origin, Register};

use crate::program::Program;
use crate::rules::vectors;
use crate::start::Start;
use crate::{Finding, Gravity, Proof};
use duties::Duties;
pub use goal::Goal;
use machine::{End, Limits, Machine};

pub fn run(program: &Program, goal: &Goal, findings: &mut Vec<Finding>) -> Proof {
    let not_run = |reason: &str| Proof { goal: goal.name(), unknown: Some(reason.into()), ..Proof::default() };
    if findings.iter().any(Finding::is_fault) {
        return not_run("the static rules found a fault, so the image was not run");
    }
    if matches!(program.start(), Start::NoVectors) {
        // A link may well make a piece that something else starts, unless it names the chip that it is to start on.
        let gravity =
            if program.record.is_some() && program.chip.is_none() { Gravity::Suspect } else { Gravity::Fault };
        findings.push(Finding::new(gravity, vectors::missing_table(program)));
        return not_run("without a vector table there is no reset to start from");
    }
    if program.firmware.header.encoding.big_endian {
        return not_run("the simulator runs only little-endian code");
    }
    let Some(duties) = Duties::of(program) else {
        return not_run(&format!("start-up has more than {} MiB of RAM to set up", duties::MAX_BYTES >> 20));
    };
    judge::conclude(search::best_run(program, &duties, goal), findings)
}

pub enum FirstByte {
    Starts,
    /// It behaves as an ordinary function, which counts on a caller.
    IsFunction,
    IsData,
}

/// Runs an image briefly from its first byte, to see whether that leads to its entry point.
pub fn try_first_byte(program: &Program) -> FirstByte {
    const BUDGET: u64 = 2000;
    let (duties, goal) = (Duties::default(), Goal::entry_point(program));
    let mut machine = Machine::new(program, &duties, &goal);
    machine.enter(program.first.run_address.0);
    let end = machine.run_to_goal(Limits { budget: BUDGET, patience: BUDGET });
    let is_main = program.value_of("main").is_some_and(|main| main & !1 == program.first.run_address.0);
    match end {
        // Only start-up code sets the stack pointer. Without `ENTRY`, it need not pass the entry point.
        _ if machine.register(Register::Sp).is_defined() && !program.chip.is_some_and(|it| it.boot.called_by_rom) => {
            FirstByte::Starts
        }
        Err(_) if is_main => FirstByte::IsFunction,
        Err(End::Undefined(used)) if matches!(used.origin, Origin::Register(_)) => FirstByte::IsFunction,
        Err(End::Fault(Fault::Bus { .. }))
            if machine.bus.has_guessed_jump && machine.bus.devices.decisions.is_empty() && program.is_riscv() =>
        {
            FirstByte::IsFunction
        }
        Err(End::Spin | End::Sleep) if !machine.bus.has_guessed => FirstByte::IsFunction,
        Err(End::Unknown(_) | End::Fault(Fault::Undefined)) if machine.cpu.instructions() < 2 => FirstByte::IsData,
        _ => FirstByte::Starts,
    }
}
