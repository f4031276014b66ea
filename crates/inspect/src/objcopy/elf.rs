//! objcopy's output as an ELF file, laid out in GNU's order: loaded sections, other sections, symbols, relocations,
//! section names, section headers.

use barelink_diag::Result;
use barelink_image::elf::write::Encoder;
use barelink_image::elf::{Header, Place, Relocation, Table, abi};
use barelink_image::{Elf, Encoding, Section};

use super::request::{Request, Strip};
use super::sections::{self, Copied};
use super::symbols::{self, Kept};
use super::{Destination, layout, refusal, strings};
use crate::gnu::view;

/// Keeps every offset within 32 bits. No firmware needs more.
const MAX_FILE_SIZE: u64 = 2 << 30;

const LLVM_ADDRSIG: abi::SectionType = abi::SectionType(0x6fff_4c03);

/// The output's sections, while their links still hold the input's indexes.
struct Builder<'a, 'f> {
    elf: &'a Elf<'f>,
    encoding: Encoding,
    sections: Vec<Copied<'a>>,
    /// For each input section, the relocations to write.
    relocations: Vec<Vec<Relocation>>,
}

pub fn write(request: &Request, elf: &Elf, mut header: Header, destination: &mut Destination) -> Result<()> {
    let mut sections = sections::copy(request, elf)?;
    for (at, length) in sections::gaps(request, &sections) {
        sections[at].extend(length, request.gap_fill.unwrap_or(0))?;
    }
    let mut builder = Builder { elf, encoding: header.encoding, sections, relocations: Vec::new() };
    let is_needed = builder.read_relocations(request)?;
    let symbols = symbols::copy(request, elf, &builder.sections, &is_needed)?;
    let mut symbol_numbers = vec![0; is_needed.len()];
    for (number, symbol) in (1..).zip(&symbols).filter(|(_, symbol)| symbol.origin != 0) {
        symbol_numbers[symbol.origin as usize] = number;
    }
    builder.add_relocation_tables(&symbol_numbers);
    builder.drop_dead_groups(&symbol_numbers);
    let section_numbers = builder.renumber(&symbol_numbers, !symbols.is_empty())?;
    if !symbols.is_empty() {
        builder.add_symbol_table(&symbols, &section_numbers);
    }
    let name_offsets = builder.add_section_names(!symbols.is_empty());
    header.entry = request.entry(elf);
    builder.lay_out_and_write(header, &name_offsets, destination)
}

impl<'a> Builder<'a, '_> {
    /// Returns, for each input symbol, whether the output refers to it.
    fn read_relocations(&mut self, request: &Request) -> Result<Vec<bool>> {
        let elf = self.elf;
        let count = elf.section_of_kind(abi::SHT_SYMTAB).map_or(0, |it| it.size / elf.header.encoding.symbol_size());
        let mut is_needed = vec![false; count as usize];
        self.relocations = vec![Vec::new(); elf.sections.len()];
        let tables = view::relocation_tables(elf);
        for section in self.sections.iter().map(|section| &section.header) {
            if section.kind == abi::SHT_GROUP && request.strip != Strip::All {
                is_needed.get_mut(section.info as usize).into_iter().for_each(|signature| *signature = true);
            }
            let Some(table) = tables.get(section.index).copied().flatten() else { continue };
            if !section.has_contents() || request.removed_sections.contains(table.name) {
                continue;
            }
            for relocation in elf.relocations(table) {
                let symbol = view::relocation_symbol(elf, elf.symbols()?, table, &relocation)?;
                if request.strip != Strip::All || request.kept_symbols.contains(symbol.name) {
                    is_needed[relocation.symbol as usize] = true;
                    self.relocations[section.index].push(relocation);
                }
            }
        }
        Ok(is_needed)
    }

    /// Each table follows the section that it applies to.
    fn add_relocation_tables(&mut self, symbol_numbers: &[u32]) {
        let tables = view::relocation_tables(self.elf);
        for section in std::mem::take(&mut self.sections) {
            let index = section.header.index;
            let table = tables.get(index).copied().flatten().filter(|_| !self.relocations[index].is_empty());
            let table = table.map(|table| {
                let mut entries = Encoder::new(self.encoding);
                // A linked file's relocations give addresses, which move with the section.
                let shift = section.header.run_address - self.elf.sections[index].run_address;
                for &Relocation { offset, kind, symbol, addend } in &self.relocations[index] {
                    let offset = offset.wrapping_add(if self.elf.header.kind == abi::ET_REL { 0 } else { shift });
                    entries.relocation(&Relocation { offset, kind, symbol: symbol_numbers[symbol as usize], addend });
                }
                let prefix: &[u8] = if table.kind == abi::SHT_RELA { b".rela" } else { b".rel" };
                let header = Section { size: entries.bytes.len() as u64, ..table.clone() };
                Copied { name: [prefix, &section.name].concat().into(), contents: entries.bytes.into(), header }
            });
            self.sections.push(section);
            self.sections.extend(table);
        }
    }

    fn members(&self, group: &Copied) -> Vec<usize> {
        group.contents.as_chunks::<4>().0.iter().skip(1).map(|word| self.encoding.number(word) as usize).collect()
    }

    /// A group goes when its signature or its last member does. Those that stay come first.
    fn drop_dead_groups(&mut self, symbol_numbers: &[u32]) {
        let present: foldhash::HashSet<usize> = self.sections.iter().map(|section| section.header.index).collect();
        let (mut groups, mut others): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.sections).into_iter().partition(|section| section.header.kind == abi::SHT_GROUP);
        groups.retain(|group| {
            symbol_numbers.get(group.header.info as usize).is_some_and(|&number| number != 0)
                && self.members(group).iter().any(|member| present.contains(member))
        });
        let grouped: foldhash::HashSet<usize> = groups.iter().flat_map(|group| self.members(group)).collect();
        for section in others.iter_mut().filter(|section| !grouped.contains(&section.header.index)) {
            section.header.flags.0 &= !abi::SHF_GROUP.0;
        }
        self.sections = groups.into_iter().chain(others).collect();
    }

    /// Rewrites the links between sections. Returns the new index for each old one, or 0.
    fn renumber(&mut self, symbol_numbers: &[u32], has_symbols: bool) -> Result<Vec<u32>> {
        if self.sections.len() + 4 >= usize::from(abi::SHN_LORESERVE) {
            return Err(refusal(format!("`{}` has too many sections: objcopy writes at most 65,275", self.elf.name)));
        }
        let mut numbers = vec![0; self.elf.sections.len() + self.sections.len()];
        for (number, section) in (1..).zip(&self.sections) {
            numbers[section.header.index] = number;
        }
        let symbol_table = if has_symbols { self.sections.len() as u32 + 1 } else { 0 };
        if let Some(old) = self.elf.section_of_kind(abi::SHT_SYMTAB) {
            numbers[old.index] = symbol_table;
        }
        let number_of = |index: u32| numbers.get(index as usize).copied().unwrap_or(0);
        for at in 0..self.sections.len() {
            if self.sections[at].header.kind == abi::SHT_GROUP {
                let mut contents = Encoder::new(self.encoding);
                contents.bytes.extend_from_slice(&self.sections[at].contents[..4]);
                let members = self.members(&self.sections[at]).into_iter().map(|member| number_of(member as u32));
                members.filter(|&number| number != 0).for_each(|number| contents.number(4, number));
                self.sections[at].set_contents(contents.bytes);
            }
            let section = &mut self.sections[at].header;
            (section.link, section.info) = match section.kind {
                abi::SHT_GROUP => (symbol_table, symbol_numbers[section.info as usize]),
                _ if view::relocated_section(self.elf, section).is_some() => (symbol_table, number_of(section.info)),
                _ if section.is_relocations() && section.link == 0 => (symbol_table, number_of(section.info)),
                _ if section.has(abi::SHF_INFO_LINK) => (number_of(section.link), number_of(section.info)),
                // Its symbol indexes are stale now, and a linker ignores it without its link.
                LLVM_ADDRSIG => (0, section.info),
                _ => (number_of(section.link), section.info),
            };
        }
        Ok(numbers)
    }

    fn add_table(&mut self, name: &'static str, contents: Vec<u8>, header: Section<'a>) {
        let header = Section { index: usize::MAX, size: contents.len() as u64, ..header };
        self.sections.push(Copied { name: name.as_bytes().into(), contents: contents.into(), header });
    }

    fn add_strings(&mut self, name: &'static str, contents: Vec<u8>) {
        self.add_table(name, contents, Section { kind: abi::SHT_STRTAB, alignment: 1, ..Section::default() });
    }

    fn add_symbol_table(&mut self, symbols: &[Kept], section_numbers: &[u32]) {
        let (names, offsets) = strings::pack(&symbols.iter().map(|kept| kept.symbol.name).collect::<Vec<_>>());
        let mut table = Encoder::new(self.encoding);
        table.bytes.reserve((symbols.len() + 1) * self.encoding.symbol_size() as usize);
        table.symbol(0, &Default::default());
        for (&Kept { mut symbol, .. }, offset) in symbols.iter().zip(offsets) {
            if let Some(index) = symbol.section_index() {
                symbol.place = Place::Section(section_numbers[index]);
            }
            table.symbol(offset, &symbol);
        }
        let header = Section {
            kind: abi::SHT_SYMTAB,
            link: self.sections.len() as u32 + 2,
            info: symbols.partition_point(|kept| kept.symbol.is_local()) as u32 + 1,
            alignment: self.encoding.word_size() as u64,
            entry_size: self.encoding.symbol_size(),
            ..Section::default()
        };
        self.add_table(".symtab", table.bytes, header);
        self.add_strings(".strtab", names);
    }

    /// Returns the offset of each section's name.
    fn add_section_names(&mut self, has_symbols: bool) -> Vec<u32> {
        // The names of the tables at the end come first.
        let tables = if has_symbols { 3 } else { 1 };
        let mut names: Vec<&[u8]> = self.sections.iter().map(|section| &*section.name).collect();
        names.push(b".shstrtab");
        names.rotate_right(tables);
        let (table, mut offsets) = strings::pack(&names);
        offsets.rotate_left(tables);
        self.add_strings(".shstrtab", table);
        offsets
    }

    fn lay_out_and_write(mut self, mut header: Header, names: &[u32], destination: &mut Destination) -> Result<()> {
        let encoding = self.encoding;
        let (header_size, entry_size) = (u64::from(encoding.header_size()), encoding.program_header_size());
        let mut segments = layout::plan(self.elf, &self.sections);
        let table_size = segments.len() as u64 * u64::from(entry_size);
        let mut end = layout::place_loads(&mut segments, &mut self.sections, header_size + table_size)?;
        let is_placed = layout::loaded_sections(&segments, self.sections.len());
        let mut rest: Vec<usize> = (0..self.sections.len()).filter(|&at| !is_placed[at]).collect();
        rest.sort_by_key(|&at| (at == is_placed.len() - 1, self.sections[at].header.is_relocations()));
        for at in rest {
            let section = &mut self.sections[at].header;
            if !segments.is_empty() && section.is_allocated() && section.size == 0 && !section.has_contents() {
                section.offset = 0;
                continue;
            }
            section.offset = end.checked_next_multiple_of(section.alignment.max(1)).unwrap_or(u64::MAX);
            end = section.offset.saturating_add(self.sections[at].contents.len() as u64);
        }
        if end > MAX_FILE_SIZE {
            return Err(refusal(format!("the copy of `{}` would be larger than the limit of 2 GiB", self.elf.name)));
        }
        layout::fit_others(&mut segments, &self.sections, table_size);

        header.segment_table = match segments.len() as u16 {
            0 => Table::default(),
            count => Table { offset: header_size, entry_size, count },
        };
        header.names_section = self.sections.len() as u16;
        let (offset, count) = (end.next_multiple_of(encoding.word_size() as u64), header.names_section + 1);
        header.section_table = Table { offset, entry_size: encoding.section_header_size(), count };
        let (mut start, mut table) = (Encoder::new(encoding), Encoder::new(encoding));
        start.header(&header);
        segments.iter().for_each(|planned| start.program_header(&planned.segment, planned.file_size));
        destination.output.reserve(end, self.sections.iter().map(|section| section.contents.len() as u64).sum());
        destination.write_at(0, &start.bytes)?;
        table.section_header(0, &Section::default());
        for (section, &name) in self.sections.iter_mut().zip(names) {
            // GNU claims no more alignment than the address has.
            section.header.alignment =
                1 << (section.header.alignment.max(1) | section.header.run_address.0).trailing_zeros();
            table.section_header(name, &section.header);
            destination.write_at(section.header.offset, &section.contents)?;
        }
        destination.write_at(offset, &table.bytes)
    }
}
