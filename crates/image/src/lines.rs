//! Source lines for addresses, from DWARF line tables.
//!
//! Debug data only adds detail to an answer, so a unit that cannot be read is left out rather than reported.

use std::ops::Range;
use std::sync::OnceLock;

use gimli::{EndianSlice, RunTimeEndian};

use crate::{Elf, RunAddress};

type Reader<'f> = EndianSlice<'f, RunTimeEndian>;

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
    elf: &'f Elf<'f>,
    table: OnceLock<Table>,
}

#[derive(Default)]
struct Table {
    paths: Vec<String>,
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
    pub fn new(elf: &'f Elf<'f>) -> Self {
        Self { elf, table: OnceLock::new() }
    }

    pub fn find(&self, RunAddress(address): RunAddress) -> Option<SourceLine<'_>> {
        let table = self.table.get_or_init(|| Table::read(self.elf));
        let count = table.sequences.partition_point(|sequence| sequence.addresses.start <= address);
        let sequence = table.sequences[..count].last().filter(|sequence| address < sequence.addresses.end)?;
        let rows = &table.rows[sequence.rows.clone()];
        let row = rows[..rows.partition_point(|row| row.address <= address)].last().filter(|row| row.line != 0)?;
        Some(SourceLine { path: table.paths.get(row.path as usize)?, line: row.line })
    }
}

impl Table {
    fn read(elf: &Elf) -> Self {
        let endian = if elf.header.encoding.big_endian { RunTimeEndian::Big } else { RunTimeEndian::Little };
        let Ok(dwarf) = gimli::Dwarf::load(|id| {
            let contents = elf.section(id.name()).and_then(|section| elf.contents(section).ok());
            Ok::<_, std::convert::Infallible>(EndianSlice::new(contents.unwrap_or_default(), endian))
        });
        let mut table = Self::default();
        let mut headers = dwarf.units();
        while let Ok(Some(header)) = headers.next() {
            if let Ok(unit) = dwarf.unit(header) {
                table.add_unit(unit.unit_ref(&dwarf));
            }
        }
        table.sequences.sort_by_key(|sequence| (sequence.addresses.start, sequence.addresses.end));
        // Linkers give discarded code the address 0. What really starts there ends before the next sequence.
        let next = table.sequences.iter().map(|sequence| sequence.addresses.start).find(|&start| start > 0);
        table.sequences.retain(|Sequence { addresses, .. }| addresses.start > 0 || addresses.end <= next.unwrap_or(!0));
        table
    }

    fn add_unit(&mut self, unit: gimli::UnitRef<Reader>) {
        let Some(program) = unit.line_program.clone() else { return };
        let first_path = self.paths.len() as u64;
        let file_count = program.header().file_names().len() as u64 + 1;
        self.paths.extend((0..file_count).map(|index| file_path(unit, index).unwrap_or_default()));
        let mut rows = program.rows();
        let mut first_row = self.rows.len();
        while let Ok(Some((_, row))) = rows.next_row() {
            if !row.end_sequence() {
                let line = row.line().filter(|_| row.file_index() < file_count).map_or(0, |line| line.get() as u32);
                self.rows.push(Row {
                    address: row.address(),
                    path: first_path.wrapping_add(row.file_index()) as u32,
                    line,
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

/// The full path of a file in a unit's line table.
fn file_path(unit: gimli::UnitRef<Reader>, index: u64) -> Option<String> {
    let header = unit.line_program.as_ref()?.header();
    let file = header.file(index)?;
    let directory = file.directory(header).filter(|_| file.directory_index() != 0);
    let parts = [unit.comp_dir, directory.and_then(|name| unit.attr_string(name).ok())];
    let mut path = String::new();
    for part in parts.into_iter().flatten().chain([unit.attr_string(file.path_name()).ok()?]) {
        let part = part.to_string_lossy();
        if part.starts_with(['/', '\\']) || part.get(1..2) == Some(":") {
            path.clear();
        } else if !path.is_empty() {
            path.push('/');
        }
        path.push_str(&part);
    }
    Some(path)
}
