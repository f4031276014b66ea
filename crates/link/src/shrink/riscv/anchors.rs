//! The places where added code can go: the ends of compiled sections.

use std::ops::Range;

use crate::bytes::Map;
use crate::ids::SectionId;
use crate::shrink::survey::Survey;
use crate::shrink::work::{Trial, Work};

/// The address at which a section ends, and that section.
pub type Anchor = (u64, SectionId);

/// For each zone, in order.
pub struct Anchors(Map<u32, Vec<Anchor>>);

impl Anchors {
    pub fn of(work: &Work, facts: &Survey, trial: &Trial) -> Self {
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
    pub fn busiest(&self, zone: u32, addresses: &[u64], reach: u64) -> Option<(Anchor, Range<usize>)> {
        let anchors = self.0.get(&zone)?;
        let (mut best, mut end, mut after, mut previous) = (None::<(_, Range<usize>)>, 0, 0, usize::MAX);
        for (first, &address) in addresses.iter().enumerate() {
            if best.as_ref().is_some_and(|best| best.1.len() >= addresses.len() - first) {
                break;
            }
            let is_before = |anchor: &Anchor| anchor.0 < address.saturating_add(reach);
            if anchors.get(after).is_some_and(is_before) {
                after += anchors[after..].partition_point(is_before);
            }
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
