//! Two slips that a plain link may let pass, by the luck of its addresses. They must not start to matter when code
//! and data move.

use crate::ids::{SectionId, SymbolId};
use crate::input::{Relocation, SymbolKind};
use crate::shrink::survey::{Facts, Survey};
use crate::shrink::work::Work;
use crate::target::riscv_types as types;

/// `mret` and `sret`.
const TRAP_RETURNS: [u32; 2] = [0x3020_0073, 0x1020_0073];

pub fn take(work: &mut Work, facts: &Survey) {
    let gp = work.loaded.symbols.find(super::GLOBAL_POINTER);
    for id in work.allocated().filter(|&id| work.section(id).is_code()).collect::<Vec<_>>() {
        if facts[id].is_compiled {
            align_handler(work, id);
        }
        if let Some(gp) = gp {
            keep_off_gp_until_it_is_set(work, &facts[id], id, gp);
        }
    }
}

/// `mtvec` takes only multiples of four, and GCC's `interrupt` attribute does not ask for that.
fn align_handler(work: &mut Work, id: SectionId) {
    let section = &mut work.loaded.inputs.sections[id];
    if section.data.windows(4).step_by(2).any(|bytes| TRAP_RETURNS.iter().any(|it| bytes == it.to_le_bytes())) {
        section.alignment_log2 = section.alignment_log2.max(2);
    }
}

/// Start-up code may take an address, such as that of the stack, before it sets gp.
fn keep_off_gp_until_it_is_set(work: &mut Work, facts: &Facts, id: SectionId, gp: SymbolId) {
    let (file, relocations) = (work.loaded.inputs.file_of(id), work.section(id).relocations());
    let Some(setting) = relocations.iter().find(|it| file.global(it.symbol) == Some(gp)) else { return };
    let function = facts.symbols.iter().rfind(|it| it.kind == SymbolKind::FUNCTION && it.offset <= setting.offset);
    let early = function.map_or(0, |function| function.offset)..setting.offset;
    let mut is_early_address = false;
    let stays = |it: &Relocation| {
        let is_address = (types::PCREL_HI20..=types::LO12_S).contains(&it.kind) && early.contains(&it.offset);
        !(std::mem::replace(&mut is_early_address, is_address) && it.kind == types::RELAX)
    };
    work.set_relocations(id, relocations.iter().filter(stays));
}
