//! Where a function's unwind data has its return address on the stack, so that `ra` no longer matters to a debugger.

use std::ops::Range;

use barelink_isa::riscv::{Op, RA, SP};

use super::program::Program;
use super::step::Flow;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    OnStack,
    /// It is stored, but compilers may put off saying so until the next jump.
    JustStored,
    InRegister,
}

/// Whether that is so before each step.
pub fn on_stack(program: &Program) -> Vec<bool> {
    let mut places = vec![Place::OnStack; program.steps.len()];
    for function in &program.functions {
        places[function.steps.start] = Place::InRegister;
        while sweep(program, function.steps.clone(), &mut places) {}
    }
    places.into_iter().map(|place| place == Place::OnStack).collect()
}

/// Goes through a function once, and returns whether a step that it has passed must be looked at again.
fn sweep(program: &Program, function: Range<usize>, places: &mut [Place]) -> bool {
    let (mut needs_more, mut at_tables) = (false, Place::OnStack);
    for index in function.clone() {
        let (step, before) = (&program.steps[index], places[index]);
        let after = match step.flow {
            flow if flow.is_call() => Place::OnStack,
            _ if step.writes >> RA & 1 != 0 => Place::InRegister,
            _ if before == Place::OnStack => before,
            _ if step.reads == 1 << RA | 1 << SP && matches!(step.instruction.op, Op::Sw | Op::Sd) => Place::JustStored,
            Flow::Branch | Flow::Jump | Flow::IndirectJump if before == Place::JustStored => Place::OnStack,
            _ => before,
        };
        if after == Place::OnStack {
            continue;
        }
        let next = step.flow.goes_on().then_some(index + 1);
        for to in next.into_iter().chain(step.destination.get()).filter(|to| function.contains(to)) {
            needs_more |= to <= index && places[to] < after;
            places[to] = places[to].max(after);
        }
        at_tables = at_tables.max(if step.flow == Flow::IndirectJump { after } else { Place::OnStack });
    }
    if at_tables != Place::OnStack {
        for index in function.filter(|&index| program.steps[index].is_listed) {
            needs_more |= places[index] < at_tables;
            places[index] = places[index].max(at_tables);
        }
    }
    needs_more
}
