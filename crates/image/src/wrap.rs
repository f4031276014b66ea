//! Wraps raw bytes as a relocatable object, for `objcopy -I binary` and `ld -b binary`.

use crate::elf::write::{Encoder, Strings};
use crate::elf::{Encoding, Header, Place, Section, Symbol, Table, abi};

/// `_binary_NAME_start`, `_end` and `_size`, where NAME is the path as given, with `_` for all but letters and digits.
pub fn binary_symbol_names(path: &[u8]) -> [String; 3] {
    let name: String = path.iter().map(|&byte| if byte.is_ascii_alphanumeric() { byte.into() } else { '_' }).collect();
    ["start", "end", "size"].map(|suffix| format!("_binary_{name}_{suffix}"))
}

/// An object whose only section is a writable `.data` with `contents`, aligned to one byte.
pub fn wrap_binary(path: &[u8], contents: &[u8], encoding: Encoding, machine: abi::Machine, flags: u32) -> Vec<u8> {
    let size = contents.len() as u64;
    let (mut symbols, mut symbol_names) = (Encoder::new(encoding), Strings::default());
    symbols.symbol(0, &Symbol::default());
    let places = [(Place::Section(1), 0), (Place::Section(1), size), (Place::Absolute, size)];
    for (name, (place, value)) in binary_symbol_names(path).iter().zip(places) {
        let symbol = Symbol { value, place, binding: abi::STB_GLOBAL, ..Symbol::default() };
        symbols.symbol(symbol_names.add(name.as_bytes()), &symbol);
    }

    let mut names = Strings::default();
    let [symtab, strtab, shstrtab, data] =
        [".symtab", ".strtab", ".shstrtab", ".data"].map(|name| names.add(name.as_bytes()));
    let plain = |kind, data| Section { kind, data, alignment: 1, ..Section::default() };
    let symbol_table = Section {
        link: 3,
        info: 1,
        alignment: encoding.word_size() as u64,
        entry_size: encoding.symbol_size(),
        ..plain(abi::SHT_SYMTAB, &symbols.bytes)
    };
    let mut sections = [
        (0, Section::default()),
        (data, Section { flags: abi::SHF_ALLOC | abi::SHF_WRITE, ..plain(abi::SHT_PROGBITS, contents) }),
        (symtab, symbol_table),
        (strtab, plain(abi::SHT_STRTAB, &symbol_names.0)),
        (shstrtab, plain(abi::SHT_STRTAB, &names.0)),
    ];

    let mut file = Encoder::new(encoding);
    file.bytes.resize(encoding.header_size().into(), 0);
    for (_, section) in &mut sections[1..] {
        section.offset = file.align(section.alignment as usize);
        section.size = section.data.len() as u64;
        file.bytes.extend_from_slice(section.data);
    }
    let offset = file.align(encoding.word_size());
    for (name, section) in &sections {
        file.section_header(*name, section);
    }
    let mut header = Encoder::new(encoding);
    header.header(&Header {
        // An ARM object that states no EABI version says so here.
        os_abi: if machine == abi::EM_ARM && flags == 0 { abi::ELFOSABI_ARM } else { abi::ELFOSABI_NONE },
        kind: abi::ET_REL,
        machine,
        flags,
        section_table: Table { offset, entry_size: encoding.section_header_size(), count: 5 },
        names_section: 4,
        ..Header::default()
    });
    file.bytes[..header.bytes.len()].copy_from_slice(&header.bytes);
    file.bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_back_in_every_encoding() {
        for (is_64, big_endian) in [(false, false), (false, true), (true, false), (true, true)] {
            let file = wrap_binary(b"art/a b.png", b"image", Encoding { is_64, big_endian }, abi::EM_RISCV, 0);
            let elf = crate::Elf::parse("wrapped", &file).unwrap();
            assert_eq!(elf.section(".data").unwrap().data, b"image");
            let size = elf.symbols().unwrap()[3];
            assert_eq!((size.name, size.value, size.place), (&b"_binary_art_a_b_png_size"[..], 5, Place::Absolute));
        }
    }
}
