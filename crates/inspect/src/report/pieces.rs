//! Cuts each section into pieces that cover it exactly: symbols, padding, and bytes that no symbol names.

use std::cmp::Reverse;
use std::ops::Range;

use barelink_diag::Result;
use barelink_image::elf::abi;
use barelink_image::shrink_record::ShrinkRecord;
use barelink_image::{Firmware, Section, Symbol};

use super::ItemKind;
use super::link_map::{InputSection, LinkMap};

/// Alignment above this is rare enough that a longer gap is more likely data.
const MAX_PADDING: u64 = 64;

pub struct Piece<'f, 'm> {
    pub section: usize,
    pub offsets: Range<u64>,
    pub kind: ItemKind,
    pub symbol: Option<&'f Symbol<'f>>,
    /// The source file that the symbol table names for a local symbol.
    pub file_name: Option<&'f [u8]>,
    /// The object that the map file names, as `libc.a(printf.o)` or `main.o`.
    pub object: Option<&'m str>,
}

struct Placed<'f> {
    offset: u64,
    symbol: &'f Symbol<'f>,
    file_name: Option<&'f [u8]>,
}

pub fn cut<'f, 'm>(
    firmware: &'f Firmware,
    map: Option<&'m LinkMap>,
    shrink: &ShrinkRecord,
) -> Result<Vec<Piece<'f, 'm>>> {
    let folded: foldhash::HashSet<&[u8]> = shrink.folds.iter().map(|fold| fold.name.as_bytes()).collect();
    let mut by_section = place_symbols(firmware)?;
    let mut pieces = Vec::new();
    for section in firmware.memory_sections() {
        let inputs = map.map_or(&[][..], |map| map.inputs_of(&section.name_text()));
        let mut cutter = Cutter { section, inputs, pieces: &mut pieces };
        let symbols = &mut by_section[section.index];
        // Of several names for the same bytes, the widest wins, and then the one that a user would call.
        symbols.sort_unstable_by_key(|&Placed { offset, symbol, .. }| {
            let lesser = (folded.contains(symbol.name), symbol.is_weak(), symbol.is_local());
            (offset, Reverse(symbol.size), lesser, symbol.name.len(), symbol.name)
        });
        let mut end = 0;
        for (index, placed) in symbols.iter().enumerate() {
            // Assembly often leaves the size out.
            let next = || symbols[index..].get(symbols[index..].partition_point(|it| it.offset <= placed.offset));
            let symbol_end = match placed.symbol.size {
                0 if placed.offset < end => continue,
                0 => next().map_or(section.size, |next| next.offset),
                size => placed.offset.saturating_add(size).min(section.size),
            };
            if symbol_end > end {
                cutter.add_gap(end..placed.offset);
                cutter.add(end.max(placed.offset)..symbol_end, ItemKind::Symbol, Some(placed));
                end = symbol_end;
            }
        }
        cutter.add_gap(end..section.size);
    }
    Ok(pieces)
}

/// For each section, the symbols that stand for its bytes.
fn place_symbols<'f>(firmware: &'f Firmware) -> Result<Vec<Vec<Placed<'f>>>> {
    let mut by_section: Vec<Vec<Placed>> = firmware.sections.iter().map(|_| Vec::new()).collect();
    let thread_base = firmware.segments.iter().find(|segment| segment.kind == abi::PT_TLS).map(|it| it.run_address.0);
    let mut file_name = None;
    for symbol in firmware.symbols()? {
        if symbol.kind == abi::STT_FILE {
            file_name = Some(symbol.name).filter(|name| !name.is_empty());
        }
        let Some(section) = symbol.section_index().map(|index| &firmware.sections[index]) else { continue };
        let base = thread_base.filter(|_| symbol.kind == abi::STT_TLS).unwrap_or(0);
        let offset = symbol.address() + base - section.run_address;
        // A script's label marks a place, and owns nothing.
        let owns_bytes = symbol.size > 0 || symbol.is_function();
        if symbol.is_program_name() && owns_bytes && offset < section.size {
            by_section[section.index].push(Placed {
                offset,
                symbol,
                file_name: file_name.filter(|_| symbol.is_local()),
            });
        }
    }
    Ok(by_section)
}

struct Cutter<'c, 'f, 'm> {
    section: &'c Section<'c>,
    /// In order, and without overlaps.
    inputs: &'m [InputSection],
    pieces: &'c mut Vec<Piece<'f, 'm>>,
}

impl<'f, 'm> Cutter<'_, 'f, 'm> {
    /// The input sections that end after `offset`.
    fn inputs_from(&self, offset: u64) -> &'m [InputSection] {
        &self.inputs[self.inputs.partition_point(|input| input.offsets.end <= offset)..]
    }

    fn add(&mut self, offsets: Range<u64>, kind: ItemKind, placed: Option<&Placed<'f>>) {
        let input = self.inputs_from(offsets.start).first().filter(|input| input.offsets.start <= offsets.start);
        self.pieces.push(Piece {
            section: self.section.index,
            offsets,
            kind,
            symbol: placed.map(|placed| placed.symbol),
            file_name: placed.and_then(|placed| placed.file_name),
            object: input.and_then(|input| input.object.as_deref()),
        });
    }

    /// Adds the bytes between two symbols, cut again wherever the map file says that an input starts or ends.
    fn add_gap(&mut self, Range { mut start, end }: Range<u64>) {
        while start < end {
            let input = self.inputs_from(start).first();
            let inside = input.filter(|input| input.offsets.start <= start);
            let stop =
                inside.map(|it| it.offsets.end).or(input.map(|it| it.offsets.start)).map_or(end, |at| at.min(end));
            let is_padding = inside.is_some_and(|input| input.object.is_none()) || self.looks_like_padding(start..stop);
            self.add(start..stop, if is_padding { ItemKind::Padding } else { ItemKind::Unnamed }, None);
            start = stop;
        }
    }

    /// Whether a gap is shorter than the alignment that it ends on, and holds only what tools fill gaps with.
    fn looks_like_padding(&self, offsets: Range<u64>) -> bool {
        let alignment = 1 << ((self.section.run_address + offsets.end).0 | MAX_PADDING).trailing_zeros();
        let bytes = self.section.data.get(offsets.start as usize..offsets.end as usize).unwrap_or_default();
        // Halves of the `nop` instructions of Thumb and RISC-V, and LLD's trap.
        let is_code_fill = |half: &[u8]| matches!(half, [0 | 1 | 0x13, 0] | [0, 0xbf] | [0xc0, 0x46] | [0xd4, 0xd4]);
        offsets.start > 0
            && offsets.end - offsets.start < alignment.min(self.section.alignment.max(4))
            && (bytes.iter().all(|&byte| byte == bytes[0] && matches!(byte, 0 | 0xff))
                || self.section.is_code() && bytes.chunks(2).all(is_code_fill))
    }
}
