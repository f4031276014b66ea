//! Where `ra` and `t0` are free to hold the return address of an outlined run.
//!
//! The calling convention is not enough. GCC keeps values in `t0` across a call when it has seen that the callee
//! leaves it alone, and an interrupt handler saves only what it uses. So liveness is followed through the whole
//! program: what a caller still needs after a call is live all through the callee.

use std::collections::BTreeSet;

use barelink_isa::riscv::{Op, RA, SP, T0};

use super::program::{Flow, Program};

const RA_READ: u8 = 1;
const T0_READ: u8 = 2;
/// A caller reads `t0` after this function returns.
const T0_HELD: u8 = 4;
/// Something unknown follows. No call can stand between it and a value that is meant for it.
const T0_UNSURE: u8 = 8;
const ANY_T0: u8 = T0_READ | T0_HELD | T0_UNSURE;

/// What the unwind data says of the return address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Return {
    OnStack,
    /// It is stored, but compilers may put off saying so until the next jump.
    JustStored,
    InRegister,
}

pub struct Liveness {
    /// Before each step.
    live: Vec<u8>,
    returns: Vec<Return>,
}

/// A way into a step from another function, which must be looked at again when more becomes live there.
struct Arrival {
    step: u32,
    from: u32,
    /// What would matter to that function, and is not live yet.
    unseen: u8,
}

/// In order of their steps.
fn arrivals(program: &Program) -> Vec<Arrival> {
    let mut all = Vec::new();
    for step in &program.steps {
        if let Some(to) = step.destination.filter(|&to| program.steps[to as usize].function != step.function) {
            let unseen = if matches!(step.flow, Flow::Call(_)) { T0_READ } else { u8::MAX };
            all.push(Arrival { step: to, from: step.function, unseen });
        }
    }
    let runs_on = (0..).zip(&program.functions).filter(|(_, function)| !program.codes[function.code].is_rewritable);
    all.extend(runs_on.map(|(from, function)| Arrival { step: function.steps.end as u32, from, unseen: u8::MAX }));
    all.sort_unstable_by_key(|arrival| arrival.step);
    all
}

impl Liveness {
    pub fn of(program: &Program) -> Self {
        let count = program.steps.len();
        let mut liveness = Self { live: vec![0; count], returns: vec![Return::OnStack; count] };
        for function in 0..program.functions.len() {
            while liveness.sweep_forward(program, function) {}
        }
        let (mut held, mut arrivals) = (vec![false; program.functions.len()], arrivals(program));
        let mut pending: BTreeSet<_> = (0..program.functions.len()).collect();
        while let Some(function) = pending.pop_last() {
            while liveness.sweep_back(program, function, &mut held, &mut pending) {}
            let steps = &program.functions[function].steps;
            let first = arrivals.partition_point(|arrival| (arrival.step as usize) < steps.start);
            for arrival in arrivals[first..].iter_mut().take_while(|arrival| (arrival.step as usize) < steps.end) {
                let news = liveness.live[arrival.step as usize] & arrival.unseen;
                arrival.unseen &= !news;
                pending.extend((news != 0).then_some(arrival.from as usize));
            }
        }
        liveness
    }

    /// A debugger must still find the function's own return address.
    pub fn is_ra_free(&self, step: usize) -> bool {
        self.live[step] & RA_READ == 0 && self.returns[step] == Return::OnStack
    }

    pub fn is_t0_free(&self, step: usize) -> bool {
        self.live[step] & ANY_T0 == 0
    }

    /// Returns whether anything became live in the function.
    fn sweep_back(
        &mut self,
        program: &Program,
        function: usize,
        held: &mut [bool],
        pending: &mut BTreeSet<usize>,
    ) -> bool {
        let (range, code) = (program.functions[function].steps.clone(), program.functions[function].code);
        let listed = range.clone().filter(|&it| program.steps[it].is_listed).fold(0, |all, it| all | self.live[it]);
        let has_table =
            program.codes[code].is_rewritable && program.steps[range.clone()].iter().skip(1).any(|it| it.is_listed);
        let mut has_grown = false;
        for index in range.clone().rev() {
            let step = &program.steps[index];
            let on_leaving = if held[function] { T0_HELD } else { 0 };
            let mut hold = |callee: usize, is_held: bool| {
                let callee = || program.steps[callee].function as usize;
                if is_held && !std::mem::replace(&mut held[callee()], true) {
                    pending.insert(callee());
                }
            };
            let is_call = matches!(step.flow, Flow::Call(_) | Flow::IndirectCall);
            let after = match index + 1 {
                next if next < range.end => self.live[next],
                _ if is_call || matches!(step.flow, Flow::Jump | Flow::Return | Flow::IndirectJump) => 0,
                next if next < program.codes[code].steps.end && !program.codes[code].is_rewritable => {
                    hold(next, on_leaving != 0);
                    self.live[next] | on_leaving
                }
                _ => RA_READ | T0_UNSURE | on_leaving,
            };
            let destination = step.destination.map(|to| to as usize);
            let mut live = match step.flow {
                Flow::Next => after,
                Flow::Branch | Flow::Jump => {
                    destination.into_iter().for_each(|to| hold(to, on_leaving != 0));
                    let is_leaving = destination.is_none_or(|to| !range.contains(&to));
                    let there = destination.map_or(RA_READ, |to| self.live[to]);
                    (if is_leaving { there & !T0_HELD | on_leaving } else { there })
                        | if step.flow == Flow::Branch { after } else { 0 }
                }
                Flow::Call(RA) => {
                    let needed = after & (T0_READ | T0_HELD);
                    destination.into_iter().for_each(|to| hold(to, needed != 0));
                    needed | destination.map_or(0, |to| self.live[to] & T0_READ)
                }
                // The code that was interrupted expects `t0` as it left it.
                Flow::Opaque if matches!(step.instruction.op, Op::Mret | Op::Sret) => RA_READ | T0_READ,
                // Such helpers have conventions of their own; the usual ones save `ra`.
                Flow::Call(_) | Flow::Opaque => after | RA_READ | T0_UNSURE,
                Flow::IndirectCall => after & (T0_READ | T0_HELD),
                Flow::Return => on_leaving,
                // A compiler restores `ra` before a tail call, so this jump goes through a table.
                Flow::IndirectJump if has_table && self.returns[index] == Return::OnStack => listed | on_leaving,
                Flow::IndirectJump => listed | RA_READ | on_leaving,
            };
            let bits = |mask: u32, ra, t0| ((mask >> RA & 1) as u8 * ra) | ((mask >> T0 & 1) as u8 * t0);
            let kept = if matches!(step.flow, Flow::Opaque) { RA_READ } else { 0 };
            live = live & !bits(step.writes, RA_READ, ANY_T0) | kept | bits(step.reads, RA_READ, T0_READ);
            has_grown |= live & !self.live[index] != 0;
            self.live[index] |= live;
        }
        has_grown
    }

    fn sweep_forward(&mut self, program: &Program, function: usize) -> bool {
        let range = program.functions[function].steps.clone();
        self.returns[range.start] = Return::InRegister;
        let (mut needs_more, mut at_tables) = (false, Return::OnStack);
        for index in range.clone() {
            let (step, before) = (&program.steps[index], self.returns[index]);
            let stores_ra = matches!(step.instruction.op, Op::Sw | Op::Sd) && step.reads == 1 << RA | 1 << SP;
            let after = match step.flow {
                Flow::Call(_) | Flow::IndirectCall => Return::OnStack,
                _ if step.writes >> RA & 1 != 0 => Return::InRegister,
                _ if stores_ra => before.min(Return::JustStored),
                Flow::Branch | Flow::Jump | Flow::IndirectJump if before == Return::JustStored => Return::OnStack,
                _ => before,
            };
            let next = (!matches!(step.flow, Flow::Jump | Flow::Return | Flow::IndirectJump)).then_some(index + 1);
            let other = step.destination.filter(|_| matches!(step.flow, Flow::Branch | Flow::Jump));
            for to in next.into_iter().chain(other.map(|to| to as usize)).filter(|to| range.contains(to)) {
                needs_more |= to <= index && self.returns[to] < after;
                self.returns[to] = self.returns[to].max(after);
            }
            at_tables = at_tables.max(if step.flow == Flow::IndirectJump { after } else { Return::OnStack });
        }
        for index in range.filter(|&index| program.steps[index].is_listed) {
            needs_more |= self.returns[index] < at_tables;
            self.returns[index] = self.returns[index].max(at_tables);
        }
        needs_more
    }
}
