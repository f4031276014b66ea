//! All the code of the link as steps, with where each one may go next.
//!
//! A section is rewritten only if every byte of it is a known instruction, and every way into and out of it is
//! accounted for. The others are decoded too, because what they do with registers matters to their callees.

use std::ops::Range;

use barelink_isa::riscv::{Instruction, Op};

use super::decode::Decoder;
use crate::bytes::Map;
use crate::ids::SectionId;
use crate::input::Relocations;
use crate::shrink::Technique;
use crate::shrink::debug::Handlers;
use crate::shrink::survey::Survey;
use crate::shrink::work::{Trial, Work};
use crate::symbols::{Definition, Site};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Next,
    Branch,
    Jump,
    /// With the link register.
    Call(u8),
    Return,
    IndirectJump,
    IndirectCall,
    /// A trap, a return from one, or an unknown instruction: any register may be read.
    Opaque,
}

/// An instruction, or an `auipc` with the one that completes it.
#[derive(Clone, Copy)]
pub struct Step {
    /// The second of a pair.
    pub instruction: Instruction,
    pub reads: u32,
    pub writes: u32,
    pub offset: u32,
    /// In the input, and in the latest layout.
    pub length: u8,
    pub size: u8,
    pub address: u64,
    pub flow: Flow,
    /// The step that a direct transfer goes to.
    pub destination: Option<u32>,
    pub function: u32,
    /// The index of its first relocation.
    pub relocation: Option<u32>,
    /// Control can come here from somewhere other than the step before.
    pub is_entered: bool,
    /// A table holds its address.
    pub is_listed: bool,
    /// It is a transfer that becomes a [`Jump`](super::Jump).
    pub is_jump: bool,
}

impl Step {
    pub fn is_nop(&self) -> bool {
        self.instruction.op == Op::Addi && self.instruction.rd == 0
    }
}

/// A function, or a whole section that has none.
pub struct Function {
    pub steps: Range<usize>,
    pub code: usize,
    /// Code takes its address.
    pub is_pointed_at: bool,
}

pub struct Code {
    pub id: SectionId,
    pub steps: Range<usize>,
    /// As the input has them.
    pub relocations: Relocations,
    pub is_rewritable: bool,
    pub is_compressed: bool,
}

pub struct Program {
    pub codes: Vec<Code>,
    pub functions: Vec<Function>,
    pub steps: Vec<Step>,
    pub is_64: bool,
    /// Whether jumps may get shorter than the plain link makes them.
    pub is_relaxing: bool,
    position_of: Map<SectionId, usize>,
}

impl Program {
    pub fn of(work: &Work, facts: &Survey, trial: &Trial) -> Self {
        let is_code =
            |&id: &SectionId| work.section(id).is_code() && (1..1 << 30).contains(&work.section(id).data.len());
        let sections: Vec<_> = work.allocated().filter(is_code).collect();
        let mut program = Self {
            codes: Vec::with_capacity(sections.len()),
            functions: Vec::new(),
            steps: Vec::with_capacity(sections.iter().map(|&id| work.section(id).data.len() / 2).sum()),
            is_64: work.loaded.format.encoding().is_64,
            is_relaxing: work.options.shrink.allows(Technique::Relax),
            position_of: sections.iter().copied().zip(0..).collect(),
        };
        let mut decoder = Decoder::new(work, facts);
        sections.into_iter().for_each(|id| decoder.add(&mut program, id));
        program.measure(work, trial);
        program.connect(work, &Handlers::of(&work.view(trial)));
        program
    }

    /// The position among the codes of a section, or of what it was folded into.
    pub fn position(&self, work: &Work, id: SectionId) -> Option<usize> {
        self.position_of.get(&work.shapes.edit(id).and_then(|edit| edit.same_as).unwrap_or(id)).copied()
    }

    pub fn function_of(&self, step: usize) -> &Function {
        &self.functions[self.steps[step].function as usize]
    }

    pub fn code_of(&self, step: usize) -> &Code {
        &self.codes[self.function_of(step).code]
    }

    /// The step that starts at an input offset.
    pub fn find(&self, position: usize, offset: u64) -> Option<usize> {
        let range = self.codes[position].steps.clone();
        let steps = &self.steps[range.clone()];
        // No step is shorter than two bytes, so the start of a function is found at once.
        let steps = &steps[..steps.len().min((offset / 2).saturating_add(1) as usize)];
        Some(range.start + steps.binary_search_by_key(&offset, |step| step.offset.into()).ok()?)
    }

    /// Takes the addresses and sizes from a layout.
    pub fn measure(&mut self, work: &Work, trial: &Trial) {
        for code in &self.codes {
            let pieces = trial.shapes.edit(code.id).map_or(&[][..], |edit| &edit.pieces);
            let (base, mut index) = (work.view(trial).layout.addresses[code.id], 0);
            let mut place = |offset: u32| {
                index += pieces.iter().skip(index + 1).take_while(|piece| piece.input <= offset).count();
                pieces.get(index).map_or(offset, |it| it.output + if it.is_kept() { offset - it.input } else { 0 })
            };
            for step in &mut self.steps[code.steps.clone()] {
                let start = place(step.offset);
                step.size = (place(step.offset + u32::from(step.length)) - start) as u8;
                step.address = base.wrapping_add(start.into());
            }
        }
    }

    /// The place of a step, as a symbol.
    pub fn label(&self, step: usize) -> Definition {
        let (site, value) = (Site::Section(self.code_of(step).id), self.steps[step].offset.into());
        Definition { site, value, ..Definition::default() }
    }
}
