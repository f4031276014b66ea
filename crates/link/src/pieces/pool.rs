//! Merges the strings or constants of the image as GNU ld does: entries stay in order of first appearance, and a
//! string that ends another shares its bytes if that keeps it aligned.

use barelink_image::sorting;
use hashbrown::HashTable;

use super::{Edit, Edits, Piece};
use crate::bytes::{Bytes, hash, widen};
use crate::dialect::Dialect;
use crate::ids::SectionId;
use crate::input::{Flags, InputSection, Inputs};
use crate::parallel;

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
type Use = (u32, u32, u32);

#[derive(Default)]
pub struct Pool {
    entries: Vec<Entry>,
    by_bytes: HashTable<(u32, u32)>,
    uses: Vec<Use>,
    /// Where each section's uses end.
    use_ends: Vec<usize>,
    terminator: usize,
}

impl Pool {
    pub fn of(inputs: &Inputs, group: &[SectionId], dialect: Dialect) -> Self {
        let guess = 2 * group.len();
        let mut pool = Self {
            entries: Vec::with_capacity(guess),
            by_bytes: HashTable::with_capacity(guess),
            uses: Vec::with_capacity(guess),
            ..Self::default()
        };
        for (position, (_, section)) in inputs.warmed(group, |section| [section.data]).enumerate() {
            let (owner, unit) =
                (if dialect.pools_merged_sections() { 0 } else { position }, section.entry_size as usize);
            if section.flags.has(Flags::STRINGS) {
                pool.terminator = unit;
                pool.add_strings(section, owner, dialect);
            } else {
                for (index, bytes) in section.data.chunks(unit).enumerate() {
                    let entry = pool.add(bytes, 1, owner, dialect);
                    pool.uses.push(((index * unit) as u32, entry, 0));
                }
            }
            pool.use_ends.push(pool.uses.len());
        }
        if pool.terminator > 0 {
            pool.share_tails();
        }
        pool
    }

    fn add_strings(&mut self, section: &InputSection, owner: usize, dialect: Dialect) {
        let (data, unit, strictest) = (section.data, self.terminator, section.alignment() as usize);
        let mut at = 0;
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
            let used = match self.uses.last() {
                Some(&(_, before, _)) if length == 0 && alignment < strictest && !dialect.pools_merged_sections() => {
                    (at as u32, before, self.entries[before as usize].bytes.len() as u32)
                }
                _ => (at as u32, self.add(&data[at..at + length], alignment, owner, dialect), 0),
            };
            self.uses.push(used);
            at += length + unit;
        }
    }

    fn add(&mut self, bytes: Bytes, alignment: usize, owner: usize, dialect: Dialect) -> u32 {
        let (new, hash) = (self.entries.len() as u32, hash(bytes));
        let is_same = |&(own, index): &(u32, u32)| own == hash && self.entries[index as usize].bytes == bytes;
        let index =
            &mut self.by_bytes.entry(widen(hash), is_same, |entry| widen(entry.0)).or_insert((hash, new)).into_mut().1;
        if let Some(known) = self.entries.get_mut(*index as usize) {
            if known.alignment >= alignment || dialect.pools_merged_sections() {
                known.alignment = known.alignment.max(alignment);
                return *index;
            }
            (known.tail_of, *index) = (Some(new as usize), new);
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
        sorting::by_reversed_text(&mut order, |index| entries[index].bytes);
        if common > 1 {
            order.sort_by_key(|&index| entries[index].bytes.len() & (common - 1));
        }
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

    pub fn into_edits(mut self, inputs: &Inputs, group: &[SectionId], dialect: Dialect) -> Edits {
        let (mut contents, mut last) = (vec![Vec::new(); group.len()], 0);
        for entry in self.entries.iter_mut().filter(|entry| entry.tail_of.is_none()) {
            let bytes: &mut Vec<u8> = &mut contents[entry.owner];
            entry.offset = bytes.len().next_multiple_of(entry.alignment);
            bytes.resize(entry.offset, 0);
            bytes.extend_from_slice(entry.bytes);
            bytes.resize(bytes.len() + self.terminator, 0);
            last = entry.owner;
        }
        let alignment = inputs.sections[group[0]].alignment();
        if group.iter().all(|&id| inputs.sections[id].size.is_multiple_of(alignment)) {
            let padded = contents[last].len().next_multiple_of(alignment as usize);
            contents[last].resize(padded, 0);
        }
        let piece = |&(input, index, skip): &Use| {
            let (entry, mut host) = (&self.entries[index as usize], &self.entries[index as usize]);
            while let Some(longer) = host.tail_of {
                host = &self.entries[longer];
            }
            Piece::shared(input, group[host.owner], (host.offset + host.bytes.len() - entry.bytes.len()) as u32 + skip)
        };
        let ends: Vec<_> = contents.iter().map(Vec::len).collect();
        let mut parts: Vec<_> = contents.into_iter().enumerate().collect();
        parallel::map_mut(&mut parts, false, |(position, contents)| {
            let (position, owner) = (*position, if dialect.pools_merged_sections() { 0 } else { *position });
            let uses =
                &self.uses[position.checked_sub(1).map_or(0, |before| self.use_ends[before])..self.use_ends[position]];
            let end = Piece::shared(inputs.sections[group[position]].size as u32, group[owner], ends[owner] as u32);
            Box::new(Edit::pooled(uses.iter().map(piece).chain([end]).collect(), std::mem::take(contents)))
        })
    }
}
