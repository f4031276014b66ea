//! All the code of the link as steps, with where each one may go next.
//!
//! A section is rewritten only if every byte of it is a known instruction, and every way into and out of it is
//! accounted for. The others are decoded too, because what they do with registers matters to their callees.

use std::ops::Range;

use super::decode::Decoder;
use super::jump::Target;
use super::step::Step;
use crate::bytes::Map;
use crate::ids::SectionId;
use crate::input::Relocations;
use crate::shrink::Technique;
use crate::shrink::debug::Handlers;
use crate::shrink::survey::Survey;
use crate::shrink::work::{Trial, Work};
use crate::target::riscv_types as types;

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
    /// A function in it may have been aligned on purpose, with no relocation to say so.
    pub may_hide_alignment: bool,
}

impl Code {
    /// Whether the assembler allows a relocation to be relaxed.
    pub fn is_marked(&self, relocation: usize) -> bool {
        self.relocations.get(relocation + 1).is_some_and(|next| next.kind == types::RELAX)
    }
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
        self.position_of.get(&work.shapes.survivor(id)).copied()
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
                while pieces.get(index + 1).is_some_and(|piece| piece.input <= offset) {
                    index += 1;
                }
                pieces.get(index).map_or(offset, |it| it.output + if it.is_kept() { offset - it.input } else { 0 })
            };
            let mut start = 0;
            for step in &mut self.steps[code.steps.clone()] {
                let end = place(step.end());
                (step.address, step.size) = ((base as u32).wrapping_add(start), (end - start) as u8);
                start = end;
            }
        }
    }

    /// The place of a step, for a jump to go to.
    pub fn label(&self, step: usize) -> Target {
        (self.code_of(step).id, self.steps[step].offset)
    }
}
