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
mod districts;
mod encode;
mod frame;
mod global_pointer;
mod install;
mod jump;
mod liveness;
mod merges;
pub mod precautions;
mod program;
mod repeats;
mod return_address;
mod runs;
mod saves;
mod sharing;
mod shifts;
mod small_data;
mod springboards;
mod step;
mod tokens;
mod ways;

use barelink_diag::Result;

pub use arguments::is_only_handed_on;
pub use body::Body;
pub use calls::Calls;
pub use frame::Frame;
pub use jump::{Jump, Labels};

use super::survey::Survey;
use super::work::{Trial, Work};
use super::{Progress, Technique};
use crate::ids::SectionId;
use crate::target::{GLOBAL_POINTER, RISCV_COMPRESSED};
use program::Program;
use sharing::Shared;

/// Two such distances, and all that is added between, stay within the megabyte that `jal` reaches.
const NEARBY: u32 = 400 << 10;
/// The reach of `c.j` and `c.jal`.
const SHORT_REACH: u32 = 2048;

pub fn is_compressed(work: &Work, id: SectionId) -> bool {
    work.loaded.inputs.file_of(id).elf_flags & RISCV_COMPRESSED != 0
}

pub(super) fn shrink(work: &mut Work, facts: &mut Survey, progress: &mut Progress) -> Result<Vec<Body>> {
    if work.options.no_relax {
        return Ok(Vec::new());
    }
    let mut program = Program::of(work, facts, &progress.trial);
    let measured = progress.trial.flash;
    progress.run(work, Technique::SmallData, |work, trial| {
        small_data::order(work, facts, trial, &mut program);
        Ok(false)
    })?;
    if progress.trial.flash != measured {
        program.measure(work, &progress.trial);
    }

    precautions::keep_off_gp_until_it_is_set(work, facts, &mut program);

    // Most compilers leave so little to relax that the search need not wait for a layout.
    let (before, mut relaxed) = (progress.trial.flash, program.foreseen_relaxation());
    let saved = |trial: &Trial| before.wrapping_sub(trial.flash) as i64;
    if relaxed as u64 > before / 128 {
        program.install(work, &[]);
        work.update(&mut progress.trial)?;
        program.measure(work, &progress.trial);
        relaxed = saved(&progress.trial);
    }
    let Shared { mut bodies, tails, shifts } = sharing::share(work, facts, &progress.trial, &program);
    work.update(&mut progress.trial)?;
    // One layout serves these techniques. What the others do not account for is put down to the last.
    let [tails, shifts] = [tails, shifts].map(|part| part.saving(&work.view(&progress.trial), &program));
    let mut shares = vec![(Technique::Relax, relaxed + shifts), (Technique::Tails, tails), (Technique::Outline, 0)];
    shares.retain(|share| work.options.shrink.allows(share.0));
    let rest = saved(&progress.trial) - shares.iter().map(|share| share.1).sum::<i64>();
    if let Some(share) = if bodies.is_empty() { shares.first_mut() } else { shares.last_mut() } {
        share.1 += rest;
    }
    progress.savings.append(&mut shares);

    progress.run(work, Technique::Springboards, |work, trial| {
        Ok(springboards::add(work, facts, trial, &program, &mut bodies))
    })?;
    Ok(bodies)
}
