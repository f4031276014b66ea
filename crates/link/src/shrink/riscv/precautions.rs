//! Two slips that a plain link may let pass, by the luck of its addresses. They must not start to matter when code
//! and data move.

use barelink_image::elf::abi;

use super::program::Program;
use crate::ids::SectionId;
use crate::input::{Relocation, Relocations};
use crate::shrink::survey::Survey;
use crate::shrink::work::Work;
use crate::target::riscv_types as types;

/// `mret` and `sret`.
const TRAP_RETURNS: [u32; 2] = [0x3020_0073, 0x1020_0073];

/// `mtvec` takes only multiples of four, and GCC's `interrupt` attribute does not ask for that.
pub fn align_handlers(work: &mut Work, facts: &Survey) {
    let returns = |bytes: &[u8]| TRAP_RETURNS.iter().any(|it| bytes == it.to_le_bytes());
    let is_handler =
        |&id: &SectionId| facts[id].is_compiled && work.section(id).data.windows(4).step_by(2).any(returns);
    for id in work.code().filter(is_handler).collect::<Vec<_>>() {
        let section = &mut work.loaded.inputs.sections[id];
        section.alignment_log2 = section.alignment_log2.max(2);
    }
}

/// Start-up code may take an address, such as that of the stack, before it sets gp.
pub(super) fn keep_off_gp_until_it_is_set(work: &mut Work, facts: &Survey, program: &mut Program) {
    let Some(gp) = work.loaded.symbols.find(super::GLOBAL_POINTER) else { return };
    for code in &mut program.codes {
        let file = work.loaded.inputs.file_of(code.id);
        let is_setting = |it: &Relocation| is_address(it.kind) && file.global(it.symbol) == Some(gp);
        let Some(setting) = code.relocations.iter().find(is_setting) else { continue };
        let symbols = &facts[code.id].symbols;
        let function = symbols.iter().rfind(|it| it.kind == abi::STT_FUNC && it.offset <= setting.offset);
        let early = function.map_or(0, |function| function.offset)..setting.offset;
        work.set_relocations(code.id, with_fixed_addresses(code.relocations, |offset| early.contains(&offset)));
        code.relocations = work.section(code.id).relocations();
    }
}

fn is_address(kind: u32) -> bool {
    (types::PCREL_HI20..=types::LO12_S).contains(&kind)
}

/// Takes the marks for relaxation off the addresses at some offsets. All the relocations keep their indexes.
pub fn with_fixed_addresses(
    relocations: Relocations,
    is_wanted: impl Fn(u64) -> bool,
) -> impl Iterator<Item = Relocation> {
    let mut follows_address = false;
    relocations.iter().map(move |it| {
        let is_mark = std::mem::replace(&mut follows_address, is_address(it.kind)) && it.kind == types::RELAX;
        Relocation { kind: if is_mark && is_wanted(it.offset) { types::NONE } else { it.kind }, ..it }
    })
}
