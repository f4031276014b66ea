//! The ways in which each step may be moved into a shared body.

use barelink_isa::riscv::{A0, GP, Op, RA, SP};

use super::NEARBY;
use super::program::{Function, Program};
use super::step::{FRAME_POINTER, Flow, Framing, PRESERVED, Step};
use super::tokens::Token;

/// How a run of steps is replaced. A `u8` holds a set of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    /// By a call through `ra`, which may take 16 bits.
    ThroughRa = 1,
    /// By a call through `t0` or another free register, where `ra` is taken.
    ThroughOther = 2,
    /// The run ends in a call. It is called instead, and ends in a jump.
    BeforeCall = 4,
    /// The run ends the function, and is jumped to.
    Tail = 8,
}

impl Way {
    pub const ALL: [Self; 4] = [Self::ThroughRa, Self::ThroughOther, Self::BeforeCall, Self::Tail];
    /// Those whose body returns to its place.
    pub const LINKED: u8 = Self::ThroughRa as u8 | Self::ThroughOther as u8;
}

/// Instructions whose timing or neighbours matter, or that change how the next ones run.
fn is_delicate(step: &Step) -> bool {
    use Op::*;
    let op = step.instruction.op;
    let is_hint = step.instruction.rd == 0 && matches!(op, Addi | Slli | Srai | Srli | Add | Lui | Ori);
    is_hint || matches!(op, Fence | FenceI | Wfi | SfenceVma | Csrrw | Csrrs | Csrrc | Csrrwi | Csrrsi | Csrrci)
}

/// Code that calls nothing works anywhere, so a program that takes its address may copy it to RAM.
fn may_be_copied(function: &Function, steps: &[Step]) -> bool {
    let leaves = |step: &Step| {
        matches!(step.flow, Flow::Call(_) | Flow::Jump)
            && step.destination.get().is_none_or(|to| !function.steps.contains(&to))
    };
    function.is_pointed_at && !steps.iter().any(leaves)
}

/// How a function was compiled.
struct Style {
    has_frame_pointer: bool,
    /// It keeps its variables in the frame, and ends a statement by storing one.
    is_unoptimised: bool,
}

impl Style {
    /// `None` for a function from which nothing may be taken.
    fn of(function: &Function, steps: &[Step]) -> Option<Self> {
        let has_frame_pointer = steps.iter().take(20).any(|step| step.sets_frame_pointer());
        let base = if has_frame_pointer { FRAME_POINTER } else { SP };
        let (mut written, mut frame_uses, mut has_delay) = (0, 0, false);
        for step in steps {
            // No jump may interrupt a reservation.
            if step.ends_trap() || matches!(step.instruction.op, Op::Lr | Op::Sc) {
                return None;
            }
            let is_access = || step.is_store() || matches!(step.instruction.op, Op::Lw | Op::Ld);
            frame_uses +=
                usize::from(step.instruction.rs1 == base && is_access() && step.framing() == Framing::Nothing);
            (written, has_delay) = (written | step.writes, has_delay || (step.is_nop() && !step.is_entered));
        }
        let is_unoptimised = written >> 19 & 0x1ff == 0 && frame_uses * 6 >= steps.len();
        // An optimising compiler emits a `nop` only as padding, or where it is told to: for a delay that is counted in cycles.
        let stays_whole = written >> GP & 1 != 0 || (has_delay && !is_unoptimised) || may_be_copied(function, steps);
        (!stays_whole).then_some(Self { has_frame_pointer, is_unoptimised })
    }
}

/// Fills in the ways of a function's tokens, and where a run must start afresh.
pub fn note(program: &Program, function: &Function, tokens: &mut [Token]) {
    let steps = &program.steps[function.steps.clone()];
    let Some(Style { has_frame_pointer, is_unoptimised }) = Style::of(function, steps) else { return };
    let (mut ends_statement, mut was_closing, mut follows_transfer) = (false, false, false);
    let (mut block, mut tests) = (0, 0);
    let restores = |index: usize| steps.get(index).is_some_and(|it| matches!(it.framing(), Framing::Restores(..)));
    for (index, step) in steps.iter().enumerate() {
        let destination = step.destination.get();
        let is_near = |to: usize| step.is_jump && program.steps[to].address.abs_diff(step.address) < NEARBY;
        tokens[index].ways = match step.flow {
            Flow::Next if !is_delicate(step) && step.instruction.op != Op::Auipc => plain_ways(step, has_frame_pointer),
            Flow::Return => Way::Tail as u8,
            Flow::Jump if destination.is_some_and(|to| !function.steps.contains(&to) && is_near(to)) => Way::Tail as u8,
            Flow::Call(RA) if destination.is_some_and(is_near) => Way::BeforeCall as u8,
            Flow::IndirectCall if step.reads >> RA & 1 == 0 => Way::BeforeCall as u8,
            _ => 0,
        };
        // Runs end with a statement, so that a debugger still stops between any two lines. The closing brace is a line
        // too: its code moves the result into place, and restores registers.
        let is_closing = is_unoptimised && (restores(index) || (step.writes == 1 << A0 && restores(index + 1)));
        tokens[index].is_first = step.is_entered || follows_transfer || ends_statement || (is_closing && !was_closing);
        tokens[index].is_optimised = !is_unoptimised;
        ends_statement = is_unoptimised && step.is_store() && step.framing() == Framing::Nothing;
        (was_closing, follows_transfer) = (is_closing, step.flow != Flow::Next);
        if step.is_entered || step.flow.is_call() {
            (block, tests) = (index, 0);
        }
        tests += usize::from(step.flow == Flow::Branch);
        // A plain loop, with no call and one test, is where a call would cost the most, and may be a timed delay.
        if destination == Some(function.steps.start + block) && !step.flow.is_call() && tests <= 1 {
            tokens[block..=index].iter_mut().for_each(|token| token.ways = 0);
        }
    }
}

/// The ways for a step that goes on to the next. Besides what is safe, they keep the frame easy to describe.
fn plain_ways(step: &Step, has_frame_pointer: bool) -> u8 {
    let (frame, touched) = (step.framing(), step.reads | step.writes);
    if touched & (1 << RA | 1 << SP) == 0 && step.writes & PRESERVED == 0 {
        return Way::LINKED | Way::BeforeCall as u8 | Way::Tail as u8;
    } else if step.writes >> SP & 1 != 0 && !matches!(frame, Framing::Adjusts(_)) {
        return 0;
    }
    let when = |way: Way, holds: bool| way as u8 * u8::from(holds);
    let moves_frame = has_frame_pointer && step.writes >> FRAME_POINTER & 1 != 0;
    let is_linkable = !matches!(frame, Framing::Adjusts(0..)) && (!moves_frame || step.sets_frame_pointer());
    let is_frame_still = !moves_frame && !matches!(frame, Framing::Adjusts(_) | Framing::Saves(..));
    let is_undone = step.writes & PRESERVED == 0 || matches!(frame, Framing::Restores(..));
    when(Way::ThroughRa, is_linkable && touched >> RA & 1 == 0)
        | when(Way::ThroughOther, is_linkable)
        | when(Way::BeforeCall, is_frame_still && touched >> RA & 1 == 0)
        | when(Way::Tail, is_undone && !matches!(frame, Framing::Adjusts(..0)))
}
