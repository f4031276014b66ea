//! Where three or more long jumps to one place lie close together, they become short ones to a single long one.

use super::anchors::Anchors;
use super::body::Body;
use super::frame::Frame;
use super::jump::{Manner, Target};
use super::program::Program;
use super::{NEARBY, SHORT_REACH};
use crate::bytes::Map;
use crate::ids::SectionId;
use crate::parallel;
use crate::shrink::survey::Survey;
use crate::shrink::work::{Trial, Work};
use crate::view::View;

/// A jump of four bytes that could take two.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Long {
    target: Target,
    zone: u32,
    address: u32,
    /// Its section, and which of that one's jumps it is.
    section: SectionId,
    index: u32,
}

fn long_jumps(view: &View, facts: &Survey, section: SectionId) -> Vec<Long> {
    let mut all = Vec::new();
    for (jump, index) in view.loaded.shrunk.jumps(section).iter().zip(0..) {
        if let (Manner::Always(link), Some(zone), target) = (jump.manner, facts[section].zone, jump.target)
            && jump.is_compressible
            && jump.length > 2
            && jump.shortest == 2
            && (target.0 != section || link != 0)
            && let (address, 4) = jump.extent(view, section)
            && view.address_in(target.0, target.1.into()).abs_diff(address) < 2 * u64::from(NEARBY)
        {
            all.push(Long { target, zone, address: address as u32, section, index });
        }
    }
    all
}

/// Returns whether any were added.
pub fn add(work: &mut Work, facts: &mut Survey, trial: &Trial, program: &Program, bodies: &mut Vec<Body>) -> bool {
    let (view, sections): (_, Vec<_>) = (work.view(trial), work.code().collect());
    let mut long = parallel::map(&sections, false, |&id| long_jumps(&view, facts, id)).concat();
    long.sort_unstable();
    let anchors = Anchors::of(work, facts, trial);
    let entries: Map<_, usize> = bodies.iter().map(|body| body.section).zip(0..).collect();
    let mut added = Map::<_, Vec<_>>::default();
    for group in long.chunk_by(|a, b| (a.target, a.zone) == (b.target, b.zone)).filter(|group| group.len() > 2) {
        let Long { target: target @ (section, offset), zone, .. } = group[0];
        let in_body = entries.get(&section).and_then(|&body| bodies[body].frames.iter().rfind(|it| it.0 <= offset));
        let arriving =
            || Some(Frame::on_arriving(program, program.find(program.position(work, section)?, offset.into())?));
        let frame = in_body.map(|it| it.1.clone()).or_else(arriving).unwrap_or_default();
        let addresses: Vec<_> = group.iter().map(|jump| jump.address).collect();
        let mut parts = Vec::from_iter(Some(0..group.len()));
        while let Some(part) = parts.pop() {
            let busiest = (part.len() > 2).then(|| anchors.busiest(zone, &addresses[part.clone()], SHORT_REACH));
            let Some(((_, anchor), near)) = busiest.flatten().filter(|it| it.1.len() > 2) else { continue };
            let near = part.start + near.start..part.start + near.end;
            let body = Body::springboard(work, facts, target, frame.clone(), [group[near.start].section, anchor]);
            for jump in &group[near.clone()] {
                work.loaded.shrunk.jumps.entry(jump.section).or_default()[jump.index as usize].target = body.at(0);
            }
            added.entry(anchor).or_default().push(body.section);
            bodies.push(body);
            parts.extend([part.start..near.start, near.end..part.end]);
        }
    }
    work.insert(&added, false);
    !added.is_empty()
}
