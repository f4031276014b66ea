//! The lines of the input sections in a map, each with its symbols.

use std::ops::Range;

use super::Names;
use super::sheet::Sheet;
use crate::bytes::Bytes;
use crate::ids::{Id, SectionId, SymbolId};
use crate::input::{Flags, Made, Role};
use crate::report::collected::Leftovers;
use crate::view::View;

/// Where addresses start on a line.
pub const ADDRESS_COLUMN: usize = 16;

/// The global symbols of each input section, by address.
pub struct SectionSymbols {
    symbols: Vec<SymbolId>,
    /// Where each section's symbols start, and last their end.
    bounds: Vec<u32>,
}

impl SectionSymbols {
    pub fn of(view: &View) -> Self {
        let all = &view.loaded.symbols;
        let homes = || all.all.ids().filter_map(|id| Some((id, all.definition(id).section()?.index())));
        let mut bounds = vec![0; view.loaded.inputs.sections.len() + 1];
        homes().for_each(|(_, home)| bounds[home] += 1);
        let total = bounds.iter_mut().fold(0, |before, bound| {
            *bound += before;
            *bound
        });
        let mut symbols = vec![SymbolId::new(0); total as usize];
        for (id, home) in homes().rev() {
            bounds[home] -= 1;
            symbols[bounds[home] as usize] = id;
        }
        for pair in bounds.windows(2).filter(|pair| pair[1] - pair[0] > 1) {
            symbols[pair[0] as usize..pair[1] as usize].sort_by_key(|&id| all[id].own.value);
        }
        Self { symbols, bounds }
    }

    pub fn in_section(&self, id: SectionId) -> &[SymbolId] {
        &self.symbols[self.bounds[id.index()] as usize..self.bounds[id.index() + 1] as usize]
    }
}

pub struct SectionLines<'l> {
    pub view: &'l View<'l>,
    pub names: &'l Names,
    pub symbols: &'l SectionSymbols,
    pub leftovers: &'l Leftovers<'l>,
}

impl SectionLines<'_> {
    /// `dot` is the address before the first, and `fill` what goes between them.
    pub fn write(&self, sheet: &mut Sheet, inputs: &[SectionId], dot: u64, fill: &[u8]) {
        let view = self.view;
        view.warm(inputs, |_, section| [section.name]);
        // The symbols are as scattered as the sections, and their names as well.
        let symbols = || inputs.iter().flat_map(|&id| self.symbols.in_section(id));
        let values = symbols()
            .fold(0, |sum, &id| sum ^ view.loaded.symbols[id].own.value as u8 ^ self.names.symbols[id].len() as u8);
        std::hint::black_box(symbols().fold(values, |sum, &id| sum ^ self.names.symbols[id].first().unwrap_or(&0)));
        inputs.iter().fold(dot, |dot, &input| self.input(sheet, input, dot, fill));
    }

    /// Returns the address after it.
    fn input(&self, sheet: &mut Sheet, id: SectionId, dot: u64, fill: &[u8]) -> u64 {
        let view = self.view;
        let (section, address) = (&view.loaded.inputs.sections[id], view.layout.addresses[id]);
        let trailer = view.shapes.edit(id).and_then(|edit| edit.trailer);
        let veneers = trailer.filter(|_| section.is_code());
        let size = view.size(id) + trailer.filter(|_| veneers.is_none()).map_or(0, |trailer| trailer.size);
        gap(sheet, fill, dot..address);
        // These releases show a section whose strings are all stored elsewhere at its old size.
        let is_stale = view.shapes.is_absent(id, section)
            && section.flags.has(Flags::MERGE)
            && section.role != Role::Debug
            && !view.options.dialect(Some(view.loaded.format.machine)).pools_merged_sections();
        let shown = if is_stale { section.size } else { size };
        if section.role == Role::Made(Made::Attributes) {
            // GNU ld lists the inputs as if they were joined, though it merges them.
            self.leftovers.merged_attributes().fold(address, |at, input| {
                section_line(sheet, [input.name, b""], at, input.size, self.names.files[input.file]);
                at.wrapping_add(input.size)
            });
        } else {
            section_line(sheet, [section.name, b""], address, shown, self.names.files[section.file]);
        }
        if shown != section.size && section.size > 0 && !section.is_code() && !matches!(section.role, Role::Made(_)) {
            let column = ADDRESS_COLUMN + 2 + sheet.digits;
            sheet.tab(column).size(section.size).put(" (size before relaxing)").end_line();
        }
        let is_present = |_: &_| view.plan.output_of[id].is_some_and(|output| view.layout.outputs[output].is_present);
        for &symbol in self.symbols.in_section(id).iter().filter(is_present) {
            sheet.tab(ADDRESS_COLUMN).address(view.address_in(id, view.loaded.symbols[symbol].own.value));
            sheet.put("                ").put(self.names.symbols[symbol]).end_line();
        }
        let end = address.wrapping_add(size);
        let Some((veneers, &start)) = veneers.zip(view.layout.trailers.get(&id)) else { return end };
        gap(sheet, fill, end..start);
        section_line(sheet, [section.name, b".__stub"], start, veneers.size, b"linker stubs");
        start.wrapping_add(veneers.size)
    }
}

fn section_line(sheet: &mut Sheet, name: [Bytes; 2], address: u64, size: u64, file: Bytes) {
    sheet.put(" ").put(name[0]).put(name[1]).tab_or_wrap(ADDRESS_COLUMN);
    sheet.address(address).size(size).put(" ").put(file).end_line();
}

pub fn gap(sheet: &mut Sheet, fill: &[u8], gap: Range<u64>) {
    if !gap.is_empty() {
        sheet.put(" *fill*").tab(ADDRESS_COLUMN).address(gap.start).size(gap.end - gap.start).put(" ");
        sheet.pattern(fill).end_line();
    }
}
