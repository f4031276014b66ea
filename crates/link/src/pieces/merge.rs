//! Stores equal strings and constants once (`SHF_MERGE`).
//!
//! Sections merge with those of the same output section, entry size and alignment. In the image the layout is GNU
//! ld's: entries stay in order of first appearance, and a string that ends another shares its bytes if that keeps it
//! aligned. Debug strings are many and no part of the image, so they are only made unique, which is much quicker.

use hashbrown::HashTable;

use super::{Edit, Piece, Shapes};
use crate::bytes::{Bytes, Map, hash, widen};
use crate::dialect::Dialect;
use crate::ids::SectionId;
use crate::input::{Flags, InputSection, Inputs, Role, kind};
use crate::parallel;
use crate::plan::Plan;

pub fn merge(inputs: &Inputs, plan: &Plan, dialect: Dialect, shapes: &mut Shapes) {
    let (mut groups, mut positions) = (Vec::<Vec<SectionId>>::new(), Map::default());
    for id in inputs.ordered_sections() {
        let section = &inputs.sections[id];
        if let Some(output) = plan.output_of[id].filter(|_| is_mergeable(section)) {
            let key =
                (output, section.flags.only(Flags::STRINGS | Flags::ALLOC), section.entry_size, section.alignment_log2);
            let position = *positions.entry(key).or_insert(groups.len());
            groups.resize_with(positions.len(), Vec::new);
            groups[position].push(id);
        }
    }
    let size = |group: &[SectionId]| group.iter().map(|&id| inputs.sections[id].size).sum::<u64>();
    // Offsets in pieces are 32 bits wide.
    groups.retain(|group| size(group) < 1 << 31);
    let threads = groups.iter().map(|group| size(group)).sum::<u64>() > 256 << 10;
    let edits = parallel::map(&groups, threads, |group| {
        let first = &inputs.sections[group[0]];
        let is_debug_text = first.role == Role::Debug
            && first.flags.has(Flags::STRINGS)
            && first.entry_size == 1
            && first.alignment() == 1;
        if is_debug_text {
            make_unique(inputs, group, threads)
        } else {
            Pool::of(inputs, group, dialect).into_edits(inputs, group, dialect)
        }
    });
    for (id, edit) in groups.iter().flatten().zip(edits.into_iter().flatten()) {
        shapes.set(*id, edit);
    }
}

#[inline]
fn is_mergeable(section: &InputSection) -> bool {
    let (entry, alignment) = (u64::from(section.entry_size), section.alignment());
    section.flags.has(Flags::MERGE)
        && section.kind != kind::NOBITS
        && section.relocations().is_empty()
        && entry > 0
        && section.size > 0
        && section.size.is_multiple_of(entry)
        && (entry.is_multiple_of(alignment) || (section.flags.has(Flags::STRINGS) && entry.is_power_of_two()))
}

/// Gathers each distinct string in the group's first section.
fn make_unique(inputs: &Inputs, group: &[SectionId], threads: bool) -> Vec<Edit> {
    // Until a string is looked up, its piece holds its hash.
    let mut all_pieces = parallel::map(group, threads, |&id| {
        let (data, mut start) = (inputs.sections[id].data, 0);
        let unterminated = (data.last() != Some(&0)).then_some(data.len());
        let mut pieces = Vec::with_capacity(memchr::memchr_iter(0, data).count() + 1);
        for end in memchr::memchr_iter(0, data).chain(unterminated) {
            pieces.push(Piece::shared(start as u32, group[0], hash(&data[start..end])));
            start = end + 1;
        }
        pieces
    });
    let (mut pool, mut offsets) = (Vec::new(), HashTable::<(u32, u32)>::new());
    for (&id, pieces) in group.iter().zip(&mut all_pieces) {
        let data = inputs.sections[id].data;
        for index in 0..pieces.len() {
            let end = pieces.get(index + 1).map_or(data.len(), |next| next.input as usize);
            let (string, hash) = (&data[pieces[index].input as usize..end], pieces[index].output);
            let is_same = |&(own, offset): &(u32, u32)| own == hash && pool[offset as usize..].starts_with(string);
            let known = offsets.entry(widen(hash), is_same, |entry| widen(entry.0)).or_insert_with(|| {
                let offset = pool.len() as u32;
                pool.extend_from_slice(string);
                pool.extend((string.last() != Some(&0)).then_some(0));
                (hash, offset)
            });
            pieces[index].output = known.get().1;
        }
    }
    let mut pools = std::iter::once(pool).chain(std::iter::repeat_with(Vec::new));
    all_pieces.into_iter().zip(&mut pools).map(|(pieces, pool)| pooled_edit(pieces, pool)).collect()
}

fn pooled_edit(pieces: Vec<Piece>, contents: Vec<u8>) -> Edit {
    Edit {
        size: contents.len() as u64,
        pieces,
        is_absent: contents.is_empty(),
        contents: Some(contents),
        trailer: None,
    }
}

struct Entry {
    /// Without a string's terminator.
    bytes: Bytes,
    alignment: usize,
    /// The position in the group of the section that stores it.
    owner: usize,
    /// The entry whose end it shares, which may be an equal one with a stricter alignment.
    tail_of: Option<usize>,
    offset: usize,
}

/// An input offset, the entry that is there, and how far into that entry it points.
type Use = (usize, usize, usize);

#[derive(Default)]
struct Pool {
    entries: Vec<Entry>,
    by_bytes: Map<Bytes, usize>,
    uses: Vec<Vec<Use>>,
    terminator: usize,
}

impl Pool {
    fn of(inputs: &Inputs, group: &[SectionId], dialect: Dialect) -> Self {
        let mut pool = Self::default();
        for (position, &id) in group.iter().enumerate() {
            let section = &inputs.sections[id];
            let (owner, unit) =
                (if dialect.pools_merged_sections() { 0 } else { position }, section.entry_size as usize);
            let uses = if section.flags.has(Flags::STRINGS) {
                pool.terminator = unit;
                pool.add_strings(section, owner, dialect)
            } else {
                section
                    .data
                    .chunks(unit)
                    .enumerate()
                    .map(|(index, bytes)| (index * unit, pool.add(bytes, 1, owner, dialect), 0))
                    .collect()
            };
            pool.uses.push(uses);
        }
        if pool.terminator > 0 {
            pool.share_tails();
        }
        pool
    }

    fn add_strings(&mut self, section: &InputSection, owner: usize, dialect: Dialect) -> Vec<Use> {
        let (data, unit, strictest) = (section.data, self.terminator, section.alignment() as usize);
        let (mut uses, mut at) = (Vec::<Use>::new(), 0);
        while at < data.len() {
            let length = match unit {
                1 => memchr::memchr(0, &data[at..]).unwrap_or(data.len() - at),
                _ => {
                    data[at..].chunks(unit).take_while(|character| character.iter().any(|&byte| byte != 0)).count()
                        * unit
                }
            };
            // A string keeps the alignment that it happens to have, since its users may rely on it.
            let alignment = 1 << (at | strictest).trailing_zeros();
            uses.push(match uses.last() {
                Some(&(_, before, _)) if length == 0 && alignment < strictest && !dialect.pools_merged_sections() => {
                    (at, before, self.entries[before].bytes.len())
                }
                _ => (at, self.add(&data[at..at + length], alignment, owner, dialect), 0),
            });
            at += length + unit;
        }
        uses
    }

    fn add(&mut self, bytes: Bytes, alignment: usize, owner: usize, dialect: Dialect) -> usize {
        let new = self.entries.len();
        let index = self.by_bytes.entry(bytes).or_insert(new);
        if let Some(known) = self.entries.get_mut(*index) {
            if known.alignment >= alignment || dialect.pools_merged_sections() {
                known.alignment = known.alignment.max(alignment);
                return *index;
            }
            (known.tail_of, *index) = (Some(new), new);
        }
        self.entries.push(Entry { bytes, alignment, owner, tail_of: None, offset: 0 });
        new
    }

    /// Sorted by their reversed bytes, strings come just before those that they end.
    fn share_tails(&mut self) {
        let entries = &mut self.entries;
        let mut order: Vec<_> = (0..entries.len()).filter(|&index| entries[index].tail_of.is_none()).collect();
        let common = order.first().map(|&first| entries[first].alignment);
        let common =
            common.filter(|&alignment| order.iter().all(|&index| entries[index].alignment == alignment)).unwrap_or(1);
        order.sort_unstable_by(|&a, &b| {
            let (a, b) = (entries[a].bytes, entries[b].bytes);
            (a.len() % common).cmp(&(b.len() % common)).then_with(|| a.iter().rev().cmp(b.iter().rev()))
        });
        let Some(mut host) = order.pop() else { return };
        for &index in order.iter().rev() {
            let (long, short) = (&entries[host], &entries[index]);
            if long.alignment >= short.alignment
                && long.bytes.ends_with(short.bytes)
                && (long.bytes.len() - short.bytes.len()).is_multiple_of(short.alignment)
            {
                entries[index].tail_of = Some(host);
            } else {
                host = index;
            }
        }
    }

    fn into_edits(mut self, inputs: &Inputs, group: &[SectionId], dialect: Dialect) -> Vec<Edit> {
        let (mut contents, mut last) = (vec![Vec::new(); group.len()], 0);
        for entry in self.entries.iter_mut().filter(|entry| entry.tail_of.is_none()) {
            let bytes: &mut Vec<u8> = &mut contents[entry.owner];
            entry.offset = bytes.len().next_multiple_of(entry.alignment);
            bytes.resize(entry.offset, 0);
            bytes.extend(entry.bytes.iter().chain(std::iter::repeat_n(&0, self.terminator)));
            last = entry.owner;
        }
        let alignment = inputs.sections[group[0]].alignment();
        if group.iter().all(|&id| inputs.sections[id].size.is_multiple_of(alignment)) {
            let padded = contents[last].len().next_multiple_of(alignment as usize);
            contents[last].resize(padded, 0);
        }
        let piece = |&(input, index, skip): &Use| {
            let (entry, mut host) = (&self.entries[index], &self.entries[index]);
            while let Some(longer) = host.tail_of {
                host = &self.entries[longer];
            }
            Piece::shared(
                input as u32,
                group[host.owner],
                (host.offset + host.bytes.len() - entry.bytes.len() + skip) as u32,
            )
        };
        let ends: Vec<_> = contents.iter().map(Vec::len).collect();
        let edits = self.uses.iter().zip(contents).enumerate().map(|(position, (uses, contents))| {
            let owner = if dialect.pools_merged_sections() { 0 } else { position };
            let end = Piece::shared(inputs.sections[group[position]].size as u32, group[owner], ends[owner] as u32);
            pooled_edit(uses.iter().map(piece).chain([end]).collect(), contents)
        });
        edits.collect()
    }
}
