//! Which registers are free for the linker's own use.
//!
//! The calling convention is not enough. GCC keeps values in temporaries across a call when it has seen that the callee
//! leaves them alone, and an interrupt handler saves only what it uses. So liveness is followed through the whole
//! program: what a caller still needs after a call is live all through the callee.

use std::collections::BTreeSet;
use std::ops::{BitOr, Range};

use barelink_isa::riscv::{A0, RA, SP, T0};

use super::program::{Code, Program};
use super::return_address::on_stack;
use super::step::{FRAME_POINTER, Flow, Index, PRESERVED, Step};

/// `a2` to `a7`.
const ARGUMENTS: u32 = 0x3f << 12;
const TEMPORARIES: u32 = ARGUMENTS | 0b111 << T0 | 0xf << 28;
/// With `t2`, in which GCC passes the frame around a nested function.
const PASSED: u32 = ARGUMENTS | 1 << 7;
/// `a0`, `a1` and `s0` to `s11`, which are taken to be live wherever control leaves a function.
const EXPECTED: u32 = 0b11 << A0 | PRESERVED & !(1 << RA);
const FOLLOWED: u32 = TEMPORARIES | EXPECTED | 1 << RA;
/// `ra`, `t0`, `t1`, and `a0` to `a5`, which every core has. Others count as free only in a function that uses them.
const COMMON: u32 = 1 << RA | 0b11 << T0 | 0x3f << A0;

/// Sets of registers, by why they are live.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Live {
    read: u32,
    /// A caller needs them after this function returns.
    held: u32,
    /// They may be meant for code that follows. They are not, if a call on the way is known to overwrite them.
    unsure: u32,
}

impl Live {
    /// Before code that cannot be seen, and may read `unsure`.
    fn unknown(unsure: u32) -> Self {
        Self { read: 1 << RA, held: 0, unsure: unsure | EXPECTED }
    }

    fn before(self, reads: u32, writes: u32) -> Self {
        Self { read: self.read & !writes | reads & FOLLOWED, held: self.held & !writes, unsure: self.unsure & !writes }
    }

    /// What a call to this place needs. Functions with variable arguments read some that nobody has set.
    fn for_caller(self) -> Self {
        Self { read: self.read & TEMPORARIES & !ARGUMENTS, held: 0, unsure: (self.read | self.unsure) & ARGUMENTS }
    }
}

impl BitOr for Live {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self { read: self.read | other.read, held: self.held | other.held, unsure: self.unsure | other.unsure }
    }
}

/// Steps that are entered only at the first, and left only at the last.
struct Block {
    last: u32,
    /// The block that the last step goes to.
    destination: Index,
    /// By the steps before the last.
    reads: u32,
    writes: u32,
    is_listed: bool,
    is_called: bool,
    /// A later block of its function may go to it.
    is_looped_to: bool,
    live: Live,
    before_last: Live,
}

/// What is known of a function.
#[derive(Default)]
struct Summary {
    blocks: Range<usize>,
    written: u32,
    /// It writes them without saving them, so no compiler expects them to survive a call to it.
    spoilt: u32,
    /// The arguments that may survive a call to it.
    spared: u32,
    held: u32,
    /// Its jumps through a register may go to its own labels.
    has_table: bool,
    /// The functions that call it, and those that jump or run on into it.
    callers: Vec<u32>,
    jumpers: Vec<u32>,
}

struct Solver<'s> {
    program: &'s Program,
    is_return_stored: &'s [bool],
    blocks: Vec<Block>,
    functions: Vec<Summary>,
    pending: BTreeSet<usize>,
}

/// For each step, the registers that must not be overwritten just before it.
pub fn busy_registers(program: &Program) -> Vec<u32> {
    let (is_return_stored, mut busy) = (on_stack(program), vec![0; program.steps.len()]);
    let mut solver = Solver::new(program, &is_return_stored, &mut busy);
    // In rounds, so that a function learns many things at a visit.
    let mut below = 0;
    while let Some(&function) = solver.pending.range(..below).next_back().or(solver.pending.last()) {
        solver.pending.remove(&function);
        solver.visit(function);
        below = function;
    }
    let mut first = 0;
    for block in &solver.blocks {
        let (Live { read, held, unsure }, last) = (block.before_last, block.last as usize);
        let Summary { written, spoilt, .. } = solver.functions[program.steps[last].function as usize];
        let usable = COMMON | written & (TEMPORARIES | EXPECTED & !spoilt & !(1 << FRAME_POINTER));
        let mut live = read | held | unsure;
        for index in (first..last + 1).rev() {
            if index < last {
                live = live & !program.steps[index].writes | program.steps[index].reads;
            }
            // A debugger must still find the function's own return address.
            busy[index] = live | !usable | u32::from(!is_return_stored[index]) << RA;
        }
        first = last + 1;
    }
    busy
}

/// The registers that some steps write, and those of them that are not first stored on the stack.
fn written_and_spoilt(steps: &[Step]) -> (u32, u32) {
    let (mut written, mut saved) = (0, 0);
    for step in steps.iter().filter(|step| step.flow == Flow::Next) {
        if step.instruction.rs1 == SP && step.is_store() {
            saved |= step.reads & !written;
        }
        written |= step.writes;
    }
    (written, written & !saved)
}

impl<'s> Solver<'s> {
    /// `block_of` is room for a number for each step.
    fn new(program: &'s Program, is_return_stored: &'s [bool], block_of: &mut [u32]) -> Self {
        let (mut blocks, mut functions) = (Vec::new(), Vec::with_capacity(program.functions.len()));
        for function in &program.functions {
            let (steps, mut next, first) = (&program.steps[function.steps.clone()], function.steps.start, blocks.len());
            for steps in steps.chunk_by(|step, after| step.flow == Flow::Next && !after.is_entered) {
                let effect = |(reads, writes): (u32, u32), it: &Step| (reads | it.reads & !writes, writes | it.writes);
                let (reads, writes) = steps[..steps.len() - 1].iter().fold((0, 0), effect);
                block_of[next] = blocks.len() as u32;
                next += steps.len();
                let (last, destination, live) = (next as u32 - 1, Index::new(None), Live::default());
                let is_listed = steps[0].is_listed;
                blocks.push(Block {
                    last,
                    destination,
                    reads,
                    writes,
                    is_listed,
                    is_called: false,
                    is_looped_to: is_listed,
                    live,
                    before_last: live,
                });
            }
            let ((written, spoilt), is_rewritable) =
                (written_and_spoilt(steps), program.codes[function.code].is_rewritable);
            functions.push(Summary {
                blocks: first..blocks.len(),
                written,
                spoilt,
                spared: ARGUMENTS & if is_rewritable { !spoilt } else { !0 },
                has_table: is_rewritable && blocks[first + 1..].iter().any(|block| block.is_listed),
                ..Summary::default()
            });
        }
        for index in 0..blocks.len() {
            let step = &program.steps[blocks[index].last as usize];
            let to = step.destination.get().map(|to| block_of[to] as usize);
            let other = step.destination.get().map_or(step.function, |to| program.steps[to].function);
            blocks[index].destination = Index::new(to);
            let summary = &mut functions[other as usize];
            match to {
                Some(to) if other == step.function => blocks[to].is_looped_to |= to <= index,
                Some(to) => {
                    blocks[to].is_called |= step.flow.is_call();
                    let others = if step.flow.is_call() { &mut summary.callers } else { &mut summary.jumpers };
                    if others.last() != Some(&step.function) {
                        others.push(step.function);
                    }
                }
                None => {}
            }
        }
        for (index, [function, next]) in program.functions.array_windows().enumerate() {
            let runs_on = function.code == next.code && !program.codes[function.code].is_rewritable;
            functions[index + 1].jumpers.extend(runs_on.then_some(index as u32));
        }
        Self { program, is_return_stored, blocks, pending: (0..functions.len()).collect(), functions }
    }

    fn visit(&mut self, function: usize) {
        let (mut has_grown, mut concerns_callers) = (false, false);
        loop {
            let range = self.functions[function].blocks.clone();
            let listed = self.blocks[range.clone()].iter().filter(|block| block.is_listed);
            let (listed, mut is_settled) = (listed.fold(Live::default(), |all, block| all | block.live), true);
            for index in range.rev() {
                let step = &self.program.steps[self.blocks[index].last as usize];
                let after = self.after_last(function, index, listed).before(step.reads, step.writes);
                let block = &mut self.blocks[index];
                block.before_last = Live { read: after.read | u32::from(step.flow == Flow::Opaque) << RA, ..after };
                let live = block.live | block.before_last.before(block.reads, block.writes);
                if live != block.live {
                    (has_grown, is_settled) = (true, is_settled && !block.is_looped_to);
                    concerns_callers |= block.is_called && live.for_caller() != block.live.for_caller();
                    block.live = live;
                }
            }
            if is_settled {
                break;
            }
        }
        let Summary { callers, jumpers, .. } = &self.functions[function];
        for (others, is_concerned) in [(callers, concerns_callers), (jumpers, has_grown)] {
            self.pending.extend(others.iter().take_while(|_| is_concerned).map(|&it| it as usize));
        }
    }

    fn function_of(&self, block: usize) -> usize {
        self.program.steps[self.blocks[block].last as usize].function as usize
    }

    fn hold(&mut self, function: usize, registers: u32) {
        if registers & !self.functions[function].held != 0 {
            self.functions[function].held |= registers;
            self.pending.insert(function);
        }
    }

    /// What is live as a function jumps, or runs on, to a block.
    fn on_going_to(&mut self, function: usize, block: usize) -> Live {
        let Summary { ref blocks, held, .. } = self.functions[function];
        if blocks.contains(&block) {
            return self.blocks[block].live;
        }
        self.hold(self.function_of(block), held);
        Live { held, ..self.blocks[block].live } | Live { unsure: EXPECTED, ..Live::default() }
    }

    /// What is live once the last step of a block is done. `listed` is so at the labels that tables hold.
    fn after_last(&mut self, function: usize, block: usize, listed: Live) -> Live {
        let (program, Block { last, destination, .. }) = (self.program, &self.blocks[block]);
        let (last, destination) = (*last as usize, destination.get());
        let Summary { ref blocks, written, held, has_table, .. } = self.functions[function];
        let (step, leaving) = (&program.steps[last], Live { held, ..Live::default() });
        let runs_on = |code: &Code| last + 1 < code.steps.end && !code.is_rewritable;
        let next = match step.flow {
            flow if !flow.goes_on() => Live::default(),
            _ if block + 1 < blocks.end => self.blocks[block + 1].live,
            flow if flow.is_call() => Live::default(),
            _ if runs_on(program.code_of(last)) => self.on_going_to(function, block + 1),
            _ => Live::unknown(TEMPORARIES) | leaving,
        };
        // Code that cannot be seen may be handed any temporary that this function sets.
        let handed = PASSED | written & TEMPORARIES;
        match (step.flow, destination) {
            (Flow::Next, _) => next,
            (Flow::Branch | Flow::Jump, Some(to)) => next | self.on_going_to(function, to),
            (Flow::Branch | Flow::Jump, None) => next | Live::unknown(PASSED) | leaving,
            (Flow::Call(RA), Some(to)) => {
                let callee = self.function_of(to);
                let spared = self.functions[callee].spared;
                let (read, held, unsure) =
                    (next.read & TEMPORARIES, next.held & (spared | !ARGUMENTS), next.unsure & spared);
                self.hold(callee, read | held | unsure);
                Live { read, held, unsure: unsure | EXPECTED } | self.blocks[to].live.for_caller()
            }
            (Flow::Call(RA), None) => Live { unsure: PASSED | EXPECTED, ..next },
            (Flow::IndirectCall, _) => Live { unsure: handed | EXPECTED, ..next },
            // Such helpers have conventions of their own; the usual ones save `ra`.
            (Flow::Call(_), Some(to)) => {
                self.hold(self.function_of(to), (next.read | next.held | next.unsure) & TEMPORARIES & !step.writes);
                next | Live::unknown(TEMPORARIES & !ARGUMENTS) | self.blocks[to].live.for_caller()
            }
            // The code that was interrupted expects everything as it left it.
            (Flow::Opaque, _) if step.ends_trap() => Live { read: FOLLOWED, ..Live::default() },
            (Flow::Call(_) | Flow::Opaque, _) => next | Live::unknown(TEMPORARIES),
            (Flow::Return, _) => Live { unsure: EXPECTED, ..leaving },
            // A compiler restores `ra` before a tail call, so this jump goes through a table.
            (Flow::IndirectJump, _) if has_table && self.is_return_stored[last] => listed | leaving,
            // A helper returns through the `t0` that it was given.
            (Flow::IndirectJump, _) if step.reads & !written == 1 << T0 => listed | Live::unknown(0) | leaving,
            (Flow::IndirectJump, _) => listed | Live::unknown(handed) | leaving,
        }
    }
}
