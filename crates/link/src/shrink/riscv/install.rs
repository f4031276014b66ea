//! Hands a section's transfers, and the jumps that replace runs of its steps, to relaxation.

use barelink_isa::riscv::{Instruction, Op};

use super::jump::{Jump, Labels, Manner};
use super::program::{Code, Program};
use super::step::Flow;
use crate::input::Relocation;
use crate::parallel;
use crate::shrink::work::Work;
use crate::target::riscv_types as types;

/// A jump that stands for `count` steps.
#[derive(Clone, Copy)]
pub struct Replacement {
    pub start: usize,
    pub count: usize,
    pub jump: Jump,
}

impl Program {
    /// `replaced` is in order, and for the whole program.
    pub fn install(&self, work: &mut Work, replaced: &[Replacement]) {
        let (codes, shared): (Vec<_>, _) = (self.codes.iter().filter(|code| code.is_rewritable).collect(), &*work);
        let all = parallel::map(&codes, false, |code| {
            let jumps = self.jumps_of(code, replaced);
            (shared.encode_relocations(code.id, relocations_outside(code, &jumps)), jumps)
        });
        for (code, (relocations, jumps)) in codes.into_iter().zip(all) {
            work.set_encoded_relocations(code.id, relocations);
            work.loaded.shrunk.jumps.insert(code.id, jumps);
        }
    }

    /// The bytes that installing would save at once, going by the latest layout.
    pub fn foreseen_relaxation(&self) -> i64 {
        let steps = self.codes.iter().filter(|code| code.is_rewritable).flat_map(|code| code.steps.clone());
        let gain = |index: usize| {
            let (jump, count) = self.own_jump(index, true)?;
            let (steps, last) = (&self.steps[index..index + count], &self.steps[index + count - 1]);
            let distance = self.steps[last.destination.get()?].address.wrapping_sub(steps[0].address) as i32;
            let size = steps.iter().map(|step| i64::from(step.size)).sum::<i64>();
            Some((size - i64::from(jump.length - jump.saving_over(distance.into(), u32::MAX))).max(0))
        };
        steps.filter(|&index| self.steps[index].is_jump).filter_map(gain).sum()
    }

    fn jumps_of(&self, code: &Code, replaced: &[Replacement]) -> Vec<Jump> {
        let mut replaced = replaced[replaced.partition_point(|it| it.start < code.steps.start)..].iter().peekable();
        let (mut jumps, mut index) = (Vec::new(), code.steps.start);
        while index < code.steps.end {
            let found = match replaced.next_if(|it| it.start == index) {
                Some(it) => Some((it.jump, it.count)),
                None => self.own_jump(index, replaced.peek().is_none_or(|next| next.start != index + 1)),
            };
            jumps.extend(found.map(|found| found.0));
            index += found.map_or(1, |found| found.1);
        }
        jumps.shrink_to_fit();
        jumps
    }

    /// The jump for the transfer at `index`, and the number of steps that it replaces.
    pub fn own_jump(&self, index: usize, is_next_free: bool) -> Option<(Jump, usize)> {
        let (step, code) = (Some(&self.steps[index]).filter(|step| step.is_jump)?, self.code_of(index));
        let Instruction { op, rs1, rs2, .. } = step.instruction;
        let (mut destination, mut count) = (step.destination.get()?, 1);
        let manner = match step.flow {
            Flow::Call(link) => Manner::Always(link),
            Flow::Branch => {
                let order = [Op::Beq, Op::Bne, Op::Unknown, Op::Unknown, Op::Blt, Op::Bge, Op::Bltu, Op::Bgeu];
                let mut condition = order.iter().position(|&known| known == op)? as u8;
                // An assembler that could not be sure of the distance made it the opposite branch over a jump.
                let next = self.steps.get(index + 1).filter(|_| self.is_relaxing && destination == index + 2);
                let next = next.filter(|it| it.flow == Flow::Jump && it.is_jump && it.length == 4 && !it.is_entered);
                if let Some(far) = next.and_then(|next| next.destination.get())
                    && code.steps.contains(&far)
                    && is_next_free
                {
                    (condition, destination, count) = (condition ^ 1, far, 2);
                }
                Manner::If(condition, rs1, rs2)
            }
            _ => Manner::Always(0),
        };
        let length = self.steps[index..index + count].iter().map(|step| u32::from(step.length)).sum();
        let is_compressible = step.length == 2 || (code.is_compressed && manner.is_compressible(self.is_64));
        let jump = Jump {
            shortest: if self.is_relaxing || length == 8 { 2 } else { length as u8 },
            labels: if count > 1 { Labels::LinesLead } else { Labels::None },
            ..Jump::new(step.offset, length, self.label(destination), manner, is_compressible)
        };
        Some((jump, count))
    }
}

/// A jump takes the place of the relocations in its bytes.
fn relocations_outside(code: &Code, jumps: &[Jump]) -> impl Iterator<Item = Relocation> {
    let mut next = 0;
    code.relocations.iter().filter(move |relocation| {
        let is_before = |jump: &Jump| u64::from(jump.offset + jump.length) <= relocation.offset;
        // Relocations mostly come in order.
        if !jumps[..next].last().is_none_or(is_before) {
            next = jumps.partition_point(is_before);
        }
        next += jumps[next..].iter().take_while(|jump| is_before(jump)).count();
        relocation.kind == types::ALIGN || jumps.get(next).is_none_or(|it| relocation.offset < it.offset.into())
    })
}
