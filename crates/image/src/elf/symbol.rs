//! Symbol tables and relocations.

use std::borrow::Cow;

use barelink_diag::Result;
use object::read::elf::Sym;
use object::{Endianness, pod};

use super::{Elf, Section, abi, string_at};
use crate::RunAddress;

/// Where a symbol is defined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    #[default]
    Undefined,
    Absolute,
    Common,
    /// A valid index into [`Elf::sections`].
    Section(u32),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Symbol<'a> {
    pub name: &'a [u8],
    /// As in the file: a Thumb function's has its lowest bit set.
    pub value: u64,
    pub size: u64,
    pub kind: abi::SymbolType,
    pub binding: abi::SymbolBind,
    pub other: u8,
    pub place: Place,
    pub is_thumb: bool,
}

impl<'a> Symbol<'a> {
    pub fn name_text(&self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.name)
    }

    /// The value without the Thumb bit.
    #[inline]
    pub fn address(&self) -> RunAddress {
        RunAddress(self.value & !u64::from(self.is_thumb))
    }

    pub fn section_index(&self) -> Option<usize> {
        if let Place::Section(index) = self.place { Some(index as usize) } else { None }
    }

    pub fn is_defined(&self) -> bool {
        self.place != Place::Undefined
    }

    pub fn is_function(&self) -> bool {
        self.kind == abi::STT_FUNC
    }

    /// Whether a linker made it, to carry a branch further or into the other instruction set.
    pub fn is_veneer(&self) -> bool {
        self.name.starts_with(b"__")
            && [&b"_veneer"[..], b"_from_thumb", b"_from_arm"].iter().any(|end| self.name.ends_with(end))
    }

    pub fn is_local(&self) -> bool {
        self.binding == abi::STB_LOCAL
    }

    pub fn is_weak(&self) -> bool {
        self.binding == abi::STB_WEAK
    }

    /// For a mapping symbol, what follows it: `a` ARM code, `t` Thumb code, `x` RISC-V code or `d` data.
    pub fn mapping(&self) -> Option<u8> {
        match *self.name {
            [b'$', kind @ (b'a' | b't' | b'x' | b'd'), ref rest @ ..] => {
                (rest.is_empty() || rest[0] == b'.' || (kind == b'x' && rest.starts_with(b"rv"))).then_some(kind)
            }
            _ => None,
        }
    }

    /// Whether it is a name from the program, and not a file, section, mapping symbol or assembler label.
    pub fn is_program_name(&self) -> bool {
        !matches!(self.kind, abi::STT_FILE | abi::STT_SECTION)
            && !self.name.is_empty()
            && !self.name.starts_with(b".L")
            && self.mapping().is_none()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u64,
    pub kind: u32,
    /// Not checked against the symbol table.
    pub symbol: u32,
    /// `None` in an `SHT_REL` section.
    pub addend: Option<i64>,
}

impl<'a> Elf<'a> {
    /// `.symtab`, indexed as in the file and read on first use; empty if the file is stripped.
    pub fn symbols(&self) -> Result<&[Symbol<'a>]> {
        let read = || self.section_of_kind(abi::SHT_SYMTAB).map_or(Ok(Vec::new()), |table| self.read_symbols(table));
        self.symbols.get_or_init(read).as_deref().map_err(Clone::clone)
    }

    pub fn read_symbols(&self, table: &Section<'a>) -> Result<Vec<Symbol<'a>>> {
        match self.header.encoding.is_64 {
            true => self.read_symbols_as::<abi::Sym64<Endianness>>(table),
            false => self.read_symbols_as::<abi::Sym32<Endianness>>(table),
        }
    }

    fn read_symbols_as<S: Sym<Endian = Endianness>>(&self, table: &Section<'a>) -> Result<Vec<Symbol<'a>>> {
        let encoding = self.header.encoding;
        let endian = encoding.endian();
        let entries: &[S] = pod::slice_from_all_bytes(table.data)
            .map_err(|()| self.damaged(table.offset, "the symbol table ends in the middle of a symbol"))?;
        let names = self.sections.get(table.link as usize).map_or(&[][..], |names| names.data);
        let wide_indexes = self.section_of_kind(abi::SHT_SYMTAB_SHNDX).map_or(&[][..], |indexes| indexes.data);
        let mut symbols = Vec::with_capacity(entries.len());
        for (index, raw) in entries.iter().enumerate() {
            let damaged =
                |what| self.damaged(table.offset + (index * size_of::<S>()) as u64, format!("symbol {index} {what}"));
            let in_section =
                |number: u64| (number < self.sections.len() as u64).then_some(Place::Section(number as u32));
            let place = match raw.st_shndx(endian) {
                abi::SHN_UNDEF => Some(Place::Undefined),
                abi::SHN_ABS => Some(Place::Absolute),
                abi::SHN_COMMON => Some(Place::Common),
                abi::SHN_XINDEX => {
                    wide_indexes.get(index * 4..index * 4 + 4).and_then(|wide| in_section(encoding.number(wide)))
                }
                number => in_section(number.0.into()),
            };
            let value = raw.st_value(endian).into();
            symbols.push(Symbol {
                name: string_at(names, raw.st_name(endian)).ok_or_else(|| damaged("has a name outside its table"))?,
                value,
                size: raw.st_size(endian).into(),
                kind: raw.st_type(),
                binding: raw.st_bind(),
                other: raw.st_other().0,
                place: place.ok_or_else(|| damaged("lies in a section that does not exist"))?,
                is_thumb: self.header.machine == abi::EM_ARM && raw.st_type() == abi::STT_FUNC && value & 1 != 0,
            });
        }
        Ok(symbols)
    }

    /// The entries of an `SHT_REL` or `SHT_RELA` section.
    pub fn relocations(&self, table: &Section<'a>) -> impl ExactSizeIterator<Item = Relocation> + use<'a> {
        let encoding = self.header.encoding;
        let word = encoding.word_size();
        let has_addend = table.kind == abi::SHT_RELA;
        table.data.chunks_exact(word * if has_addend { 3 } else { 2 }).map(move |entry| {
            // With a constant size, each is one load.
            let field = |index: usize| match encoding.is_64 {
                true => encoding.number(&entry[index * 8..][..8]),
                false => encoding.number(&entry[index * 4..][..4]),
            };
            let (info, kind_bits) = (field(1), if encoding.is_64 { 32 } else { 8 });
            Relocation {
                offset: field(0),
                kind: (info & ((1 << kind_bits) - 1)) as u32,
                symbol: (info >> kind_bits) as u32,
                addend: has_addend.then(|| if encoding.is_64 { field(2) as i64 } else { (field(2) as i32).into() }),
            }
        })
    }
}
