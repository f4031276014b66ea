//! Encodes ELF's structures in either class and byte order. The caller decides the layout.

use super::{Encoding, Header, Place, Relocation, Section, Segment, Symbol, Table, abi};

impl Encoding {
    pub fn header_size(self) -> u16 {
        if self.is_64 { 64 } else { 52 }
    }

    pub fn section_header_size(self) -> u16 {
        if self.is_64 { 64 } else { 40 }
    }

    pub fn program_header_size(self) -> u16 {
        if self.is_64 { 56 } else { 32 }
    }

    pub fn symbol_size(self) -> u64 {
        if self.is_64 { 24 } else { 16 }
    }
}

/// A string table under construction.
pub struct Strings(pub Vec<u8>);

impl Default for Strings {
    fn default() -> Self {
        Self(vec![0])
    }
}

impl Strings {
    pub fn add(&mut self, text: &[u8]) -> u32 {
        if text.is_empty() {
            return 0;
        }
        let offset = self.0.len() as u32;
        self.0.extend_from_slice(text);
        self.0.push(0);
        offset
    }
}

/// Appends structures to a buffer.
pub struct Encoder {
    pub bytes: Vec<u8>,
    encoding: Encoding,
}

impl Encoder {
    pub fn new(encoding: Encoding) -> Self {
        Self { bytes: Vec::new(), encoding }
    }

    #[inline]
    pub fn number(&mut self, size: usize, value: impl Into<u64>) {
        match self.encoding.big_endian {
            true => self.bytes.extend_from_slice(&value.into().to_be_bytes()[8 - size..]),
            false => self.bytes.extend_from_slice(&value.into().to_le_bytes()[..size]),
        }
    }

    #[inline]
    pub fn word(&mut self, value: u64) {
        if self.encoding.is_64 { self.number(8, value) } else { self.number(4, value) }
    }

    /// Pads with zeros, and returns the new length.
    pub fn align(&mut self, alignment: usize) -> u64 {
        self.bytes.resize(self.bytes.len().next_multiple_of(alignment), 0);
        self.bytes.len() as u64
    }

    pub fn header(&mut self, header: &Header) {
        let Encoding { is_64, big_endian } = self.encoding;
        self.bytes.extend(abi::ELFMAG);
        self.bytes.extend([1 + u8::from(is_64), 1 + u8::from(big_endian), 1, header.os_abi.0, header.abi_version]);
        self.bytes.extend([0; 7]);
        self.number(2, header.kind.0);
        self.number(2, header.machine.0);
        self.number(4, abi::EV_CURRENT.0);
        self.word(header.entry.0);
        self.word(header.segment_table.offset);
        self.word(header.section_table.offset);
        self.number(4, header.flags);
        self.number(2, self.encoding.header_size());
        for Table { entry_size, count, .. } in [header.segment_table, header.section_table] {
            self.number(2, entry_size);
            self.number(2, count);
        }
        self.number(2, header.names_section);
    }

    pub fn section_header(&mut self, name_offset: u32, section: &Section) {
        self.number(4, name_offset);
        self.number(4, section.kind.0);
        for word in [section.flags.0, section.run_address.0, section.offset, section.size] {
            self.word(word);
        }
        self.number(4, section.link);
        self.number(4, section.info);
        self.word(section.alignment);
        self.word(section.entry_size);
    }

    pub fn program_header(&mut self, segment: &Segment, file_size: u64) {
        self.number(4, segment.kind.0);
        if self.encoding.is_64 {
            self.number(4, segment.flags);
        }
        for word in [segment.offset, segment.run_address.0, segment.load_address.0, file_size, segment.memory_size] {
            self.word(word);
        }
        if !self.encoding.is_64 {
            self.number(4, segment.flags);
        }
        self.word(segment.alignment);
    }

    /// The symbol's section index must be below `SHN_LORESERVE`.
    pub fn symbol(&mut self, name_offset: u32, symbol: &Symbol) {
        self.number(4, name_offset);
        if !self.encoding.is_64 {
            self.word(symbol.value);
            self.word(symbol.size);
        }
        self.bytes.extend([abi::SymbolInfo::new(symbol.binding, symbol.kind).0, symbol.other]);
        let section = match symbol.place {
            Place::Undefined => abi::SHN_UNDEF.0,
            Place::Absolute => abi::SHN_ABS.0,
            Place::Common => abi::SHN_COMMON.0,
            Place::Section(index) => index as u16,
        };
        self.number(2, section);
        if self.encoding.is_64 {
            self.word(symbol.value);
            self.word(symbol.size);
        }
    }

    pub fn relocation(&mut self, relocation: &Relocation) {
        self.word(relocation.offset);
        self.word(
            u64::from(relocation.symbol) << if self.encoding.is_64 { 32 } else { 8 } | u64::from(relocation.kind),
        );
        if let Some(addend) = relocation.addend {
            self.word(addend as u64);
        }
    }
}
