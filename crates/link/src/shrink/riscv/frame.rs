//! The stack frame at each instruction of the code that the linker adds.

use barelink_isa::riscv::SP;

use super::program::Program;
use super::step::{Flow, Framing, Step};

/// How to get back to the caller's registers.
#[derive(Clone, PartialEq, Eq)]
pub struct Frame {
    /// The caller's `sp` is this register plus `size`.
    pub base: u8,
    pub size: i32,
    /// Registers by their DWARF numbers, each with its offset from the caller's `sp`.
    pub saved: Vec<(u8, i32)>,
}

impl Default for Frame {
    fn default() -> Self {
        Self { base: SP, size: 0, saved: Vec::new() }
    }
}

impl Frame {
    /// The frame before a step of a function's last ones: the caller's registers are what those steps will leave.
    fn before(mut self, step: &Step) -> Self {
        match step.framing() {
            Framing::Adjusts(by) => self.size += by,
            Framing::Restores(register, offset) if self.saved.iter().all(|saved| saved.0 != register) => {
                self.saved.push((register, offset - self.size));
            }
            _ => {}
        }
        self
    }

    /// The frame on arriving at a step by a jump. It is empty, unless that is a shared epilogue such as libgcc's.
    pub(super) fn on_arriving(program: &Program, step: usize) -> Self {
        let is_epilogue = |it: &&Step| matches!(it.framing(), Framing::Restores(..) | Framing::Adjusts(1..));
        let steps: Vec<_> = program.steps[step..].iter().take_while(is_epilogue).collect();
        steps.into_iter().rev().fold(Self::default(), |frame, step| frame.before(step))
    }
}

/// Each frame holds from its input offset on.
pub fn frames_of_tail(program: &Program, steps: &[Step]) -> Vec<(u32, Frame)> {
    let destination = steps.last().and_then(|last| last.destination.get());
    let mut frame = destination.map_or_else(Frame::default, |to| Frame::on_arriving(program, to));
    let mut frames = Vec::new();
    for step in steps.iter().rev() {
        frame = frame.before(step);
        frames.push((step.offset, frame.clone()));
    }
    frames.reverse();
    frames
}

/// The caller is taken to stand at the start of the run, so the frame undoes what the run has done so far.
pub fn frames_of_call(steps: &[Step]) -> Vec<(u32, Frame)> {
    let (mut frame, mut written) = (Frame::default(), 0_u64);
    let mut frames = vec![(steps[0].offset, frame.clone())];
    for step in steps.iter().filter(|step| step.flow == Flow::Next) {
        match step.framing() {
            Framing::Adjusts(by) => frame.size -= by,
            Framing::Saves(register, offset) if written >> register & 1 == 0 => {
                frame.saved.push((register, offset - frame.size));
                written |= 1 << register;
            }
            _ => written |= u64::from(step.writes),
        }
        if frames.last().is_some_and(|last| last.1 != frame) {
            frames.push((step.end(), frame.clone()));
        }
    }
    frames
}
