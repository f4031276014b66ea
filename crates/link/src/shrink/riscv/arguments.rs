//! Recognises code that takes an address only to hand it to a function of another file.
//!
//! Neither side can then have relied on how the address is aligned: the caller does not look at it, and the callee was
//! compiled without knowing it.

use barelink_isa::riscv::{A0, Instruction, Op, decode_bytes};

use crate::ids::SectionId;
use crate::input::{RawSite, Relocation};
use crate::shrink::work::Work;
use crate::target::riscv_types as types;

/// How far after the address the call is looked for.
const MOST_INSTRUCTIONS: usize = 12;

/// Whether relocation `index` of section `id` is part of such code.
pub fn is_only_handed_on(work: &Work, id: SectionId, index: usize) -> bool {
    let (section, file) = (work.section(id), work.loaded.inputs.file_of(id));
    let width = if work.loaded.format.encoding().is_64 { 64 } else { 32 };
    let decoded = |offset: u64| decode_bytes(section.data.get(usize::try_from(offset).ok()?..)?, width);
    let is_argument = |it: &Instruction| it.op == Op::Addi && (A0..A0 + 6).contains(&it.rd);
    let is_foreign = |call: &Relocation| {
        // Link-time optimisation hides what it shares between its partitions, whose code knows of each other.
        file.symbol(call.symbol).is_some_and(|callee| callee.site == RawSite::Undefined && callee.other == 0)
    };
    let reaches_call = |start: u64, register: u8| {
        let (mut later, mut at) = ((index..).map_while(|it| section.relocations().get(it)).peekable(), start);
        for _ in 0..MOST_INSTRUCTIONS {
            while later.next_if(|it| it.offset < at).is_some() {}
            if let Some(call) = later.next_if(|it| it.offset == at && matches!(it.kind, types::CALL | types::CALL_PLT))
            {
                // A helper that links through another register keeps the arguments, and returns to code that may use them.
                return is_foreign(&call) && decoded(at + 4).is_some_and(|jump| jump.rd <= 1);
            }
            let goes_on =
                |it: &Instruction| !it.is_conditional_branch() && !matches!(it.op, Op::Jal | Op::Jalr | Op::Unknown);
            match decoded(at).filter(|it| goes_on(it) && it.reads() >> register & 1 == 0) {
                Some(other) => at += u64::from(other.size),
                None => return false,
            }
        }
        false
    };
    let Some(Relocation { offset, kind, .. }) = section.relocations().get(index) else { return false };
    match (kind, decoded(offset)) {
        // Each use of it has a relocation of its own.
        (types::HI20, _) => true,
        (types::LO12_I, Some(lower)) => is_argument(&lower) && reaches_call(offset + 4, lower.rd),
        (types::PCREL_HI20, Some(upper)) => decoded(offset + 4).is_some_and(|lower| {
            is_argument(&lower) && [lower.rd, lower.rs1] == [upper.rd; 2] && reaches_call(offset + 8, lower.rd)
        }),
        _ => false,
    }
}
