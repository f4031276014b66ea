//! Rewrites RISC-V code: shorter jumps, shared tails, outlined runs and springboards.
//!
//! No input byte changes its offset. Whatever is replaced becomes a [`Jump`], which relaxation shortens like any call,
//! and what it jumps to is a small added section, a [`Body`].

mod body;
mod calls;
mod jump;
mod liveness;
pub mod precautions;
mod program;
mod repeats;
mod small_data;
mod springboards;
mod tokens;

use barelink_diag::Result;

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

/// Two such distances, and all that is added between, stay within the megabyte that `jal` reaches.
const NEARBY: u64 = 400 << 10;
/// The reach of `c.j` and `c.jal`.
const SHORT_REACH: u64 = 2048;

pub fn is_compressed(work: &Work, id: SectionId) -> bool {
    const EF_RISCV_RVC: u32 = 1;
    work.loaded.inputs.file_of(id).elf_flags & EF_RISCV_RVC != 0
}

pub(super) fn shrink(work: &mut Work, facts: &mut Survey, progress: &mut Progress) -> Result<Vec<Body>> {
    let (switches, mut bodies) = (work.options.shrink, Vec::new());
    if work.options.no_relax {
        return Ok(bodies);
    }
    progress.run(work, Technique::SmallData, |work, trial| small_data::order(work, facts, trial).map(|()| false))?;

    let mut program = Program::decode(work, facts, &progress.trial);
    let mut replaced = Map::default();
    progress.run(work, Technique::Relax, |work, _| {
        program.install(work, &replaced);
        Ok(true)
    })?;

    program.measure(work, &progress.trial);
    let mut repeats = repeats::find(work, facts, &progress.trial, &program, switches);
    for technique in [Technique::Tails, Technique::Outline] {
        progress.run(work, technique, |work, _| {
            let mut added = Map::<_, Vec<_>>::default();
            for repeat in repeats.extract_if(.., |repeat| (repeat.way == Way::Tail) == (technique == Technique::Tails))
            {
                let body = Body::outline(work, facts, &program, &repeat, bodies.len());
                replaced.extend(repeat.places.iter().map(|place| (place.start, body.entry(&program, &repeat, place))));
                added.entry(repeat.anchor).or_default().push(body.section);
                bodies.push(body);
            }
            work.insert(&added, false);
            program.install(work, &replaced);
            Ok(true)
        })?;
    }
    progress.run(work, Technique::Springboards, |work, trial| {
        if work.loaded.shrunk.jumps.is_empty() {
            program.install(work, &replaced);
        }
        springboards::add(work, facts, trial, &program, &mut bodies);
        Ok(true)
    })?;
    Ok(bodies)
}

/// The places where a body can go: for each zone, the addresses at which sections end, in order.
struct Anchors(Map<u32, Vec<(u64, SectionId)>>);

impl Anchors {
    fn of(work: &Work, facts: &Survey, trial: &super::work::Trial) -> Self {
        let (view, mut all) = (work.view(trial), Map::<_, Vec<_>>::default());
        for id in work.allocated().filter(|&id| work.section(id).is_code() && view.size(id) > 0) {
            if let Some(zone) = facts[id].zone.filter(|_| facts[id].is_compiled && !facts[id].leads_next) {
                all.entry(zone).or_default().push((view.layout.addresses[id].wrapping_add(view.size(id)), id));
            }
        }
        all.values_mut().for_each(|anchors| anchors.sort_unstable());
        Self(all)
    }

    /// The anchor with the most of the sorted `addresses` within `reach`, and which those are.
    fn busiest(&self, zone: u32, addresses: &[u64], reach: u64) -> Option<((u64, SectionId), std::ops::Range<usize>)> {
        let anchors = self.0.get(&zone)?;
        let (mut best, mut end, mut previous) = (None::<(_, std::ops::Range<usize>)>, 0, usize::MAX);
        for (first, &address) in addresses.iter().enumerate() {
            let after = anchors.partition_point(|anchor| anchor.0 < address.saturating_add(reach));
            let Some(&anchor) = anchors.get(after.wrapping_sub(1)).filter(|it| it.0.abs_diff(address) < reach) else {
                continue;
            };
            if std::mem::replace(&mut previous, after) != after {
                end = end.max(first);
                end += addresses[end..].iter().take_while(|&&it| it.abs_diff(anchor.0) < reach).count();
                if best.as_ref().is_none_or(|best| best.1.len() < end - first) {
                    best = Some((anchor, first..end));
                }
            }
        }
        // Of the anchors that reach them all, the most central has room to spare on both sides.
        let (anchor, range) = best?;
        let middle = addresses[range.start].midpoint(addresses[range.end - 1]);
        let after = anchors.partition_point(|anchor| anchor.0 < middle);
        let neighbours = anchors[after.saturating_sub(1)..].iter().take(2).copied();
        Some((neighbours.min_by_key(|it| it.0.abs_diff(middle)).unwrap_or(anchor), range))
    }
}
