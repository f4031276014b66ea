//! An object file that is part of the link.

use std::fmt;

use barelink_image::elf::abi;
use barelink_image::elf::string_at;

use super::raw::{double_at, half_at, word_at};
use super::{Format, Machine, RawSite, RawSymbol};
use crate::bytes::{Bytes, Hashed, text};
use crate::ids::{FileId, Id, SectionId, SymbolId};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct FileName {
    /// The object's path, or its archive's.
    pub path: Bytes,
    pub member: Option<Bytes>,
}

impl FileName {
    pub fn plain(path: Bytes) -> Self {
        Self { path, member: None }
    }

    pub fn for_patterns(self) -> barelink_script::matcher::FileName<'static> {
        barelink_script::matcher::FileName {
            name: self.member.unwrap_or(self.path),
            archive: self.member.map(|_| self.path),
        }
    }
}

impl fmt::Display for FileName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text(self.path))?;
        self.member.map_or(Ok(()), |member| write!(f, "({})", text(member)))
    }
}

/// Why a file is in the link.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Origin {
    /// The linker made it up, to hold sections of its own.
    #[default]
    Linker,
    Named,
    WholeArchive,
    /// An archive member that defines `symbol`. `by` is `None` where the script or an option asked for it.
    Pulled {
        symbol: SymbolId,
        by: Option<FileId>,
    },
    JustSymbols,
    /// The result of link-time optimisation.
    Compiled,
}

pub struct Group {
    pub signature: Hashed,
    /// The index of the symbol that names it; `None` for a `.gnu.linkonce` section, which is a group of one.
    pub symbol: Option<u32>,
    pub is_comdat: bool,
    /// The ELF index of the section that describes it.
    pub index: u32,
    /// ELF section indexes, in the file's byte order.
    pub(super) members: Bytes,
    pub replaced_by: Option<(FileId, u32)>,
}

impl Group {
    /// The size of the section that describes it.
    pub fn size(&self) -> u64 {
        4 + self.members.len() as u64
    }
}

#[derive(Default)]
pub struct Object {
    pub name: FileName,
    pub origin: Origin,
    pub data: Bytes,
    pub format: Format,
    pub elf_flags: u32,
    /// It stands for an object with intermediate code, and has only symbols.
    pub is_intermediate: bool,
    /// The contents of its build attributes section.
    pub attributes: Bytes,
    /// What `.note.GNU-stack` says, if it is there.
    pub executable_stack: Option<bool>,
    pub groups: Vec<Group>,
    pub first_global: u32,
    /// The link's symbol for each of the file's own from `first_global` on.
    pub globals: Vec<SymbolId>,
    /// What `--shrink` lets its relocations name, numbered on from the last of its symbols.
    pub added_symbols: Vec<crate::symbols::Definition>,
    pub(super) symbol_table: Bytes,
    pub(super) wide_indexes: Bytes,
    pub(super) strings: Bytes,
    /// The position among this file's sections of each ELF section, or `NOT_A_SECTION`.
    pub(super) positions: Vec<u32>,
    pub(super) first_section: u32,
    pub(super) section_count: u32,
    /// The sections that the linker added to it.
    pub attached: Vec<SectionId>,
}

pub(super) const NOT_A_SECTION: u32 = u32::MAX;

impl Object {
    /// A file with nothing in it yet.
    pub fn empty(name: FileName, format: Format, origin: Origin) -> Self {
        Self { name, format, origin, ..Self::default() }
    }

    pub fn sections(&self) -> impl DoubleEndedIterator<Item = SectionId> + Clone {
        let own =
            (self.first_section..self.first_section + self.section_count).map(|index| SectionId::new(index as usize));
        own.chain(self.attached.iter().copied())
    }

    /// The section with this ELF index, unless that is a table such as `.symtab`.
    #[inline]
    pub fn section(&self, index: u32) -> Option<SectionId> {
        let position = *self.positions.get(index as usize).filter(|&&position| position != NOT_A_SECTION)?;
        Some(SectionId::new((self.first_section + position) as usize))
    }

    pub fn members(&self, group: &Group) -> impl Iterator<Item = SectionId> {
        group
            .members
            .as_chunks::<4>()
            .0
            .iter()
            .filter_map(|index| self.section(word_at(index, 0, self.format.big_endian)))
    }

    pub fn symbol_count(&self) -> u32 {
        (self.symbol_table.len() as u64 / self.format.encoding().symbol_size()) as u32
    }

    /// The symbols with their indexes, without the null symbol.
    pub fn symbols(&self) -> impl Iterator<Item = (u32, RawSymbol)> {
        (1..self.symbol_count()).filter_map(|index| Some((index, self.symbol(index)?)))
    }

    pub fn local_symbols(&self) -> impl Iterator<Item = (u32, RawSymbol)> {
        (1..self.first_global).filter_map(|index| Some((index, self.symbol(index)?)))
    }

    /// The link's symbol for one of this file's, if that is global.
    #[inline]
    pub fn global(&self, index: u32) -> Option<SymbolId> {
        self.globals.get(index.checked_sub(self.first_global)? as usize).copied()
    }

    #[inline(always)]
    pub fn symbol(&self, index: u32) -> Option<RawSymbol> {
        let (index, big) = (index as usize, self.format.big_endian);
        let (name_offset, value, size, tail) = if self.format.machine == Machine::Rv64 {
            let entry = self.symbol_table.get(index * 24..index * 24 + 24)?;
            (word_at(entry, 0, false), double_at(entry, 8), double_at(entry, 16), &entry[4..8])
        } else {
            let entry = self.symbol_table.get(index * 16..index * 16 + 16)?;
            (word_at(entry, 0, big), word_at(entry, 4, big).into(), word_at(entry, 8, big).into(), &entry[12..16])
        };
        let site = match half_at(tail, 2, big) {
            0 => RawSite::Undefined,
            section @ ..0xff00 => RawSite::Section(section.into()),
            0xfff2 => RawSite::Common,
            0xffff => RawSite::Section(word_at(self.wide_indexes.get(index * 4..index * 4 + 4)?, 0, big)),
            _ => RawSite::Absolute,
        };
        let (mut kind, mut thumb) = (abi::SymbolType(tail[0] & 0xf), false);
        if self.format.machine == Machine::Arm && matches!(kind, abi::STT_FUNC | abi::STT_ARM_TFUNC) {
            thumb = value & 1 != 0 || kind == abi::STT_ARM_TFUNC;
            kind = abi::STT_FUNC;
        }
        let value = value & !u64::from(thumb);
        Some(RawSymbol { name_offset, value, size, site, kind, binding: tail[0] >> 4, other: tail[1], thumb })
    }

    #[inline]
    pub fn symbol_name(&self, symbol: &RawSymbol) -> Bytes {
        string_at(self.strings, symbol.name_offset).unwrap_or_default()
    }

    /// Tests a name's start without looking for its end.
    #[inline]
    pub fn name_starts_with(&self, symbol: &RawSymbol, prefix: &[u8]) -> bool {
        self.strings.get(symbol.name_offset as usize..).is_some_and(|name| name.starts_with(prefix))
    }
}
