//! Gives equal numbers to steps that can stand in for each other.

use barelink_image::elf::abi;

use super::program::{Code, Function, Program};
use super::step::Step;
use super::{GLOBAL_POINTER, NEARBY, ways};
use crate::bytes::Map;
use crate::ids::{SectionId, SymbolId};
use crate::shrink::survey::Survey;
use crate::shrink::work::{Trial, Work};
use crate::symbols::Site;
use crate::target::riscv_types as types;

#[derive(Clone, Copy, Default)]
pub struct Token {
    pub number: u32,
    /// A set of [`Way`](ways::Way)s; empty if the step stays.
    pub ways: u8,
    /// No run continues from the step before into this one.
    pub is_first: bool,
    /// Its function is open to change, and does not keep its variables in the frame.
    pub is_optimised: bool,
    /// Its file may have 16-bit instructions.
    pub is_compressed: bool,
}

/// A relocation's type, whether it may be relaxed, and its target.
type Reference = (u32, bool, Site, Option<SymbolId>, u64);

/// The tokens of a run of functions, from its first step on.
pub fn tokens(work: &Work, facts: &Survey, trial: &Trial, program: &Program, functions: &[Function]) -> Vec<Token> {
    // So far from gp and from zero that no `lui` for it will ever go.
    let gp = work.view(trial).address_of(GLOBAL_POINTER).unwrap_or(0);
    let is_remote = |id: SectionId| {
        let Some(output) = work.plan.output_of[id].map(|output| &trial.layout.outputs[output]) else { return false };
        let margin = trial.flash + output.size + u64::from(NEARBY);
        [0, gp, 1 << 32].into_iter().all(|base| output.address.0.abs_diff(base) > margin)
    };
    let first = functions[0].steps.start;
    let mut tokens = vec![Token::default(); functions[functions.len() - 1].steps.end - first];
    let (mut numbers, mut references) = (Map::default(), Map::default());
    for functions in functions.chunk_by(|a, b| a.code == b.code).filter(|it| program.codes[it[0].code].is_rewritable) {
        let code = &program.codes[functions[0].code];
        let (lone_addends, zone) = (find_lone_addends(code), facts[code.id].zone.unwrap_or(0));
        // What a step is, apart from its surroundings. `None` if it cannot leave its section.
        let mut identity = |step: &Step| match (step.destination.get(), step.relocation.get()) {
            (Some(destination), _) => Some([u32::MAX, destination as u32]),
            (None, None) => Some([step.number, 0]),
            (None, Some(index)) => {
                let relocation = code.relocations.get(index)?;
                let reference = reference(work, code, index)?;
                let is_movable = match relocation.kind {
                    types::HI20 | types::LO12_I | types::LO12_S => {
                        lone_addends[&relocation.symbol].is_some()
                            || matches!(reference.2, Site::Section(id) if is_remote(id))
                    }
                    kind => kind == types::PCREL_HI20 && step.length == 8,
                };
                let next = references.len() as u32 + 1;
                is_movable.then(|| [step.number, *references.entry(reference).or_insert(next)])
            }
        };
        for function in functions {
            let tokens = &mut tokens[function.steps.start - first..function.steps.end - first];
            ways::note(program, function, tokens);
            for (token, step) in tokens.iter_mut().zip(&program.steps[function.steps.clone()]) {
                let Some([form, target]) = (token.ways != 0).then(|| identity(step)).flatten() else {
                    token.ways = 0;
                    continue;
                };
                let (key, next) = ((form, target, zone, token.ways, code.is_compressed), numbers.len() as u32);
                (token.number, token.is_compressed) = (*numbers.entry(key).or_insert(next), code.is_compressed);
            }
        }
    }
    tokens
}

fn reference(work: &Work, code: &Code, index: usize) -> Option<Reference> {
    let relocation = code.relocations.get(index)?;
    let (target, addend) = work.referent(code.id, &relocation).unwrap_or_default();
    let (site, offset) = match target.site {
        Site::Section(id) if target.kind != abi::STT_SECTION || addend == 0 => {
            let (home, offset) = work.shapes.locate(id, target.value);
            (Site::Section(home), offset)
        }
        site => (site, target.value),
    };
    let absent = work.loaded.inputs.file_of(code.id).global(relocation.symbol).filter(|_| site == Site::Undefined);
    Some((relocation.kind, code.is_marked(index), site, absent, offset.wrapping_add_signed(addend)))
}

/// Relaxation judges a `lui` together with the users that it finds in its section. They may be parted only if they
/// all name the same address in the same way, so that each comes to the same decision alone.
fn find_lone_addends(code: &Code) -> Map<u32, Option<(i64, bool)>> {
    let mut lone = Map::default();
    for (index, relocation) in code.relocations.iter().enumerate() {
        if matches!(relocation.kind, types::HI20 | types::LO12_I | types::LO12_S) {
            let manner = Some((relocation.addend, code.is_marked(index)));
            let known = lone.entry(relocation.symbol).or_insert(manner);
            *known = known.filter(|_| *known == manner);
        }
    }
    lone
}
