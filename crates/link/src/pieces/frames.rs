//! `.eh_frame`: a list of records, each a CIE (what functions have in common) or an FDE (one function, and a
//! pointer back to its CIE). The FDEs of dead code go, equal CIEs become one, and only the last terminator stays.

use std::ops::Range;

use barelink_image::elf::abi;

use super::{Edit, Shapes};
use crate::bytes::Map;
use crate::ids::SectionId;
use crate::input::{Flags, InputSection, Made, Relocation, Role, word_at};
use crate::load::Loaded;
use crate::options::Options;
use crate::plan::Plan;
use crate::symbols::{Definition, Site};
use crate::view::View;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Cie,
    /// With the index of its CIE.
    Fde(usize),
    Terminator,
}

struct Record {
    offset: u32,
    size: u32,
    kind: Kind,
    relocations: Range<usize>,
    is_kept: bool,
    /// For a CIE, the section and input offset of the copy that is kept.
    copy: Option<(SectionId, u32)>,
}

struct Table {
    section: SectionId,
    records: Vec<Record>,
    /// Sorted by offset.
    relocations: Vec<Relocation>,
}

/// The tables, in the order of their section ids.
#[derive(Default)]
pub struct Frames(Vec<Table>);

/// An FDE names its function in the word after its length and its CIE pointer.
const FUNCTION_FIELD: u32 = 8;

impl Table {
    /// A section that does not parse is copied as it is, as GNU ld does.
    fn parse(id: SectionId, section: &InputSection, big_endian: bool) -> Option<Self> {
        let mut relocations: Vec<_> = section.relocations().iter().filter(|relocation| relocation.kind != 0).collect();
        relocations.sort_by_key(|relocation| relocation.offset);
        let (data, mut records, mut offset) = (section.data, Vec::<Record>::new(), 0_u32);
        let word = |at: u32| Some(word_at(data.get(at as usize..at as usize + 4)?, 0, big_endian));
        while (offset as usize) < data.len() {
            let end =
                word(offset)?.checked_add(offset + 4).filter(|&end| end as usize <= data.len() && end < 1 << 31)?;
            let kind = match (end - offset, word(offset + 4)) {
                (4, _) => Kind::Terminator,
                (8.., Some(0)) => Kind::Cie,
                (12.., Some(back)) => {
                    let cie = (offset + 4).checked_sub(back)?;
                    Kind::Fde(
                        records
                            .binary_search_by_key(&cie, |record| record.offset)
                            .ok()
                            .filter(|&cie| records[cie].kind == Kind::Cie)?,
                    )
                }
                _ => return None,
            };
            let [first, last] =
                [offset, end].map(|bound| relocations.partition_point(|relocation| relocation.offset < bound.into()));
            records.push(Record {
                offset,
                size: end - offset,
                kind,
                relocations: first..last,
                is_kept: false,
                copy: None,
            });
            offset = end;
        }
        Some(Self { section: id, records, relocations })
    }

    fn function_relocation(&self, record: &Record) -> Option<&Relocation> {
        let first = self.relocations[record.relocations.clone()].first();
        first.filter(|relocation| {
            matches!(record.kind, Kind::Fde(_)) && relocation.offset == u64::from(record.offset + FUNCTION_FIELD)
        })
    }

    /// The section that an FDE describes, as this file sees it: a copy elsewhere has an FDE of its own.
    fn function(&self, record: &Record, loaded: &Loaded) -> Option<SectionId> {
        let file = loaded.inputs.file_of(self.section);
        Definition::of(file, &file.symbol(self.function_relocation(record)?.symbol)?).section()
    }
}

impl Frames {
    pub fn parse(loaded: &Loaded) -> Self {
        let sections = loaded
            .inputs
            .unwind_sections
            .iter()
            .map(|&id| (id, &loaded.inputs.sections[id]))
            .filter(|entry| entry.1.role == Role::EhFrame);
        Self(sections.filter_map(|(id, section)| Table::parse(id, section, loaded.format.big_endian)).collect())
    }

    /// Pairs each function with what its records refer to: its exception table and its personality routine.
    pub fn companions(&self, loaded: &Loaded) -> impl Iterator<Item = (SectionId, SectionId)> {
        let records = self.0.iter().flat_map(|table| table.records.iter().map(move |record| (table, record)));
        let described = records.filter_map(|(table, record)| match record.kind {
            Kind::Fde(cie) => Some((table, table.function(record, loaded)?, [record, &table.records[cie]])),
            _ => None,
        });
        described.flat_map(move |(table, function, records)| {
            let relocations = records.into_iter().flat_map(|record| &table.relocations[record.relocations.clone()]);
            let file = loaded.inputs.file_of(table.section);
            let targets =
                relocations.filter_map(move |relocation| loaded.symbols.referent(file, relocation.symbol)?.section());
            targets.filter(move |&target| target != function).map(move |target| (function, target))
        })
    }

    fn position(&self, id: SectionId) -> Option<usize> {
        self.0.binary_search_by_key(&id, |table| table.section).ok()
    }

    pub fn edit(&mut self, loaded: &Loaded, plan: &Plan, shapes: &mut Shapes) {
        if self.0.is_empty() {
            return;
        }
        // GNU ld leaves the records alone where a script puts them in another section, as many do with `.text`.
        let home = plan.ordered().find(|&id| plan.outputs[id].name == b".eh_frame" && plan.outputs[id].is_used());
        let order: Vec<_> = plan
            .inputs
            .iter()
            .filter(|&&id| loaded.inputs.sections[id].role == Role::EhFrame && plan.output_of[id] == home)
            .filter_map(|&id| self.position(id))
            .collect();
        let mut cies = Map::default();
        for (rank, &position) in order.iter().enumerate() {
            let is_last = rank + 1 == order.len();
            let table = &mut self.0[position];
            let (file, data) = (loaded.inputs.file_of(table.section), loaded.inputs.sections[table.section].data);
            for index in 0..table.records.len() {
                let record = &table.records[index];
                table.records[index].is_kept = match record.kind {
                    Kind::Terminator => is_last,
                    Kind::Cie => false,
                    Kind::Fde(_) => {
                        table.function(record, loaded).is_none_or(|function| plan.is_placed(function))
                            && table.function_relocation(record).is_some()
                    }
                };
                let (Kind::Fde(cie), true) = (table.records[index].kind, table.records[index].is_kept) else {
                    continue;
                };
                let cie = &mut table.records[cie];
                if cie.copy.is_none() {
                    let own = (table.section, cie.offset);
                    let personality = table.relocations[cie.relocations.clone()].first().and_then(|relocation| {
                        loaded
                            .symbols
                            .referent(file, relocation.symbol)
                            .map(|routine| (routine.site, routine.value, relocation.addend))
                    });
                    let key = (&data[cie.offset as usize..][..cie.size as usize], personality);
                    cie.copy = Some(*cies.entry(key).or_insert(own));
                    cie.is_kept = cie.copy == Some(own);
                }
            }
        }
        // Zeros between two tables would read as a terminator, so each but the last grows to the alignment.
        let mut is_followed = false;
        for table in order.iter().rev().map(|&position| &self.0[position]) {
            let size = loaded.inputs.sections[table.section].size;
            let mut edit = Edit::without(
                size,
                table.records.iter().filter(|record| !record.is_kept).map(|record| (record.offset, record.size)),
            );
            match home {
                Some(output) if is_followed => edit.size = edit.size.next_multiple_of(plan.outputs[output].alignment),
                _ if edit.size > 4 => is_followed = true,
                _ => edit.is_absent = edit.size == 0 && size > 0,
            }
            shapes.set(table.section, edit);
        }
        if let Some(header) = loaded.inputs.made(Made::EhFrameHeader) {
            let is_absent = order.iter().all(|&position| loaded.inputs.sections[self.0[position].section].size <= 8);
            let size = if is_absent { 0 } else { 12 + 8 * self.kept_functions().count() as u64 };
            shapes.set(header, Edit { is_absent, ..Edit::resized(size) });
        }
    }

    /// Points the FDEs in `out` at their CIEs, and lets the last record cover any padding.
    pub fn finish(&self, view: &View, id: SectionId, out: &mut [u8]) {
        let Some(table) = self.position(id).map(|position| &self.0[position]) else { return };
        let encoding = view.loaded.format.encoding();
        let mut kept = table.records.iter().filter(|record| record.is_kept).peekable();
        while let Some(record) = kept.next() {
            let at = view.shapes.locate(id, record.offset.into()).1 as usize;
            if let Kind::Fde(cie) = record.kind
                && let Some((home, offset)) = table.records[cie].copy
            {
                let distance = view
                    .address_in(id, u64::from(record.offset) + 4)
                    .wrapping_sub(view.address_in(home, offset.into()));
                encoding.store(&mut out[at + 4..at + 8], distance);
            }
            if kept.peek().is_none() && record.kind != Kind::Terminator {
                let length = (out.len() - at - 4) as u64;
                encoding.store(&mut out[at..at + 4], length);
            }
        }
    }

    fn kept_functions(&self) -> impl Iterator<Item = (&Table, &Record, &Relocation)> {
        let records = self.0.iter().flat_map(|table| table.records.iter().map(move |record| (table, record)));
        records
            .filter(|entry| entry.1.is_kept)
            .filter_map(|(table, record)| Some((table, record, table.function_relocation(record)?)))
    }

    /// Adds `.eh_frame_hdr`, if it is asked for and there is something for it to index.
    pub fn add_header(&self, options: &Options, loaded: &mut Loaded) {
        if options.eh_frame_hdr && !self.0.is_empty() {
            let (host, role) = (loaded.inputs.host(), Role::Made(Made::EhFrameHeader));
            let id = loaded.inputs.attach(InputSection::new(
                host,
                b".eh_frame_hdr",
                abi::SHT_PROGBITS,
                Flags::ALLOC,
                4,
                role,
            ));
            loaded
                .symbols
                .supply_hidden(b"__GNU_EH_FRAME_HDR", Definition { site: Site::Section(id), ..Definition::default() });
        }
    }

    /// `.eh_frame_hdr` at `address`: where `.eh_frame` is, and the FDEs sorted by function.
    pub fn write_header(&self, view: &View, address: u64, out: &mut [u8]) {
        const VERSION_AND_ENCODINGS: [u8; 4] = [1, 0x1b, 0x03, 0x3b];
        let mut entries: Vec<_> = (self.kept_functions())
            .map(|(table, record, relocation)| {
                let function = view.referent(view.loaded.inputs.file_of(table.section), relocation.symbol);
                let function = function.and_then(|function| view.address(&function, relocation.addend).ok());
                [function.unwrap_or(0), view.address_in(table.section, record.offset.into())]
            })
            .collect();
        entries.sort_unstable();
        let start = self
            .0
            .iter()
            .find_map(|table| view.plan.output_of[table.section])
            .map_or(0, |output| view.layout.outputs[output].address.0);
        let words = [start.wrapping_sub(address + 4), entries.len() as u64];
        let words =
            words.into_iter().chain(entries.into_iter().flatten().map(|absolute| absolute.wrapping_sub(address)));
        let Some((encodings, table)) = out.split_first_chunk_mut() else { return };
        *encodings = VERSION_AND_ENCODINGS;
        table
            .as_chunks_mut::<4>()
            .0
            .iter_mut()
            .zip(words)
            .for_each(|(field, word)| view.loaded.format.encoding().store(field, word));
    }
}
