//! The places where added code can go: the ends of compiled sections.

use std::ops::Range;

use crate::bytes::Map;
use crate::ids::SectionId;
use crate::shrink::survey::Survey;
use crate::shrink::work::{Trial, Work};

/// The low half of the address at which a section ends, and that section.
pub type Anchor = (u32, SectionId);

/// For each zone, in order.
pub struct Anchors(Map<u32, Vec<Anchor>>);

impl Anchors {
    pub fn of(work: &Work, facts: &Survey, trial: &Trial) -> Self {
        let (view, mut all) = (work.view(trial), Map::<_, Vec<_>>::default());
        for id in work.code().filter(|&id| view.size(id) > 0) {
            if let Some(zone) = facts[id].zone.filter(|_| facts[id].is_compiled && !facts[id].leads_next) {
                all.entry(zone).or_default().push((view.layout.addresses[id].wrapping_add(view.size(id)) as u32, id));
            }
        }
        all.values_mut().for_each(|anchors| anchors.sort_unstable());
        Self(all)
    }

    /// The anchor with the most of the sorted `addresses` within `reach`, and which those are.
    pub fn busiest(&self, zone: u32, addresses: &[u32], reach: u32) -> Option<(Anchor, Range<usize>)> {
        let anchors = self.0.get(&zone)?;
        let (mut best, mut after) = (0..0, 0);
        for (first, &address) in addresses.iter().enumerate() {
            // To be better, it must reach this one too.
            let Some(&needed) = addresses.get(first + best.len()) else { break };
            if (needed - address) / 2 >= reach {
                continue;
            }
            let is_before = |anchor: &Anchor| anchor.0 < address.saturating_add(reach);
            if anchors.get(after).is_some_and(is_before) {
                after += anchors[after..].partition_point(is_before);
            }
            let Some(anchor) = anchors.get(after.wrapping_sub(1)) else { continue };
            let reaches = |address: &&u32| address.abs_diff(anchor.0) < reach;
            if reaches(&&address) && reaches(&&needed) {
                best = first..first + best.len() + addresses[first + best.len()..].iter().take_while(reaches).count();
            }
        }
        // Of the anchors that reach them all, the most central has room to spare on both sides.
        let middle = addresses[best.clone()].first()?.midpoint(addresses[best.end - 1]);
        let after = anchors.partition_point(|anchor| anchor.0 < middle);
        let neighbours = anchors[after.saturating_sub(1)..].iter().take(2).copied();
        Some((neighbours.min_by_key(|it| it.0.abs_diff(middle))?, best))
    }
}
