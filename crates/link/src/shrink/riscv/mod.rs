//! Rewrites RISC-V code: shorter jumps, shared tails, outlined runs and springboards.
//!
//! No input byte changes its offset. Whatever is replaced becomes a [`Jump`], which relaxation shortens like any call,
//! and what it jumps to is a small added section, a [`Body`].

mod anchors;
mod arguments;
mod body;
mod calls;
mod connect;
mod decode;
mod install;
mod jump;
mod liveness;
pub mod precautions;
mod program;
mod repeats;
mod small_data;
mod springboards;
mod tokens;

use barelink_diag::Result;

pub use arguments::is_only_handed_on;
pub use body::{Body, Frame};
pub use calls::Calls;
pub use jump::{Jump, Labels};

use super::survey::Survey;
use super::work::Work;
use super::{Progress, Technique};
use crate::bytes::Map;
use crate::ids::SectionId;
use program::Program;
use tokens::Way;

const GLOBAL_POINTER: &[u8] = b"__global_pointer$";

/// Two such distances, and all that is added between, stay within the megabyte that `jal` reaches.
const NEARBY: u64 = 400 << 10;
/// The reach of `c.j` and `c.jal`.
const SHORT_REACH: u64 = 2048;

pub fn is_compressed(work: &Work, id: SectionId) -> bool {
    const EF_RISCV_RVC: u32 = 1;
    work.loaded.inputs.file_of(id).elf_flags & EF_RISCV_RVC != 0
}

pub(super) fn shrink(work: &mut Work, facts: &mut Survey, progress: &mut Progress) -> Result<Vec<Body>> {
    let mut bodies = Vec::new();
    if work.options.no_relax {
        return Ok(bodies);
    }
    progress.run(work, Technique::SmallData, |work, trial| {
        small_data::order(work, facts, trial);
        Ok(false)
    })?;

    let mut program = Program::of(work, facts, &progress.trial);
    program.codes.iter().filter(|code| code.is_rewritable).for_each(|code| program.install(work, code, &[]));
    progress.run(work, Technique::Relax, |_, _| Ok(true))?;

    program.measure(work, &progress.trial);
    let repeats = repeats::find(work, facts, &progress.trial, &program);
    let (tails, runs) = repeats.into_iter().partition::<Vec<_>, _>(|repeat| repeat.way == Way::Tail);
    let mut replaced = Vec::new();
    for (technique, repeats) in [(Technique::Tails, tails), (Technique::Outline, runs)] {
        progress.run(work, technique, |work, _| {
            let (mut added, mut is_changed) = (Map::<_, Vec<_>>::default(), vec![false; program.codes.len()]);
            for repeat in &repeats {
                let body = Body::outline(work, facts, &program, repeat, bodies.len());
                for place in &repeat.places {
                    replaced.push(body.entry(&program, repeat, place));
                    is_changed[program.function_of(place.start).code] = true;
                }
                added.entry(repeat.anchor.1).or_default().push(body.section);
                bodies.push(body);
            }
            work.insert(&added, false);
            replaced.sort_by_cached_key(|replacement| replacement.start);
            for (code, _) in program.codes.iter().zip(is_changed).filter(|entry| entry.1) {
                program.install(work, code, &replaced);
            }
            Ok(!repeats.is_empty())
        })?;
    }
    progress.run(work, Technique::Springboards, |work, trial| {
        Ok(springboards::add(work, facts, trial, &program, &mut bodies))
    })?;
    Ok(bodies)
}
