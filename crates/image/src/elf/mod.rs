//! An ELF file of either class and byte order, read into one set of types.

mod section;
mod symbol;
pub mod write;

use std::sync::OnceLock;

use barelink_diag::catalog::image::BAD_ELF;
use barelink_diag::{Diagnostic, Result};
use object::Endianness;
/// ELF's constants and their types.
pub use object::elf as abi;
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};

use crate::{LoadAddress, RunAddress};
pub use section::{Section, Segment};
pub use symbol::{Place, Relocation, Symbol};

/// Finding load addresses compares each section with each segment.
const MAX_SEGMENTS: usize = 4096;

/// How a file stores its numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Encoding {
    pub is_64: bool,
    pub big_endian: bool,
}

pub struct CompressionHeader {
    pub format: abi::CompressionType,
    pub size: u64,
    pub alignment: u64,
}

impl Encoding {
    pub fn endian(self) -> Endianness {
        if self.big_endian { Endianness::Big } else { Endianness::Little }
    }

    /// The bytes in an address.
    pub fn word_size(self) -> usize {
        if self.is_64 { 8 } else { 4 }
    }

    pub fn address_mask(self) -> u64 {
        if self.is_64 { u64::MAX } else { u32::MAX.into() }
    }

    /// The unsigned number in up to eight bytes.
    #[inline]
    pub fn number(self, bytes: &[u8]) -> u64 {
        let append = |value: u64, &byte: &u8| value << 8 | u64::from(byte);
        if self.big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rev().fold(0, append) }
    }

    /// Stores as much of `value` as fits in up to eight bytes.
    pub fn store(self, bytes: &mut [u8], value: u64) {
        bytes.copy_from_slice(&value.to_le_bytes()[..bytes.len()]);
        if self.big_endian {
            bytes.reverse();
        }
    }

    /// Splits an `SHF_COMPRESSED` section into its header and its stream.
    pub fn compression_header(self, section: &[u8]) -> Option<(CompressionHeader, &[u8])> {
        let word = self.word_size();
        let (header, stream) = section.split_at_checked(3 * word)?;
        let format = abi::CompressionType(self.number(&header[..4]) as u32);
        let (size, alignment) = (self.number(&header[word..2 * word]), self.number(&header[2 * word..]));
        Some((CompressionHeader { format, size, alignment }, stream))
    }
}

/// The file header, field for field.
#[derive(Clone, Debug, Default)]
pub struct Header {
    pub encoding: Encoding,
    pub os_abi: abi::OsAbi,
    pub abi_version: u8,
    pub kind: abi::FileType,
    pub machine: abi::Machine,
    pub version: u32,
    /// With the Thumb bit, as in the file.
    pub entry: RunAddress,
    pub flags: u32,
    pub size: u16,
    pub segment_table: Table,
    pub section_table: Table,
    pub names_section: u16,
}

impl Header {
    /// Only ARM's old big-endian format has that: BE8 and RISC-V keep their instructions little-endian.
    pub fn has_big_endian_code(&self) -> bool {
        self.machine == abi::EM_ARM && self.encoding.big_endian && self.flags & abi::EF_ARM_BE8.0 == 0
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Table {
    pub offset: u64,
    pub entry_size: u16,
    pub count: u16,
}

pub struct Elf<'a> {
    /// What messages call the file.
    pub name: String,
    pub data: &'a [u8],
    pub header: Header,
    /// Indexed as in the file, so the first is the null section.
    pub sections: Vec<Section<'a>>,
    pub segments: Vec<Segment<'a>>,
    symbols: OnceLock<Result<Vec<Symbol<'a>>>>,
    decompressed: OnceLock<Vec<OnceLock<Result<Vec<u8>>>>>,
}

impl<'a> Elf<'a> {
    /// Reads the headers, and checks that everything they describe lies inside the file.
    pub fn parse(name: impl Into<String>, data: &'a [u8]) -> Result<Self> {
        let mut elf = Self { data, ..Self::from_sections(name, Header::default(), Vec::new()) };
        if !data.starts_with(&abi::ELFMAG) {
            let cause = match data {
                [] => "it is empty",
                [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
                    "it starts like UTF-16 text; HEX and S-record files must be ASCII"
                }
                _ => "the ELF signature is missing at offset 0",
            };
            return Err(Diagnostic::error(&BAD_ELF, format!("`{}` is not an ELF file: {cause}", elf.name)));
        }
        if data.get(4) == Some(&abi::ELFCLASS64.0) {
            elf.read_headers::<abi::FileHeader64<Endianness>>()?;
        } else {
            elf.read_headers::<abi::FileHeader32<Endianness>>()?;
        }
        section::assign_load_addresses(&mut elf.sections, &elf.segments, elf.header.encoding);
        Ok(elf)
    }

    /// Presents the contents of another kind of file as sections.
    pub fn from_sections(name: impl Into<String>, header: Header, sections: Vec<Section<'a>>) -> Self {
        let (symbols, decompressed) = Default::default();
        Self { name: name.into(), data: &[], header, sections, segments: Vec::new(), symbols, decompressed }
    }

    /// The error for damage at a file offset.
    pub fn damaged(&self, offset: u64, cause: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::error(&BAD_ELF, format!("`{}` is damaged at offset {offset:#x}: {cause}", self.name))
    }

    pub fn section(&self, name: &str) -> Option<&Section<'a>> {
        self.sections.iter().find(|section| section.name == name.as_bytes())
    }

    pub fn section_of_kind(&self, kind: abi::SectionType) -> Option<&Section<'a>> {
        self.sections.iter().find(|section| section.kind == kind)
    }

    /// The contents of one of this file's sections, decompressed if need be.
    pub fn contents(&self, section: &Section<'a>) -> Result<&[u8]> {
        if !section.has(abi::SHF_COMPRESSED) {
            return Ok(section.data);
        }
        let cache = self.decompressed.get_or_init(|| self.sections.iter().map(|_| OnceLock::new()).collect());
        let bytes = cache[section.index].get_or_init(|| {
            crate::decompress(section.data, self.header.encoding)
                .map_err(|cause| self.damaged(section.offset, format!("`{}` {cause}", section.name_text())))
        });
        bytes.as_deref().map_err(Clone::clone)
    }

    fn read_headers<H: FileHeader<Endian = Endianness>>(&mut self) -> Result<()> {
        let raw = H::parse(self.data).map_err(|_| self.damaged(0, "the file header is incomplete or invalid"))?;
        let encoding = Encoding { is_64: raw.is_class_64(), big_endian: raw.is_big_endian() };
        let endian = encoding.endian();
        self.header = Header {
            encoding,
            os_abi: raw.e_ident().os_abi,
            abi_version: raw.e_ident().abi_version,
            kind: raw.e_type(endian),
            machine: raw.e_machine(endian),
            version: raw.e_version(endian),
            entry: RunAddress(raw.e_entry(endian).into()),
            flags: raw.e_flags(endian).0,
            size: raw.e_ehsize(endian),
            segment_table: Table {
                offset: raw.e_phoff(endian).into(),
                entry_size: raw.e_phentsize(endian),
                count: raw.e_phnum(endian),
            },
            section_table: Table {
                offset: raw.e_shoff(endian).into(),
                entry_size: raw.e_shentsize(endian),
                count: raw.e_shnum(endian),
            },
            names_section: raw.e_shstrndx(endian).0,
        };
        self.read_sections(raw)?;
        self.read_segments(raw)
    }

    fn read_sections<H: FileHeader<Endian = Endianness>>(&mut self, file: &H) -> Result<()> {
        let (endian, table) = (self.header.encoding.endian(), self.header.section_table);
        let headers = file.section_headers(endian, self.data).map_err(|_| self.bad_table("section", table))?;
        if headers.is_empty() {
            return Ok(());
        }
        let names = (file.shstrndx(endian, self.data).ok())
            .and_then(|index| headers.get(index as usize)?.data(endian, self.data).ok())
            .ok_or_else(|| self.damaged(table.offset, "the table of section names is missing"))?;
        self.sections.reserve_exact(headers.len());
        for (index, raw) in headers.iter().enumerate() {
            let at = table.offset + (index * size_of::<H::SectionHeader>()) as u64;
            let name = string_at(names, raw.sh_name(endian))
                .ok_or_else(|| self.damaged(at, format!("the name of section {index} lies outside its table")))?;
            let address = raw.sh_addr(endian).into();
            let mut section = Section {
                index,
                name,
                kind: raw.sh_type(endian),
                flags: raw.sh_flags(endian),
                run_address: RunAddress(address),
                load_address: LoadAddress(address),
                offset: raw.sh_offset(endian).into(),
                size: raw.sh_size(endian).into(),
                link: raw.sh_link(endian),
                info: raw.sh_info(endian),
                alignment: raw.sh_addralign(endian).into(),
                entry_size: raw.sh_entsize(endian).into(),
                data: &[],
            };
            if section.has_contents() {
                section.data = self.slice(section.offset, section.size).ok_or_else(|| {
                    self.damaged(at, format!("section `{}` reaches past the end of the file", section.name_text()))
                })?;
            }
            if address.checked_add(section.size).is_none() {
                return Err(self.damaged(at, format!("section `{}` ends past the last address", section.name_text())));
            }
            self.sections.push(section);
        }
        Ok(())
    }

    fn read_segments<H: FileHeader<Endian = Endianness>>(&mut self, file: &H) -> Result<()> {
        let (endian, table) = (self.header.encoding.endian(), self.header.segment_table);
        let headers = file.program_headers(endian, self.data).map_err(|_| self.bad_table("program", table))?;
        if headers.len() > MAX_SEGMENTS {
            return Err(self.damaged(table.offset, format!("there are more than {MAX_SEGMENTS} program headers")));
        }
        for (index, raw) in headers.iter().enumerate() {
            let (offset, file_size) = raw.file_range(endian);
            let at = table.offset + (index * size_of::<H::ProgramHeader>()) as u64;
            let data = (self.slice(offset, file_size))
                .ok_or_else(|| self.damaged(at, format!("segment {index} reaches past the end of the file")))?;
            self.segments.push(Segment {
                kind: raw.p_type(endian),
                flags: raw.p_flags(endian).0,
                offset,
                run_address: RunAddress(raw.p_vaddr(endian).into()),
                load_address: LoadAddress(raw.p_paddr(endian).into()),
                memory_size: raw.p_memsz(endian).into(),
                alignment: raw.p_align(endian).into(),
                data,
            });
        }
        Ok(())
    }

    fn bad_table(&self, kind: &str, table: Table) -> Diagnostic {
        let length = self.data.len();
        self.damaged(table.offset, format!("the {kind} headers are invalid or cut short (the file has {length} bytes)"))
    }

    fn slice(&self, offset: u64, size: u64) -> Option<&'a [u8]> {
        if size == 0 {
            return Some(&[]);
        }
        self.data.get(usize::try_from(offset).ok()?..)?.get(..usize::try_from(size).ok()?)
    }
}

/// The NUL-terminated string at an offset of a string table.
pub fn string_at(table: &[u8], offset: u32) -> Option<&[u8]> {
    let rest = table.get(offset as usize..)?;
    Some(&rest[..memchr::memchr(0, rest)?])
}
