//! Where three or more long jumps to one place lie close together, they become short ones to a single long one.

use super::anchors::Anchors;
use super::body::Body;
use super::frame::Frame;
use super::jump::Manner;
use super::program::Program;
use super::{NEARBY, SHORT_REACH};
use crate::bytes::Map;
use crate::ids::SectionId;
use crate::shrink::survey::Survey;
use crate::shrink::work::{Trial, Work};

/// Returns whether any were added.
pub fn add(work: &mut Work, facts: &mut Survey, trial: &Trial, program: &Program, bodies: &mut Vec<Body>) -> bool {
    // The zone, the target and the address of each long jump, and which one it is.
    let mut long = Vec::<(u32, SectionId, u64, u32, SectionId, usize)>::new();
    let view = work.view(trial);
    for (&id, jumps) in &work.loaded.shrunk.jumps {
        for (index, jump) in jumps.iter().enumerate() {
            if let (Manner::Always(_), Some(zone), Some(target)) = (jump.manner, facts[id].zone, jump.target.section())
                && jump.is_compressible
                && jump.length > 2
                && jump.shortest == 2
                && (target != id || jump.manner != Manner::Always(0))
                && let (start, 4) = jump.extent(&view, id)
                && view.address_in(target, jump.target.value).abs_diff(start) < 2 * u64::from(NEARBY)
            {
                long.push((zone, target, jump.target.value, start as u32, id, index));
            }
        }
    }
    long.sort_unstable();
    let anchors = Anchors::of(work, facts, trial);
    let entries: Map<_, usize> = bodies.iter().map(|body| body.section).zip(0..).collect();
    let mut added = Map::<_, Vec<_>>::default();
    for group in long.chunk_by(|a, b| (a.0, a.1, a.2) == (b.0, b.1, b.2)).filter(|group| group.len() > 2) {
        let (zone, section, offset, ..) = group[0];
        let mut parts = vec![group];
        while let Some(part) = parts.pop() {
            let addresses: Vec<_> = part.iter().map(|jump| jump.3).collect();
            let Some(((_, anchor), near)) = anchors.busiest(zone, &addresses, SHORT_REACH).filter(|it| it.1.len() > 2)
            else {
                continue;
            };
            let (.., like, index) = part[near.start];
            let arriving =
                || Some(Frame::on_arriving(program, program.find(program.position(work, section)?, offset)?));
            let in_body =
                entries.get(&section).and_then(|&body| bodies[body].frames.iter().find(|it| u64::from(it.0) == offset));
            let frame = in_body.map(|it| it.1.clone()).or_else(arriving).unwrap_or_default();
            let target = work.loaded.shrunk.jumps[&like][index].target;
            let body = Body::springboard(work, facts, target, frame, [like, anchor]);
            for &(.., id, index) in &part[near.clone()] {
                work.loaded.shrunk.jumps.entry(id).or_default()[index].target = body.at(0);
            }
            added.entry(anchor).or_default().push(body.section);
            bodies.push(body);
            parts.extend([&part[..near.start], &part[near.end..]]);
        }
    }
    work.insert(&added, false);
    !added.is_empty()
}
