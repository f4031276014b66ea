//! Shortens the pairs of shifts that widen a number.
//!
//! GCC passes the half-way value through a third register, and so neither shift has a 16-bit form. Nobody else reads
//! that value, so the result's own register can hold it.

use barelink_isa::riscv::Op;

use super::districts::District;
use super::encode;
use super::install::Replacement;
use super::jump::{Escort, Jump, Labels};
use super::tokens::Token;

/// The pairs among the steps that `tokens` still has.
pub fn find(District { program, steps, busy, base, .. }: District, tokens: &[Token]) -> Vec<Replacement> {
    let pairs = steps.array_windows().enumerate().filter_map(|(index, [first, second, _])| {
        let (left, right) = (&first.instruction, &second.instruction);
        if left.op != Op::Slli
            || !matches!(right.op, Op::Srli | Op::Srai)
            || right.rs1 != left.rd
            || right.rd == left.rd
        {
            return None;
        }
        let (own, next) = (tokens[index], tokens[index + 1]);
        let is_free = own.ways != 0 && next.ways != 0 && !next.is_first && own.is_compressed;
        if !is_free || first.function != steps[index + 2].function || busy[index + 2] & first.writes != 0 {
            return None;
        }
        let (mut before, length) = (Vec::new(), second.end() - first.offset);
        encode::shift(left.op, right.rd, left.rs1, left.imm, &mut before);
        encode::shift(right.op, right.rd, right.rd, right.imm, &mut before);
        (before.len() < length as usize).then(|| {
            let escort = Some(&*Box::leak(Box::new(Escort { before, after: Vec::new() })));
            let jump = Jump { labels: Labels::LinesLead, escort, ..Jump::nothing(program.label(base + index), length) };
            Replacement { start: base + index, count: 2, jump }
        })
    });
    pairs.collect()
}
