//! Reads an ELF object's headers. This needs nothing from the link, so it can run on any thread.

use barelink_diag::catalog::link::{DAMAGED_INPUT, UNSUPPORTED};
use barelink_diag::{Diagnostic, Result};
use barelink_image::elf::{abi, string_at};
use object::Endianness;
use object::read::elf::{FileHeader, SectionHeader};

use super::object::NOT_A_SECTION;
use super::raw::{half_at, word_at};
use super::{ATTRIBUTES, FileName, Flags, Format, Group, InputSection, Inputs, Machine, Object, Origin, RawSite, Role};
use crate::bytes::{Bytes, Hashed, text};
use crate::ids::{FileId, Id, SectionId};

/// An object that has not joined the link yet.
pub struct Parsed {
    pub object: Object,
    sections: Vec<InputSection>,
    /// The names of the symbols from `first_global` on.
    pub global_names: Vec<Hashed>,
    /// False for an executable, which can only supply symbols.
    pub is_relocatable: bool,
    /// It holds GCC's intermediate code.
    pub has_intermediate_code: bool,
    has_compressed_sections: bool,
    /// The file that holds it, and its offset there.
    pub source: (Bytes, u64),
    /// The `.gnu.warning` sections: the symbol to warn of (empty for the file itself), and the text.
    pub warnings: Vec<(Bytes, Bytes)>,
}

/// The format of an ELF file for one of our targets.
pub fn peek_format(data: &[u8]) -> Option<Format> {
    let header = data.get(..20).filter(|header| header.starts_with(&abi::ELFMAG))?;
    let (is_64, big_endian) = (header[4] == 2, header[5] == 2);
    let machine = match (abi::Machine(half_at(header, 18, big_endian)), is_64, big_endian) {
        (abi::EM_ARM, false, _) => Machine::Arm,
        (abi::EM_RISCV, false, false) => Machine::Rv32,
        (abi::EM_RISCV, true, false) => Machine::Rv64,
        _ => return None,
    };
    Some(Format { machine, big_endian })
}

pub fn parse_object(name: FileName, data: Bytes) -> Result<Parsed> {
    let format = peek_format(data).ok_or_else(|| foreign(name, data))?;
    let mut parsed = Parsed {
        object: Object { data, ..Object::empty(name, format, Origin::Named) },
        sections: Vec::new(),
        global_names: Vec::new(),
        is_relocatable: false,
        has_intermediate_code: false,
        has_compressed_sections: false,
        source: (name.path, 0),
        warnings: Vec::new(),
    };
    let outcome = match format.machine {
        Machine::Rv64 => parsed.read::<abi::FileHeader64<Endianness>>(),
        Machine::Arm | Machine::Rv32 => parsed.read::<abi::FileHeader32<Endianness>>(),
    };
    outcome.map_err(|cause| damaged(name, &cause))?;
    Ok(parsed)
}

pub(super) fn damaged(name: FileName, cause: &str) -> Diagnostic {
    Diagnostic::error(&DAMAGED_INPUT, format!("`{name}` is damaged: {cause}"))
}

fn foreign(name: FileName, data: &[u8]) -> Diagnostic {
    match data {
        [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => {
            Diagnostic::error(&UNSUPPORTED, format!("`{name}` is LLVM bitcode, which barelink cannot compile"))
                .help("build it without Clang's -flto, or without rustc's -C linker-plugin-lto")
        }
        [0x7f, b'E', b'L', b'F', ..] if data.len() >= 20 => {
            let machine = half_at(data, 18, data[5] == 2);
            let message = format!("`{name}` is for another architecture (ELF machine {machine})");
            Diagnostic::error(&UNSUPPORTED, message)
                .note("barelink links 32-bit ARM and little-endian RISC-V")
                .help("was it built with the host's compiler?")
        }
        _ => Diagnostic::error(&DAMAGED_INPUT, format!("`{name}` is not an ELF object, or is cut short")),
    }
}

fn is_debug(name: &[u8]) -> bool {
    [&b".debug"[..], b".gnu.linkonce.wi.", b".gnu.debuglto_.debug_", b".line", b".stab"]
        .iter()
        .any(|prefix| name.starts_with(prefix))
}

impl Parsed {
    /// Gives the file and its sections their ids.
    pub fn join(&mut self, inputs: &mut Inputs) -> FileId {
        let (file, base) = (inputs.files.next_id(), inputs.sections.len());
        (self.object.first_section, self.object.section_count) = (base as u32, self.sections.len() as u32);
        inputs.sections.extend(std::mem::take(&mut self.sections).into_iter().map(|section| InputSection {
            file,
            link: section.link.map(|position| SectionId::new(base + position.index())),
            ..section
        }));
        let unwinds =
            |id: &SectionId| inputs.sections[*id].link.is_some() || inputs.sections[*id].role == Role::EhFrame;
        inputs.unwind_sections.extend(self.object.sections().filter(unwinds));
        inputs.has_compressed_sections |= self.has_compressed_sections;
        inputs.order.push(file);
        inputs.files.add(std::mem::take(&mut self.object))
    }

    /// Forgets the sections, for a file that supplies only symbols.
    pub fn drop_contents(&mut self) {
        self.sections.clear();
        self.warnings.clear();
        self.object.positions.clear();
        self.object.groups.clear();
        self.object.attributes = &[];
    }

    fn read<H: FileHeader<Endian = Endianness>>(&mut self) -> Result<(), String> {
        let (data, endian) = (self.object.data, self.object.format.encoding().endian());
        let file = H::parse(data).map_err(|_| "its header is invalid or cut short")?;
        let headers = file.section_headers(endian, data).map_err(|_| "its section headers are invalid or cut short")?;
        self.object.elf_flags = file.e_flags(endian).0;
        self.is_relocatable = file.e_type(endian) == abi::ET_REL;
        if headers.is_empty() {
            return Ok(());
        }
        let contents = |index: u32| {
            let bytes = headers.get(index as usize).and_then(|header| header.data(endian, data).ok());
            bytes.ok_or_else(|| format!("section {index} is missing or reaches past the end of the file"))
        };
        let names = contents(file.shstrndx(endian, data).map_err(|_| "it has no table of section names")?)?;
        let is_table = |header: &H::SectionHeader| {
            let is_loaded = header.sh_flags(endian).0 & u64::from(Flags::ALLOC.0) != 0;
            match header.sh_type(endian) {
                abi::SHT_NULL | abi::SHT_SYMTAB | abi::SHT_GROUP | abi::SHT_SYMTAB_SHNDX => true,
                abi::SHT_STRTAB => !is_loaded,
                abi::SHT_REL | abi::SHT_RELA => header.sh_info(endian) != 0,
                _ => false,
            }
        };
        self.sections.reserve_exact(headers.iter().filter(|header| !is_table(header)).count());
        self.object.positions.reserve_exact(headers.len());
        for (index, header) in (0..).zip(headers) {
            let position = if is_table(header) { NOT_A_SECTION } else { self.sections.len() as u32 };
            self.object.positions.push(position);
            match header.sh_type(endian) {
                abi::SHT_SYMTAB => {
                    self.object.symbol_table = contents(index)?;
                    self.object.strings = contents(header.sh_link(endian))?;
                    self.object.first_global = header.sh_info(endian).min(self.object.symbol_count());
                }
                abi::SHT_SYMTAB_SHNDX => self.object.wide_indexes = contents(index)?,
                abi::SHT_CREL => return Err("it has compact relocations; build it without --crel".into()),
                _ if position == NOT_A_SECTION => {}
                kind => {
                    let name = string_at(names, header.sh_name(endian))
                        .ok_or_else(|| format!("section {index} has no name"))?;
                    let (flags, alignment) =
                        (Flags(header.sh_flags(endian).0 as u32), header.sh_addralign(endian).into());
                    let mut section = InputSection::new(FileId::new(0), name, kind, flags, alignment, Role::Plain);
                    (section.data, section.size) = (contents(index)?, header.sh_size(endian).into());
                    section.entry_size = header.sh_entsize(endian).into() as u32;
                    self.add_section(section, index)?;
                }
            }
        }
        // These refer to other sections, which may come later in the file.
        for (index, header) in (0..).zip(headers) {
            match header.sh_type(endian) {
                kind @ (abi::SHT_REL | abi::SHT_RELA) if self.is_relocatable => {
                    if let Some(section) = self.section_mut(header.sh_info(endian)) {
                        if !section.relocation_bytes.is_empty() {
                            return Err(format!("`{}` has two tables of relocations", text(section.name)));
                        }
                        (section.relocation_bytes, section.explicit_addends) =
                            (contents(index)?, kind == abi::SHT_RELA);
                    }
                }
                abi::SHT_GROUP => self
                    .add_group(index, contents(index)?, header.sh_info(endian))
                    .ok_or_else(|| format!("group {index} is invalid"))?,
                _ if header.sh_flags(endian).0 & u64::from(Flags::LINK_ORDER.0) != 0 => {
                    let link = self.object.section(header.sh_link(endian));
                    self.section_mut(index).into_iter().for_each(|section| section.link = link);
                }
                _ => {}
            }
        }
        self.read_global_names()
    }

    fn section_mut(&mut self, index: u32) -> Option<&mut InputSection> {
        self.sections.get_mut(*self.object.positions.get(index as usize)? as usize)
    }

    fn add_section(&mut self, mut section: InputSection, index: u32) -> Result<(), String> {
        let (name, encoding) = (section.name, self.object.format.encoding());
        section.encoding = encoding;
        let is_debug = !section.is_allocated() && is_debug(name);
        if section.flags.has(Flags::COMPRESSED) {
            match encoding.compression_header(section.data) {
                // Most of it is never needed: see `Inputs::expand_debug_data`.
                Some((header, _)) if is_debug => (section.size, self.has_compressed_sections) = (header.size, true),
                _ => section.expand()?,
            }
        }
        if name.starts_with(b".zdebug") {
            return Err("it has debug data in the obsolete .zdebug form; build it with -gz=zlib".into());
        }
        section.check_extent()?;
        section.role = if is_debug {
            Role::Debug
        } else if section.kind == ATTRIBUTES {
            self.object.attributes = section.data;
            Role::Consumed
        } else if name == b".eh_frame" {
            Role::EhFrame
        } else if name == b".note.GNU-stack" {
            self.object.executable_stack = Some(section.is_code());
            Role::Consumed
        } else {
            Role::Plain
        };
        if let Some(rest) = name.strip_prefix(b".gnu.") {
            self.has_intermediate_code |= rest.starts_with(b"lto_");
            if let Some(symbol @ ([] | [b'.', ..])) = rest.strip_prefix(b"warning") {
                self.warnings
                    .push((symbol.get(1..).unwrap_or_default(), string_at(section.data, 0).unwrap_or(section.data)));
            } else if rest.starts_with(b"linkonce.") && !section.flags.has(Flags::GROUP) {
                section.group = Some(self.object.groups.len() as u32);
                let members =
                    if encoding.big_endian { index.to_be_bytes() } else { index.to_le_bytes() }.to_vec().leak();
                self.object.groups.push(Group {
                    signature: Hashed::new(name),
                    symbol: None,
                    is_comdat: true,
                    index,
                    members,
                    replaced_by: None,
                });
            }
        }
        self.sections.push(section);
        Ok(())
    }

    fn add_group(&mut self, index: u32, words: Bytes, symbol_index: u32) -> Option<()> {
        let big_endian = self.object.format.big_endian;
        let (flags, members) = words.split_at_checked(4)?;
        let symbol = self.object.symbol(symbol_index)?;
        let signature = match symbol.site {
            RawSite::Section(index) if symbol.kind == abi::STT_SECTION => self.section_mut(index)?.name,
            _ => self.object.symbol_name(&symbol),
        };
        let group = Some(self.object.groups.len() as u32);
        for member in members.as_chunks::<4>().0 {
            self.section_mut(word_at(member, 0, big_endian)).into_iter().for_each(|section| section.group = group);
        }
        let is_comdat = word_at(flags, 0, big_endian) & 1 != 0;
        self.object.groups.push(Group {
            signature: Hashed::new(signature),
            symbol: Some(symbol_index),
            is_comdat,
            index,
            members,
            replaced_by: None,
        });
        Some(())
    }

    fn read_global_names(&mut self) -> Result<(), String> {
        let object = &self.object;
        self.global_names.reserve_exact((object.symbol_count() - object.first_global) as usize);
        for index in object.first_global..object.symbol_count() {
            let is_sound =
                |site| !matches!(site, RawSite::Section(section) if section as usize >= object.positions.len());
            let symbol = object.symbol(index).filter(|symbol| is_sound(symbol.site));
            let name = symbol.and_then(|symbol| string_at(object.strings, symbol.name_offset));
            self.global_names
                .push(Hashed::new(name.ok_or_else(|| format!("symbol {index} has an invalid name or section"))?));
        }
        Ok(())
    }
}
