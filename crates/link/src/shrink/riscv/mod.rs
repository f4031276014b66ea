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
use crate::target::{GLOBAL_POINTER, RISCV_COMPRESSED};
use program::Program;
use repeats::Repeat;
use tokens::Way;

/// Two such distances, and all that is added between, stay within the megabyte that `jal` reaches.
const NEARBY: u64 = 400 << 10;
/// The reach of `c.j` and `c.jal`.
const SHORT_REACH: u64 = 2048;

pub fn is_compressed(work: &Work, id: SectionId) -> bool {
    work.loaded.inputs.file_of(id).elf_flags & RISCV_COMPRESSED != 0
}

pub(super) fn shrink(work: &mut Work, facts: &mut Survey, progress: &mut Progress) -> Result<Vec<Body>> {
    if work.options.no_relax {
        return Ok(Vec::new());
    }
    progress.run(work, Technique::SmallData, |work, trial| {
        small_data::order(work, facts, trial);
        Ok(false)
    })?;

    let mut program = Program::of(work, facts, &progress.trial);
    program.install(work, |code| code.is_rewritable, &[]);
    progress.run(work, Technique::Relax, |_, _| Ok(true))?;

    program.measure(work, &progress.trial);
    let mut repeats = repeats::find(work, facts, &progress.trial, &program);
    repeats.sort_by_key(|repeat| repeat.way != Way::Tail);
    let mut bodies = replace(work, facts, &program, &repeats);
    // One layout serves both techniques. What the tails do not account for is put down to outlining.
    let before = progress.trial.flash;
    if !repeats.is_empty() {
        progress.trial = work.try_layout()?;
    }
    let saved = before.wrapping_sub(progress.trial.flash) as i64;
    let tails = repeats.iter().zip(&bodies).filter(|(repeat, _)| repeat.way == Way::Tail);
    let by_tails = match work.options.shrink.allows(Technique::Outline) {
        true => tails.map(|(repeat, body)| body.saving(&work.view(&progress.trial), &program, repeat)).sum(),
        false => saved,
    };
    let shares = [(Technique::Tails, by_tails), (Technique::Outline, saved - by_tails)];
    progress.savings.extend(shares.into_iter().filter(|share| work.options.shrink.allows(share.0)));

    progress.run(work, Technique::Springboards, |work, trial| {
        Ok(springboards::add(work, facts, trial, &program, &mut bodies))
    })?;
    Ok(bodies)
}

/// Gives each repeat its body, and each of its places a jump to that.
fn replace(work: &mut Work, facts: &mut Survey, program: &Program, repeats: &[Repeat]) -> Vec<Body> {
    let (mut bodies, mut added, mut replaced) = (Vec::new(), Map::<_, Vec<_>>::default(), Vec::new());
    for repeat in repeats {
        let body = Body::outline(work, facts, program, repeat, bodies.len());
        replaced.extend(repeat.places.iter().map(|place| body.entry(program, repeat, place)));
        added.entry(repeat.anchor.1).or_default().push(body.section);
        bodies.push(body);
    }
    work.insert(&added, false);
    replaced.sort_by_cached_key(|replacement| replacement.start);
    let first_from = |step: usize| replaced.partition_point(|it| it.start < step);
    program.install(work, |code| first_from(code.steps.start) < first_from(code.steps.end), &replaced);
    bodies
}
