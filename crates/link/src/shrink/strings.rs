//! Strings and constants one by one: the unused ones go, and equal ones and tails share their bytes.
//!
//! A plain link keeps every entry of a live mergeable section, and merges only sections of one alignment and entry
//! size. Here each output section gets one pool, which also takes the constants that have no name in the source.
//! GCC aligns strings to words, and may rely on that. So an entry keeps its alignment, unless it is a string whose
//! address only stands in the program's own tables, or is only handed to functions of other files.

use barelink_diag::Result;
use barelink_image::elf::abi;
use barelink_image::sorting::by_reversed_text;

use super::identity::{is_in_variable, is_made_up, is_nameless};
use super::pack::{Item, end, pack};
use super::riscv::is_only_handed_on;
use super::survey::{self, Survey};
use super::work::{Trial, Work, made};
use crate::bytes::{Bytes, Map, Set};
use crate::grouping;
use crate::ids::SectionId;
use crate::input::{Flags, InputSection, Role};
use crate::pieces::{Edit, Piece};

struct Entry {
    offset: u32,
    /// With a string's terminator.
    bytes: Bytes,
    /// As the input has it.
    given_alignment: u64,
    /// The most that one of its uses needs, or zero if it has none.
    alignment: u64,
}

impl Entry {
    fn is_used(&self) -> bool {
        self.alignment > 0
    }
}

pub fn pool(work: &mut Work, facts: &mut Survey, trial: &mut Trial) -> Result<()> {
    let groups = groups(work, facts);
    let mut entries: Map<_, _> = groups.iter().flatten().map(|&id| (id, split(work.section(id)))).collect();
    mark_used(work, facts, &mut entries);
    let (mut pools, mut undoing) = (Map::default(), Vec::new());
    for group in &groups {
        let used: Vec<_> = group.iter().flat_map(|id| &entries[id]).filter(|entry| entry.is_used()).collect();
        let start_alignment = used.iter().map(|entry| entry.alignment).max().unwrap_or(1);
        let (bytes, offsets) = lay_out(&used);
        if bytes.len() as u64 >= end(0, group.iter().map(|&id| Item::of(work, trial, id))) {
            continue;
        }
        let (first, mut offsets) = (work.section(group[0]), offsets.into_iter());
        let pool = made(first.file, b".rodata.pool", first.flags.only(Flags::ALLOC), start_alignment, bytes);
        let pool = work.add(pool, Some(group[0]));
        survey::admit(facts, pool, group[0]);
        pools.insert(group[0], vec![pool]);
        undoing.push((pool, Edit { is_absent: true, ..Edit::default() }));
        for &id in group {
            let piece = |entry: &Entry| match entry.is_used().then(|| offsets.next()).flatten() {
                Some(offset) => Piece::shared(entry.offset, pool, offset),
                None => Piece::removed(entry.offset, 0),
            };
            let pieces = entries[&id].iter().map(piece).collect::<Vec<_>>().into();
            undoing.push((id, work.shapes.edit(id).cloned().unwrap_or_else(|| Edit::resized(work.section(id).size))));
            work.shapes.set(id, Edit { pieces, contents: Some(Vec::new()), is_absent: true, ..Edit::default() });
        }
    }
    if !pools.is_empty() {
        work.insert(&pools, false);
        // A small gain can be lost to the padding around the pool, or to addresses that no longer relax.
        let before = trial.flash;
        work.update(trial)?;
        if trial.flash > before {
            undoing.into_iter().for_each(|(id, edit)| work.shapes.set(id, edit));
            work.update(trial)?;
        }
    }
    Ok(())
}

fn is_merged(work: &Work, id: SectionId) -> bool {
    work.section(id).flags.has(Flags::MERGE) && work.shapes.edit(id).is_some_and(|edit| edit.contents.is_some())
}

/// The sections of each pool.
fn groups(work: &Work, facts: &Survey) -> Vec<Vec<SectionId>> {
    // Sections that the plain link merged point into each other, so they are taken all or none.
    let family = |id: SectionId| (work.plan.output_of[id], work.section(id).entry_size, work.section(id).alignment());
    let is_suitable = |id: SectionId| {
        let section = work.section(id);
        let is_ended = section.data.iter().rev().take(section.entry_size as usize).all(|&byte| byte == 0);
        facts[id].is_ordinary
            && !section.flags.has(Flags::CODE | Flags::WRITE | Flags::RETAIN)
            && (is_ended || !section.flags.has(Flags::STRINGS))
    };
    let merged = || work.allocated().filter(|&id| is_merged(work, id));
    let left_alone: Set<_> = merged().filter(|&id| !is_suitable(id)).map(family).collect();
    // The pool of an output section is in the zone of its first member.
    let mut keys = Map::default();
    let strings = merged().filter(|&id| !left_alone.contains(&family(id))).map(|id| {
        let output = work.plan.output_of[id];
        (*keys.entry(output).or_insert((facts[id].zone, output.filter(|_| facts[id].zone.is_none()))), id)
    });
    let constants = work.allocated().filter(|&id| {
        let section = work.section(id);
        (facts[id].is_free() && work.shapes.edit(id).is_none())
            && is_nameless(work, facts, id)
            && section.relocations().is_empty()
            && !section.name.starts_with(b".ARM.")
    });
    let mut groups = grouping::by_key(strings.chain(constants.map(|id| ((facts[id].zone, None), id))));
    groups.retain(|group| group.iter().map(|&id| work.section(id).size).sum::<u64>() < 1 << 30);
    groups
}

fn split(section: &InputSection) -> Vec<Entry> {
    let (data, unit) = (section.data, section.entry_size as usize);
    let (mut entries, mut at) = (Vec::new(), 0);
    while at < data.len() {
        let rest = &data[at..];
        let length = match (section.flags.has(Flags::MERGE) && unit > 0, section.flags.has(Flags::STRINGS)) {
            (false, _) => rest.len(),
            (true, false) => unit,
            (true, true) => (rest.chunks(unit).take_while(|it| it.iter().any(|&byte| byte != 0)).count() + 1) * unit,
        };
        let (bytes, given_alignment) =
            (&rest[..length.min(rest.len())], 1 << (at as u64 | section.alignment()).trailing_zeros());
        entries.push(Entry { offset: at as u32, bytes, given_alignment, alignment: 0 });
        at += length;
    }
    entries
}

fn mark_used(work: &Work, facts: &Survey, entries: &mut Map<SectionId, Vec<Entry>>) {
    for (&id, entries) in entries.iter_mut() {
        // A symbol may be meant for a debugger or for another link, and may cover several entries.
        for symbol in facts[id].symbols.iter().filter(|symbol| facts[id].is_exported || !is_made_up(symbol)) {
            let first = entries.partition_point(|entry| u64::from(entry.offset) <= symbol.offset).saturating_sub(1);
            let end = symbol.offset.saturating_add(symbol.size.max(1));
            let covered = entries[first..].iter_mut().take_while(|entry| u64::from(entry.offset) < end);
            covered.for_each(|entry| entry.alignment = entry.given_alignment);
        }
    }
    // Tables for the host, such as those of a logger, point at strings from sections that are not loaded.
    for &user in work.plan.inputs.iter().filter(|&&id| work.section(id).role != Role::Debug) {
        let file = work.loaded.inputs.file_of(user);
        for (index, relocation) in work.section(user).relocations().iter().enumerate().filter(|it| it.1.symbol != 0) {
            let Some(target) = work.loaded.symbols.referent(file, relocation.symbol) else { continue };
            let Some((id, entries)) = target.section().and_then(|id| Some((id, entries.get_mut(&id)?))) else {
                continue;
            };
            let addend = work.target.addend(&relocation, work.section(user).data);
            let skip = if target.kind == abi::STT_SECTION { addend.max(0) } else { 0 };
            let after = entries.partition_point(|it| u64::from(it.offset) <= target.value.wrapping_add_signed(skip));
            let entry = &mut entries[after.saturating_sub(1)];
            let is_loose = entry.alignment < entry.given_alignment
                && (work.section(id).flags.has(Flags::STRINGS) && work.section(id).entry_size == 1)
                && target.value.wrapping_add_signed(addend) == u64::from(entry.offset)
                && match work.section(user).is_code() {
                    true => !work.is_arm() && facts[user].is_compiled && is_only_handed_on(work, user, index),
                    false => is_in_variable(facts, user, relocation.offset),
                };
            entry.alignment = if is_loose { 1 } else { entry.given_alignment };
        }
    }
}

/// The pool's bytes, and the offset of each entry.
fn lay_out(entries: &[&Entry]) -> (Vec<u8>, Vec<u32>) {
    /// How many of the strings that end alike are tried for one whose alignment suits.
    const TRIES: usize = 8;
    let mut order: Vec<_> = (0..entries.len()).collect();
    order.sort_by_key(|&index| entries[index].alignment);
    by_reversed_text(&mut order, |index| entries[index].bytes);
    let (mut hosts, mut host_of) = (Vec::<usize>::new(), vec![0; entries.len()]);
    // In this order an entry comes after those that it ends, and after its stricter equals.
    for index in order.into_iter().rev() {
        let short = entries[index];
        let alike = hosts.iter().rev().take(TRIES).take_while(|&&host| entries[host].bytes.ends_with(short.bytes));
        let suits = |&&host: &&usize| {
            let skipped = (entries[host].bytes.len() - short.bytes.len()) as u64;
            entries[host].alignment >= short.alignment && skipped.is_multiple_of(short.alignment)
        };
        host_of[index] = { alike }.find(suits).copied().unwrap_or(index);
        hosts.extend((host_of[index] == index).then_some(index));
    }
    hosts.sort_unstable();
    let item = |&host: &usize| Item { size: entries[host].bytes.len() as u64, alignment: entries[host].alignment };
    let (mut bytes, mut ends) = (Vec::new(), vec![0; entries.len()]);
    for host in pack(0, &hosts.iter().map(item).collect::<Vec<_>>()).into_iter().map(|position| hosts[position]) {
        bytes.resize(bytes.len().next_multiple_of(entries[host].alignment as usize), 0);
        bytes.extend_from_slice(entries[host].bytes);
        ends[host] = bytes.len();
    }
    (bytes, entries.iter().zip(host_of).map(|(entry, host)| (ends[host] - entry.bytes.len()) as u32).collect())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn every_entry_is_in_the_pool_and_aligned(all in prop::collection::vec((prop::collection::vec(0..2_u8, 1..7), 0..4_u32), 0..30)) {
            let entry = |(bytes, power): (Vec<u8>, u32)| Entry { offset: 0, bytes: bytes.leak(), given_alignment: 1 << power, alignment: 1 << power };
            let entries: Vec<_> = all.into_iter().map(entry).collect();
            let (pool, offsets) = lay_out(&entries.iter().collect::<Vec<_>>());
            for (entry, offset) in entries.iter().zip(offsets) {
                prop_assert!(pool[offset as usize..].starts_with(entry.bytes));
                prop_assert!(u64::from(offset).is_multiple_of(entry.alignment));
            }
        }
    }
}
