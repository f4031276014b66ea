//! Gives whatever can be stored once a body, and each of its places a jump to that.

use super::SHORT_REACH;
use super::body::Body;
use super::districts::{self, Found};
use super::install::Replacement;
use super::jump::Manner;
use super::program::Program;
use super::repeats::Repeat;
use super::ways::Way;
use crate::bytes::Map;
use crate::ids::SectionId;
use crate::shrink::survey::Survey;
use crate::shrink::work::{Trial, Work};
use crate::view::View;

pub struct Shared {
    pub bodies: Vec<Body>,
    pub tails: Part,
    pub shifts: Part,
}

/// The bodies and the replacements whose saving is told apart.
pub struct Part {
    sections: Vec<SectionId>,
    entries: Vec<Replacement>,
}

impl Part {
    /// The bytes that their places had when the program was last measured, less what stands for them in `view`.
    pub fn saving(&self, view: &View, program: &Program) -> i64 {
        let gain = |&Replacement { start, count, jump }: &Replacement| {
            let old: i64 = program.steps[start..start + count].iter().map(|step| i64::from(step.size)).sum();
            old - view.span((program.code_of(start).id, jump.offset.into()), jump.length.into()) as i64
        };
        self.entries.iter().map(gain).sum::<i64>() - self.sections.iter().map(|&id| view.size(id) as i64).sum::<i64>()
    }
}

pub fn share(work: &mut Work, facts: &mut Survey, trial: &Trial, program: &Program) -> Shared {
    let Found { chains, merges, repeats, shifts } = districts::search(work, facts, trial, program);
    let (mut bodies, mut tails, mut replaced) =
        (Vec::new(), Part { sections: Vec::new(), entries: merges }, shifts.clone());
    replaced.extend_from_slice(&tails.entries);
    let (mut after, mut before) = (Map::<_, Vec<_>>::default(), Map::default());
    let mut note = |body: Body, way, entries: Vec<Replacement>| {
        if way == Way::Tail {
            tails.sections.push(body.section);
            tails.entries.extend_from_slice(&entries);
        }
        replaced.extend(entries);
        bodies.push(body);
    };
    for (number, chain) in chains.iter().enumerate() {
        let body = Body::chain(work, facts, program, chain, number);
        let entries = chain.sites.iter().flat_map(|site| body.entries_of_chain(work, program, chain, site)).collect();
        after.entry(chain.anchor.1).or_default().push(body.section);
        note(body, chain.way, entries);
    }
    for (number, repeat) in (chains.len()..).zip(repeats) {
        let body = Body::outline(work, facts, program, &repeat, number);
        let entries = repeat.places.iter().map(|place| body.entry_of_repeat(program, &repeat, place)).collect();
        match callee_to_precede(facts, program, &repeat).filter(|callee| !before.contains_key(callee)) {
            Some(callee) => {
                facts[body.section].leads_next = true;
                before.insert(callee, vec![body.section]);
            }
            None => after.entry(repeat.anchor.1).or_default().push(body.section),
        }
        note(body, repeat.way, entries);
    }
    work.insert(&after, false);
    work.insert(&before, true);
    replaced.sort_by_cached_key(|replacement| replacement.start as u32);
    program.install(work, &replaced);
    Shared { bodies, tails, shifts: Part { sections: Vec::new(), entries: shifts } }
}

/// A body that ends in a jump needs none if it lies just before the section that it jumps to.
fn callee_to_precede(facts: &Survey, program: &Program, repeat: &Repeat) -> Option<SectionId> {
    let to = program.steps[repeat.places[0].end - 1].destination.get()?;
    let (own, callee) = (program.code_of(repeat.places[0].start), program.code_of(to));
    let has_short_entries = own.is_compressed && Manner::Always(repeat.link).is_compressible(program.is_64);
    let near = |address: u32| {
        repeat.places.iter().filter(|place| program.steps[place.start].address.abs_diff(address) < SHORT_REACH).count()
    };
    let is_open = callee.steps.start == to && facts[callee.id].is_free() && facts[callee.id].zone == facts[own.id].zone;
    (is_open && (!has_short_entries || near(program.steps[to].address) >= near(repeat.anchor.0))).then_some(callee.id)
}
