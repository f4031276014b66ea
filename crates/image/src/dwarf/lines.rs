//! Source lines for addresses, from DWARF line tables.

use std::ops::Range;
use std::sync::OnceLock;

use super::{Paths, Reader, for_each_unit, with_dwarf};
use crate::{Elf, RunAddress};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceLine<'l> {
    /// With the directory of the compilation.
    pub path: &'l str,
    pub line: u32,
}

impl SourceLine<'_> {
    pub fn file_name(&self) -> &str {
        self.path.rsplit(['/', '\\']).next().unwrap_or(self.path)
    }
}

/// `startup.c:10`
impl std::fmt::Display for SourceLine<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}:{}", self.file_name(), self.line)
    }
}

/// How many units [`SourceLines::for_a_few`] reads one by one, before it reads them all.
const FEW_UNITS: usize = 6;

/// Free to create: the first lookup reads the tables.
pub struct SourceLines<'f> {
    /// Reads the unit with this address, or all. A closure, so that the type need not name the bytes' lifetime too.
    read: Box<dyn Fn(Option<u64>) -> Table + Send + Sync + 'f>,
    /// Each with the address for which it was read.
    units: Vec<OnceLock<(u64, Table)>>,
    table: OnceLock<Table>,
}

#[derive(Default)]
struct Table {
    paths: Paths,
    rows: Vec<Row>,
    /// In address order.
    sequences: Vec<Sequence>,
}

struct Row {
    address: u64,
    path: u32,
    line: u32,
}

struct Sequence {
    addresses: Range<u64>,
    rows: Range<usize>,
}

impl<'f> SourceLines<'f> {
    pub fn new(elf: &'f Elf) -> Self {
        let read = move |address: Option<u64>| address.map_or_else(|| Table::read(elf), |it| Table::read_unit(elf, it));
        Self { read: Box::new(read), units: Vec::new(), table: OnceLock::new() }
    }

    /// For a caller with a few addresses, such as those of a finding.
    pub fn for_a_few(elf: &'f Elf) -> Self {
        Self { units: (0..FEW_UNITS).map(|_| OnceLock::new()).collect(), ..Self::new(elf) }
    }

    pub fn find(&self, RunAddress(address): RunAddress) -> Option<SourceLine<'_>> {
        for unit in self.units.iter().take_while(|_| self.table.get().is_none()) {
            let (read_for, table) = unit.get_or_init(|| (address, (self.read)(Some(address))));
            match table.sequence_at(address) {
                Some(sequence) => return table.line_at(sequence, address),
                None if *read_for == address => break,
                None => {}
            }
        }
        let table = self.table.get_or_init(|| (self.read)(None));
        table.line_at(table.sequence_at(address)?, address)
    }
}

impl Table {
    fn sequence_at(&self, address: u64) -> Option<&Sequence> {
        let count = self.sequences.partition_point(|sequence| sequence.addresses.start <= address);
        self.sequences[..count].last().filter(|sequence| address < sequence.addresses.end)
    }

    fn line_at(&self, sequence: &Sequence, address: u64) -> Option<SourceLine<'_>> {
        let rows = &self.rows[sequence.rows.clone()];
        let row = rows[..rows.partition_point(|row| row.address <= address)].last().filter(|row| row.line != 0)?;
        Some(SourceLine { path: self.paths.all.get(row.path as usize)?, line: row.line })
    }

    fn read(elf: &Elf) -> Self {
        let mut table = Self::default();
        with_dwarf(elf, |dwarf| for_each_unit(dwarf, |unit| table.add_unit(unit)));
        table.sort();
        // Linkers give discarded code the address 0. What really starts there ends before the next sequence.
        let next = table.sequences.iter().map(|sequence| sequence.addresses.start).find(|&start| start > 0);
        table.sequences.retain(|Sequence { addresses, .. }| addresses.start > 0 || addresses.end <= next.unwrap_or(!0));
        table
    }

    /// The unit that `.debug_aranges` names. Only all the units together can tell what is at address 0.
    fn read_unit(elf: &Elf, address: u64) -> Self {
        let mut table = Self::default();
        with_dwarf(elf, |dwarf| {
            let holds =
                |entry: gimli::ArangeEntry| (1..=address).contains(&entry.range().begin) && address < entry.range().end;
            let list = dwarf
                .debug_aranges
                .headers()
                .map_while(Result::ok)
                .find(|list| list.entries().map_while(Result::ok).any(holds))?;
            let unit = dwarf.unit(dwarf.unit_header(list.debug_info_offset()).ok()?).ok()?;
            table.add_unit(unit.unit_ref(dwarf));
            Some(())
        });
        table.sequences.retain(|sequence| sequence.addresses.start > 0);
        table.sort();
        table
    }

    fn sort(&mut self) {
        self.sequences.sort_by_key(|sequence| (sequence.addresses.start, sequence.addresses.end));
    }

    fn add_unit(&mut self, unit: gimli::UnitRef<Reader>) {
        let Some(program) = unit.line_program.clone() else { return };
        self.paths.start_unit(unit);
        let mut rows = program.rows();
        let mut first_row = self.rows.len();
        while let Ok(Some((_, row))) = rows.next_row() {
            if !row.end_sequence() {
                let path = self.paths.index(unit, row.file_index()).unwrap_or(u32::MAX);
                self.rows.push(Row {
                    address: row.address(),
                    path,
                    line: row.line().map_or(0, |line| line.get() as u32),
                });
            } else if let Some(first) = self.rows.get(first_row) {
                if first.address < row.address() {
                    let addresses = first.address..row.address();
                    self.sequences.push(Sequence { addresses, rows: first_row..self.rows.len() });
                }
                first_row = self.rows.len();
            }
        }
    }
}
