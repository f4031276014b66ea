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

/// Free to create: the first lookup reads the tables.
pub struct SourceLines<'f> {
    /// A closure, so that the type need not name the lifetime of the file's bytes too.
    read: Box<dyn Fn() -> Table + Send + Sync + 'f>,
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
        Self { read: Box::new(|| Table::read(elf)), table: OnceLock::new() }
    }

    pub fn find(&self, RunAddress(address): RunAddress) -> Option<SourceLine<'_>> {
        let table = self.table.get_or_init(&self.read);
        let count = table.sequences.partition_point(|sequence| sequence.addresses.start <= address);
        let sequence = table.sequences[..count].last().filter(|sequence| address < sequence.addresses.end)?;
        let rows = &table.rows[sequence.rows.clone()];
        let row = rows[..rows.partition_point(|row| row.address <= address)].last().filter(|row| row.line != 0)?;
        Some(SourceLine { path: table.paths.all.get(row.path as usize)?, line: row.line })
    }
}

impl Table {
    fn read(elf: &Elf) -> Self {
        let mut table = Self::default();
        with_dwarf(elf, |dwarf| for_each_unit(dwarf, |unit| table.add_unit(unit)));
        table.sequences.sort_by_key(|sequence| (sequence.addresses.start, sequence.addresses.end));
        // Linkers give discarded code the address 0. What really starts there ends before the next sequence.
        let next = table.sequences.iter().map(|sequence| sequence.addresses.start).find(|&start| start > 0);
        table.sequences.retain(|Sequence { addresses, .. }| addresses.start > 0 || addresses.end <= next.unwrap_or(!0));
        table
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
