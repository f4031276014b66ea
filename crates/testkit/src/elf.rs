//! Reads an ELF file into plain lists. It shares no code with the product, so that it can judge the product.

use std::path::Path;

use object::Endianness;
use object::elf::{self, FileHeader32, FileHeader64};
use object::read::elf::{Crel, FileHeader, ProgramHeader, SectionHeader, Sym};

use crate::Arch;

#[derive(Debug)]
pub struct Elf {
    /// `None` for any other machine.
    pub arch: Option<Arch>,
    pub kind: elf::FileType,
    pub flags: u32,
    pub big_endian: bool,
    pub entry: u64,
    /// By index, so the first is the null section.
    pub sections: Vec<Section>,
    pub symbols: Vec<Symbol>,
}

#[derive(Debug)]
pub struct Section {
    pub name: String,
    pub kind: elf::SectionType,
    pub flags: u64,
    pub address: u64,
    /// `None` when no `PT_LOAD` holds the section's bytes.
    pub load_address: Option<u64>,
    pub size: u64,
    pub align: u64,
    pub data: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

#[derive(Debug)]
pub struct Symbol {
    pub name: String,
    pub value: u64,
    pub size: u64,
    pub kind: elf::SymbolType,
    pub binding: elf::SymbolBind,
    /// A section's name, or `*ABS*`, `*COM*` or `*UND*`.
    pub section: String,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Relocation {
    pub offset: u64,
    pub kind: u32,
    /// The symbol's name, or the section's for a section symbol.
    pub target: String,
    pub addend: i64,
}

impl Section {
    pub fn is_allocated(&self) -> bool {
        self.flags & elf::SHF_ALLOC.0 != 0
    }

    /// Whether it is part of the image.
    pub fn is_loaded(&self) -> bool {
        self.is_allocated() && !self.data.is_empty()
    }

    pub fn contains(&self, address: u64) -> bool {
        address.wrapping_sub(self.address) < self.size
    }
}

impl Symbol {
    pub fn is_defined(&self) -> bool {
        self.section != "*UND*"
    }

    /// `$a`, `$t`, `$d` and `$x` mark where code and data begin.
    pub fn is_mapping(&self) -> bool {
        self.name.starts_with('$')
    }

    /// Whether it names something in the program, and not a file, a section or a mapping.
    pub fn is_ordinary(&self) -> bool {
        !self.name.is_empty() && !self.is_mapping() && self.kind != elf::STT_FILE && self.kind != elf::STT_SECTION
    }
}

impl Elf {
    pub fn parse(bytes: &[u8]) -> object::Result<Elf> {
        match object::FileKind::parse(bytes)? {
            object::FileKind::Elf64 => parse::<FileHeader64<Endianness>>(bytes),
            _ => parse::<FileHeader32<Endianness>>(bytes),
        }
    }

    #[track_caller]
    pub fn read(path: &Path) -> Elf {
        Elf::parse(&crate::read(path)).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    pub fn section(&self, name: &str) -> Option<&Section> {
        self.sections.iter().find(|section| section.name == name)
    }

    pub fn symbol(&self, name: &str) -> Option<&Symbol> {
        self.symbols.iter().find(|symbol| symbol.name == name && symbol.is_defined())
    }

    /// How many bytes `objcopy -O binary` writes.
    pub fn image_size(&self) -> u64 {
        let loaded = self.sections.iter().filter(|section| section.is_loaded());
        let spans = loaded.map(|section| (section.load_address.unwrap_or(section.address), section.size));
        let start = spans.clone().map(|(start, _)| start).min().unwrap_or(0);
        spans.map(|(address, size)| (address - start).saturating_add(size)).max().unwrap_or(0)
    }
}

fn parse<Header: FileHeader<Endian = Endianness>>(bytes: &[u8]) -> object::Result<Elf> {
    let text = |name: &[u8]| String::from_utf8_lossy(name).into_owned();
    let header = Header::parse(bytes)?;
    let endian = header.endian()?;
    let table = header.sections(endian, bytes)?;
    let segments = header.program_headers(endian, bytes)?;

    let mut sections = Vec::new();
    for section in table.iter() {
        let (offset, address): (u64, u64) = (section.sh_offset(endian).into(), section.sh_addr(endian).into());
        let data = section.data(endian, bytes)?;
        let mut loads = segments.iter().filter(|segment| segment.p_type(endian) == elf::PT_LOAD);
        let load_address = loads.find_map(|segment| {
            let (start, size) = segment.file_range(endian);
            let inside = offset.checked_sub(start).filter(|inside| inside + data.len() as u64 <= size)?;
            (!data.is_empty()).then(|| inside.wrapping_add(segment.p_paddr(endian).into()))
        });
        sections.push(Section {
            name: text(table.section_name(endian, section)?),
            kind: section.sh_type(endian),
            flags: section.sh_flags(endian).0,
            address,
            load_address,
            size: section.sh_size(endian).into(),
            align: section.sh_addralign(endian).into(),
            data: data.to_vec(),
            relocations: Vec::new(),
        });
    }

    let symbol_table = table.symbols(endian, bytes, elf::SHT_SYMTAB)?;
    let mut symbols = Vec::new();
    for (index, symbol) in symbol_table.enumerate() {
        let section = match symbol_table.symbol_section(endian, symbol, index)? {
            Some(section) => sections.get(section.0).map_or("*BAD*", |section| &section.name),
            None if symbol.is_undefined(endian) => "*UND*",
            None if symbol.is_common(endian) => "*COM*",
            None => "*ABS*",
        };
        symbols.push(Symbol {
            name: text(symbol_table.symbol_name(endian, symbol)?),
            value: symbol.st_value(endian).into(),
            size: symbol.st_size(endian).into(),
            kind: symbol.st_type(),
            binding: symbol.st_bind(),
            section: section.to_owned(),
        });
    }

    // GNU ld 2.40 types any section whose name starts with `.rel` as relocations, also Atmel's `.relocate`.
    let is_allocated = |section: &Header::SectionHeader| section.sh_flags(endian).0 & elf::SHF_ALLOC.0 != 0;
    for section in table.iter().filter(|it| it.link(endian) == symbol_table.section() && !is_allocated(it)) {
        let rel = section.rel(endian, bytes)?.map_or(&[][..], |(entries, _)| entries);
        let rela = section.rela(endian, bytes)?.map_or(&[][..], |(entries, _)| entries);
        let rel = rel.iter().map(|entry| Crel::from_rel(entry, endian));
        for entry in rel.chain(rela.iter().map(|entry| Crel::from_rela(entry, endian, false))) {
            let target = match symbols.get(entry.r_sym as usize) {
                Some(symbol) if symbol.kind == elf::STT_SECTION => symbol.section.clone(),
                Some(symbol) => symbol.name.clone(),
                None => "*BAD*".to_owned(),
            };
            if let Some(patched) = sections.get_mut(section.info_link(endian).0) {
                let (offset, kind, addend) = (entry.r_offset, entry.r_type.0, entry.r_addend);
                patched.relocations.push(Relocation { offset, kind, target, addend });
            }
        }
    }

    Ok(Elf {
        arch: match header.e_machine(endian) {
            elf::EM_ARM => Some(Arch::Arm),
            elf::EM_RISCV => Some(Arch::RiscV),
            _ => None,
        },
        kind: header.e_type(endian),
        flags: header.e_flags(endian).0,
        big_endian: header.is_big_endian(),
        entry: header.e_entry(endian).into(),
        sections,
        symbols,
    })
}
