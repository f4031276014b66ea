//! `readelf -h`.

use barelink_image::elf::{Header, abi};

use super::Readelf;

impl Readelf<'_, '_> {
    pub(super) fn print_header(&mut self) {
        let (elf, header) = (self.elf, &self.elf.header);
        self.out.bytes("ELF Header:\n  Magic:   ");
        for &byte in &elf.data[..16] {
            self.out.hex(byte.into(), 2).bytes(" ");
        }
        self.out.end_line();
        let os_abi = match header.os_abi {
            abi::ELFOSABI_NONE => "UNIX - System V".into(),
            abi::ELFOSABI_GNU => "UNIX - GNU".into(),
            abi::ELFOSABI_ARM if header.machine == abi::EM_ARM => "ARM".into(),
            other => format!("<unknown: {other:x}>"),
        };
        let machine = match header.machine {
            abi::EM_NONE => "None".into(),
            abi::EM_ARM => "ARM".into(),
            abi::EM_RISCV => "RISC-V".into(),
            abi::EM_AARCH64 => "AArch64".into(),
            other => format!("<unknown>: {other:#x}"),
        };
        // A number too large for the header is kept in the null section.
        let escaped = |stored: u16, escape: u16, real: Option<u64>| match real.filter(|_| stored == escape) {
            Some(real) => format!("{stored} ({real})"),
            None => stored.to_string(),
        };
        let (null, segments, sections) = (elf.sections.first(), header.segment_table, header.section_table);
        let order = if header.encoding.big_endian { "big" } else { "little" };
        for (label, value) in [
            ("Class:", format!("ELF{}", 8 * header.encoding.word_size())),
            ("Data:", format!("2's complement, {order} endian")),
            ("Version:", "1 (current)".into()),
            ("OS/ABI:", os_abi),
            ("ABI Version:", header.abi_version.to_string()),
            ("Type:", self.file_kind()),
            ("Machine:", machine),
            ("Version:", format!("{:#x}", header.version)),
            ("Entry point address:", format!("{:#x}", header.entry.0)),
            ("Start of program headers:", format!("{} (bytes into file)", segments.offset)),
            ("Start of section headers:", format!("{} (bytes into file)", sections.offset)),
            ("Flags:", flags(header)),
            ("Size of this header:", format!("{} (bytes)", header.size)),
            ("Size of program headers:", format!("{} (bytes)", segments.entry_size)),
            ("Number of program headers:", segments.count.to_string()),
            ("Size of section headers:", format!("{} (bytes)", sections.entry_size)),
            ("Number of section headers:", escaped(sections.count, 0, null.map(|null| null.size))),
            (
                "Section header string table index:",
                escaped(header.names_section, !0, null.map(|null| null.link.into())),
            ),
        ] {
            putln!(self.out, "  {label:35}{value}");
        }
    }

    pub(super) fn file_kind(&self) -> String {
        match self.elf.header.kind {
            abi::ET_NONE => "NONE (None)".into(),
            abi::ET_REL => "REL (Relocatable file)".into(),
            abi::ET_EXEC => "EXEC (Executable file)".into(),
            abi::ET_DYN if self.is_position_independent_program() => {
                "DYN (Position-Independent Executable file)".into()
            }
            abi::ET_DYN => "DYN (Shared object file)".into(),
            abi::ET_CORE => "CORE (Core file)".into(),
            other => format!("<unknown>: {other:x}"),
        }
    }

    fn is_position_independent_program(&self) -> bool {
        let dynamic = self.elf.segments.iter().filter(|segment| segment.kind == abi::PT_DYNAMIC);
        let mut entries = dynamic.flat_map(|segment| crate::gnu::view::dynamic_entries(self.elf, segment.data));
        entries.any(|(tag, value)| tag == abi::DT_FLAGS_1.0 as u64 && value & abi::DF_1_PIE.0 != 0)
    }
}

fn flags(header: &Header) -> String {
    let flags = header.flags;
    let named = |names: &[(u32, &'static str)]| -> Vec<&str> {
        names.iter().filter(|(bit, _)| flags & bit != 0).map(|(_, name)| *name).collect()
    };
    let words = match (header.machine, flags >> 24) {
        _ if flags == 0 => Vec::new(),
        (abi::EM_RISCV, _) => {
            let float = ["soft-float ABI", "single-float ABI", "double-float ABI", "quad-float ABI"];
            [named(&[(1, "RVC"), (8, "RVE"), (0x10, "TSO")]), vec![float[flags as usize >> 1 & 3]]].concat()
        }
        (abi::EM_ARM, 0) => {
            named(&[(!0, "GNU EABI"), (4, "interworking enabled"), (0x200, "software FP"), (0x400, "VFP")])
        }
        (abi::EM_ARM, 4) => {
            named(&[(!0, "Version4 EABI"), (1 << 22, "LE8"), (1 << 23, "BE8"), (0x3f_ffff, "<unknown>")])
        }
        (abi::EM_ARM, 5) => named(&[
            (!0, "Version5 EABI"),
            (0x200, "soft-float ABI"),
            (0x400, "hard-float ABI"),
            (1 << 22, "LE8"),
            (1 << 23, "BE8"),
            (0x3f_f9ff, "<unknown>"),
        ]),
        (abi::EM_ARM, _) => vec!["<unrecognized EABI>"],
        _ => Vec::new(),
    };
    words.iter().fold(format!("{flags:#x}"), |text, word| text + ", " + word)
}
