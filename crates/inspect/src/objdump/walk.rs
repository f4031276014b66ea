//! Walks a section from label to label, and lays out what the decoders say about each instruction.

use std::ops::Range;

use barelink_diag::Result;
use barelink_image::elf::{Relocation, abi};
use barelink_image::{Encoding, Section, hex};
use barelink_isa::{Disassembler, InstructionSet};

use super::Objdump;
use super::disassembly::Settings;
use super::labels::{Label, push_hex, push_label};
use super::source::Annotator;
use crate::gnu::view;

/// A run of this many zero bytes is shown as `...`.
const ZERO_RUN: usize = 8;
/// So is a run shorter than this before the next label.
const ZERO_TAIL: usize = 3;

pub struct Walk<'w, 'e, 'a> {
    file: &'w mut Objdump<'e, 'a>,
    settings: &'w Settings<'e>,
    annotator: Option<&'w mut Annotator<'e>>,
    decoder: &'w mut Decoder,
    section: &'e Section<'a>,
    data: &'e [u8],
    table: Option<&'e Section<'a>>,
    /// Those not yet passed, with offsets in the section, last first.
    relocations: Vec<Relocation>,
    /// The mapping symbols not yet passed, and the letter of the last one that was.
    mappings: &'w [(u64, u8)],
    mapping: Option<u8>,
    address_width: usize,
}

/// What carries over from line to line, and from section to section.
pub struct Decoder {
    set: InstructionSet,
    disassembler: Disassembler,
    text: String,
    /// The bytes in a group of the last line, which a dump of data takes over.
    group_size: usize,
}

impl Decoder {
    pub fn new(settings: &Settings) -> Self {
        let set = settings.default_set;
        Self { set, disassembler: settings.disassembler(set), text: String::new(), group_size: 1 }
    }
}

impl<'w, 'e, 'a> Walk<'w, 'e, 'a> {
    pub fn new(
        file: &'w mut Objdump<'e, 'a>,
        settings: &'w Settings<'e>,
        annotator: Option<&'w mut Annotator<'e>>,
        decoder: &'w mut Decoder,
        section: &'e Section<'a>,
        table: Option<&'e Section<'a>>,
    ) -> Result<Self> {
        let (data, mappings) = (file.elf.contents(section)?, settings.labels.mappings_of(section));
        let mut relocations: Vec<_> = table.into_iter().flat_map(|table| file.elf.relocations(table)).collect();
        relocations.iter_mut().for_each(|relocation| relocation.offset = file.offset_in(section, relocation));
        relocations.sort_by_key(|relocation| relocation.offset);
        relocations.reverse();
        // The column loses leading zeros four at a time, but keeps one.
        let address_width = (hex::length(section.run_range().end.0) / 4 * 4 + 4).min(file.input.address_width());
        let mapping = None;
        Ok(Self {
            file,
            settings,
            annotator,
            decoder,
            section,
            data,
            table,
            relocations,
            mappings,
            mapping,
            address_width,
        })
    }

    fn address(&self, offset: usize) -> u64 {
        (self.section.run_address + offset as u64).0
    }

    pub fn print(&mut self) -> Result<()> {
        let (section, labels, length) = (self.section, &self.settings.labels, self.data.len());
        let mut part = self.file.chosen_part(section, length);
        if part.is_empty() {
            return Ok(());
        }
        self.file.out.bytes("\nDisassembly of section ").name(section.name).bytes(":").end_line();
        let offset_of = |address: u64| address.saturating_sub(section.run_address.0).min(length as u64) as usize;
        let own = labels.of(section);
        let after = |address: u64| own.get(own.partition_point(|label| label.address <= address));
        if let Some(wanted) = self.file.line.last("disassemble").map(|it| it.bytes()).filter(|name| !name.is_empty()) {
            let is_wanted =
                |label: &&Label| label.symbol.name == wanted || view::demangled(label.symbol.name) == wanted;
            let Some(label) = own.iter().find(is_wanted) else { return Ok(()) };
            let next = after(label.address).map_or(u64::MAX, |next| next.address);
            let end = if label.symbol.size > 0 { label.address.saturating_add(label.symbol.size) } else { next };
            part = part.start.max(offset_of(label.address))..part.end.min(offset_of(end));
        }
        while !part.is_empty() && !self.file.out.is_closed() {
            let address = self.address(part.start);
            let end = after(address).map_or(part.end, |next| offset_of(next.address).clamp(part.start + 1, part.end));
            let label = labels.nearest_in(section, address);
            self.decoder.text.clear();
            push_label(&mut self.decoder.text, address, label, section, self.file.demangles);
            let out = self.file.out.bytes("\n").hex(address, self.file.input.address_width());
            out.bytes(&self.decoder.text).bytes(":").end_line();
            self.print_block(part.start..end, label.filter(|label| label.address <= address))?;
            part.start = end;
        }
        Ok(())
    }

    /// Prints the lines from one label to the next.
    fn print_block(&mut self, Range { start, end }: Range<usize>, label: Option<Label>) -> Result<()> {
        let is_data = !self.settings.decodes_data && label.is_some_and(|label| label.symbol.kind == abi::STT_OBJECT);
        let mut function = label.filter(|label| label.symbol.is_function()).map(|label| label.symbol.name);
        let mut offset = start;
        while offset < end {
            while self.relocations.pop_if(|relocation| relocation.offset < offset as u64).is_some() {}
            let zeros = self.skipped_zeros(offset, end);
            if zeros > 0 {
                self.file.out.bytes("\t...");
                offset += zeros;
                self.end_line(offset)?;
                continue;
            }
            let address = self.address(offset);
            if let Some(annotator) = &mut self.annotator {
                let value = if self.file.elf.header.kind == abi::ET_REL { offset as u64 } else { address };
                annotator.print(self.file.out, self.section.index, value, function.take());
            }
            self.file.out.spaces(self.address_width.saturating_sub(hex::length(address))).hex(address, 0).bytes(":\t");
            offset += if is_data { self.print_dump(offset, end) } else { self.print_instruction(offset, end, label) };
            self.end_line(offset)?;
        }
        Ok(())
    }

    fn skipped_zeros(&self, offset: usize, end: usize) -> usize {
        if self.data[offset] != 0 || self.settings.shows_zeros {
            return 0;
        }
        match self.data[offset..end].iter().take_while(|&&byte| byte == 0).count() {
            zeros if offset + zeros == end && !(ZERO_TAIL..ZERO_RUN).contains(&zeros) => zeros,
            // Whole words only, in case the last zeros start an instruction.
            zeros @ ZERO_RUN.. => zeros & !3,
            _ => 0,
        }
    }

    /// A line of a variable that lies among the code. Returns its size.
    fn print_dump(&mut self, offset: usize, end: usize) -> usize {
        let row = &self.data[offset..end.min(offset + 16)];
        if self.settings.shows_bytes {
            self.print_groups(row, 16, self.file.elf.header.encoding.big_endian);
            self.file.out.bytes("    ");
        }
        self.file.out.printable(row);
        row.len()
    }

    /// Prints an instruction, or a directive for data among the code. Returns its size.
    fn print_instruction(&mut self, offset: usize, end: usize, label: Option<Label>) -> usize {
        let (settings, address) = (self.settings, self.address(offset));
        while let [(start, letter), later @ ..] = self.mappings
            && *start <= address
        {
            (self.mapping, self.mappings) = (Some(*letter), later);
        }
        let set = match self.mapping {
            Some(b'd') if !settings.decodes_data => {
                let room = self.mappings.first().map_or(u64::MAX, |&(start, _)| start - address);
                return self.print_directive(offset, room.min((end - offset) as u64) as usize);
            }
            _ if settings.forces_thumb => InstructionSet::Thumb,
            Some(b't') if settings.is_arm() => InstructionSet::Thumb,
            None | Some(b'd') if label.is_some_and(|label| label.symbol.is_thumb) => InstructionSet::Thumb,
            _ => settings.default_set,
        };
        if set != self.decoder.set {
            (self.decoder.set, self.decoder.disassembler) = (set, settings.disassembler(set));
        }
        let Some(size) = self.decode(offset) else { return self.print_directive(offset, end - offset) };
        self.decoder.group_size = if set == InstructionSet::Thumb || !size.is_multiple_of(4) { 2 } else { 4 };
        self.print_bytes_and_text(offset, size, settings.swaps_code);
        size
    }

    /// Leaves the instruction's text in the decoder, and returns its size.
    fn decode(&mut self, offset: usize) -> Option<usize> {
        let (settings, section, file) = (self.settings, self.section, &*self.file);
        let mut bytes = &self.data[offset..];
        let mut swapped = [0; 4];
        if settings.swaps_code {
            let swapped = &mut swapped[..bytes.len().min(4)];
            swapped.copy_from_slice(&bytes[..swapped.len()]);
            let unit = if self.decoder.set == InstructionSet::Thumb { 2 } else { 4 };
            swapped.chunks_exact_mut(unit).for_each(<[u8]>::reverse);
            bytes = swapped;
        }
        // An ARM branch that is still to be relocated holds only its distance from the symbol.
        let is_pending = |relocation: &&Relocation| {
            relocation.offset == offset as u64 && relocation.addend.is_none() && file.elf.header.kind == abi::ET_REL
        };
        let target = self.relocations.last().filter(is_pending).and_then(|it| settings.symbols.get(it.symbol as usize));
        let address = if target.is_some() { 0 } else { self.address(offset) };
        let mut name = |address: u64, text: &mut String| {
            let base = target.map_or(0, |symbol| view::symbol_value(file.elf, symbol));
            let address = address.wrapping_add(base) & file.elf.header.encoding.address_mask();
            if !settings.has_labels {
                text.push_str("0x");
                return push_hex(text, address, 0);
            }
            let label = match target {
                Some(symbol) if !symbol.is_defined() => Some(Label { address: base, symbol }),
                _ => settings.labels.nearest(section, address),
            };
            push_hex(text, address, 0);
            push_label(text, address, label, section, file.demangles);
        };
        self.decoder.text.clear();
        self.decoder.disassembler.write(bytes, address, &mut self.decoder.text, &mut name)
    }

    /// `.word`, `.short` or `.byte`, whichever is the largest to fit in `room` bytes.
    fn print_directive(&mut self, offset: usize, room: usize) -> usize {
        let misalignment = if self.settings.is_arm() { self.address(offset) as usize % 4 } else { 0 };
        let (size, directive) = match room.min(4 - misalignment) {
            4 => (4, ".word\t0x"),
            3 if misalignment == 1 => (1, ".byte\t0x"),
            2 | 3 => (2, ".short\t0x"),
            _ => (1, ".byte\t0x"),
        };
        let encoding = self.file.elf.header.encoding;
        directive.clone_into(&mut self.decoder.text);
        push_hex(&mut self.decoder.text, encoding.number(&self.data[offset..][..size]), 2 * size);
        self.decoder.group_size = size;
        self.print_bytes_and_text(offset, size, encoding.big_endian);
        size
    }

    fn print_bytes_and_text(&mut self, offset: usize, size: usize, big_endian: bool) {
        if self.settings.shows_bytes {
            let line_size = match self.decoder.group_size {
                _ if self.settings.is_arm() => 4,
                1 => 6,
                _ => 8,
            };
            self.print_groups(&self.data[offset..][..size], line_size, big_endian);
            self.file.out.bytes("\t");
        }
        self.file.out.bytes(&self.decoder.text);
    }

    /// Bytes as numbers of the current group size, padded to the width of `line_size` bytes.
    fn print_groups(&mut self, bytes: &[u8], line_size: usize, big_endian: bool) {
        let (out, group_size) = (&mut *self.file.out, self.decoder.group_size);
        for group in bytes.chunks(group_size) {
            if group.len() == group_size {
                out.hex(Encoding { is_64: false, big_endian }.number(group), 2 * group_size);
            }
            out.bytes(" ");
        }
        out.spaces(line_size.saturating_sub(bytes.len()).div_ceil(group_size) * (2 * group_size + 1));
    }

    /// With `-r`, first adds the relocations that lie before `end`.
    fn end_line(&mut self, end: usize) -> Result<()> {
        if let (Some(names), Some(table)) = (&self.settings.relocation_names, self.table) {
            let mut separator = if self.settings.is_wide { "\t" } else { "\n\t\t\t" };
            while let Some(relocation) = self.relocations.pop_if(|relocation| relocation.offset < end as u64) {
                let [prefix, name] = names.get(relocation.kind).unwrap_or(["", "*unknown*"]);
                let address = self.address(relocation.offset as usize);
                self.file.out.bytes(separator).hex(address, 0).bytes(": ").bytes(prefix).bytes(name).bytes("\t");
                self.file.print_relocation_target(table, &relocation, 0)?;
                separator = if self.settings.is_wide { "\n\t" } else { separator };
            }
        }
        self.file.out.end_line();
        Ok(())
    }
}
