//! `readelf -S` and `-l`: the section and program headers.

use barelink_image::elf::abi;
use barelink_image::{Section, Segment};

use super::{Readelf, clipped, count_of};

impl Readelf<'_, '_> {
    /// `after_header` leaves out what the file header has said.
    pub(super) fn print_sections(&mut self, after_header: bool) {
        let (elf, count) = (self.elf, self.elf.sections.len());
        if count == 0 {
            return putln!(self.out, "\nThere are no sections in this file.");
        }
        if !after_header {
            let offset = elf.header.section_table.offset;
            putln!(self.out, "There {}, starting at offset {offset:#x}:", count_of(count, "section header"));
        }
        putln!(self.out, "\nSection Header{}:", if count == 1 { "" } else { "s" });
        let has_two_lines = self.is_64() && !self.is_wide;
        if has_two_lines {
            putln!(self.out, "  [Nr] Name              Type             Address           Offset");
            putln!(self.out, "       Size              EntSize          Flags  Link  Info  Align");
        } else {
            let address = if self.is_64() { "Address         " } else { "Addr    " };
            putln!(self.out, "  [Nr] Name              Type            {address} Off    Size   ES Flg Lk Inf Al");
        }
        for section in &elf.sections {
            let Section { index, offset, size, entry_size, link, info, alignment, .. } = *section;
            self.out.bytes("  [").decimal(index as u64, 2).bytes("] ");
            let used = self.print_name(section.name, 17);
            self.out.spaces(18 - used.min(17));
            self.print_column(&self.section_kind(section.kind), 15);
            let flags = self.section_flags(section.flags.0);
            let (out, address) = (&mut *self.out, section.run_address.0);
            if has_two_lines {
                out.bytes("  ").hex(address, 16).bytes("  ").hex(offset, 8).bytes("\n       ").hex(size, 16);
                putln!(out, "  {entry_size:016x} {flags:>3}      {link:2}   {info:3}     {alignment}");
            } else {
                out.bytes(" ").hex(address, 2 * elf.header.encoding.word_size());
                out.bytes(" ").hex(offset, 6).bytes(" ").hex(size, 6).bytes(" ").hex(entry_size, 2);
                out.spaces(4 - flags.len().min(3)).bytes(flags).bytes(" ").decimal(link.into(), 2);
                out.bytes(" ").decimal(info.into(), 3).bytes(" ").decimal(alignment, 2).end_line();
            }
        }
        putln!(
            self.out,
            "Key to Flags:\n  W (write), A (alloc), X (execute), M (merge), S (strings), I (info),\n  \
             L (link order), O (extra OS processing required), G (group), T (TLS),\n  \
             C (compressed), x (unknown), o (OS specific), E (exclude),\n  {}{}{}p (processor specific)",
            if elf.header.os_abi == abi::ELFOSABI_GNU { "R (retain), " } else { "" },
            if matches!(elf.header.os_abi, abi::ELFOSABI_NONE | abi::ELFOSABI_GNU) { "D (mbind), " } else { "" },
            if elf.header.machine == abi::EM_ARM { "y (purecode), " } else { "" },
        );
    }

    fn section_kind(&self, abi::SectionType(kind): abi::SectionType) -> String {
        #[rustfmt::skip]
        const STANDARD: [&str; 20] = [
            "NULL", "PROGBITS", "SYMTAB", "STRTAB", "RELA", "HASH", "DYNAMIC", "NOTE", "NOBITS", "REL", "SHLIB",
            "DYNSYM", "", "", "INIT_ARRAY", "FINI_ARRAY", "PREINIT_ARRAY", "GROUP", "SYMTAB SECTION INDICES", "RELR",
        ];
        let name = match (kind, self.elf.header.machine) {
            (0x6fff_fff5, _) => "GNU_ATTRIBUTES",
            (0x6fff_fff6, _) => "GNU_HASH",
            (0x6fff_fffd, _) => "VERDEF",
            (0x6fff_fffe, _) => "VERNEED",
            (0x6fff_ffff, _) => "VERSYM",
            (0x7000_0001, abi::EM_ARM) => "ARM_EXIDX",
            (0x7000_0002, abi::EM_ARM) => "ARM_PREEMPTMAP",
            (0x7000_0003, abi::EM_ARM) => "ARM_ATTRIBUTES",
            (0x7000_0003, abi::EM_RISCV) => "RISCV_ATTRIBUTES",
            _ => STANDARD.get(kind as usize).copied().unwrap_or_default(),
        };
        if name.is_empty() {
            reserved_kind(kind).unwrap_or_else(|| format!("{kind:08x}: <unknown>"))
        } else {
            name.into()
        }
    }

    fn section_flags(&self, mut flags: u64) -> String {
        const OS: u64 = 0x0ff0_0000;
        const PROCESSOR: u64 = 0xf000_0000;
        let header = &self.elf.header;
        let mut letters = String::new();
        while flags != 0 {
            let bit = flags.trailing_zeros();
            let (letter, covered) = match bit {
                0..=11 => (b"WAXxMSILOGTC"[bit as usize], 0),
                21 if header.os_abi == abi::ELFOSABI_GNU => (b'R', 0),
                24 if matches!(header.os_abi, abi::ELFOSABI_NONE | abi::ELFOSABI_GNU) => (b'D', 0),
                20..=27 => (b'o', OS),
                29 if header.machine == abi::EM_ARM => (b'y', 0),
                31 => (b'E', 0),
                28..=30 => (b'p', PROCESSOR),
                _ => (b'x', 0),
            };
            letters.push(letter.into());
            flags &= !(1 << bit | covered);
        }
        letters
    }

    pub(super) fn print_segments(&mut self, after_header: bool) {
        let elf = self.elf;
        if elf.segments.is_empty() {
            return putln!(self.out, "\nThere are no program headers in this file.");
        }
        if !after_header {
            let (kind, count) = (self.file_kind(), count_of(elf.segments.len(), "program header"));
            putln!(self.out, "\nElf file type is {kind}\nEntry point {:#x}", elf.header.entry.0);
            putln!(self.out, "There {count}, starting at offset {}", elf.header.segment_table.offset);
        }
        let heading = match (self.is_64(), self.is_wide) {
            (false, _) => "Offset   VirtAddr   PhysAddr   FileSiz MemSiz  Flg Align",
            (true, true) => "Offset   VirtAddr           PhysAddr           FileSiz  MemSiz   Flg Align",
            (true, false) => {
                "Offset             VirtAddr           PhysAddr\n                 \
                 FileSiz            MemSiz              Flags  Align"
            }
        };
        putln!(self.out, "\nProgram Headers:\n  Type           {heading}");
        for segment in &elf.segments {
            self.print_segment(segment);
        }
        if elf.sections.is_empty() {
            return;
        }
        putln!(self.out, "\n Section to Segment mapping:\n  Segment Sections...");
        for (index, segment) in elf.segments.iter().enumerate() {
            put!(self.out, "   {index:02}     ");
            for section in elf.sections[1..].iter().filter(|section| is_listed_in(segment, section)) {
                self.out.name(clipped(section.name)).bytes(" ");
            }
            self.out.end_line();
        }
    }

    fn print_segment(&mut self, segment: &Segment) {
        let kind = match (segment.kind.0, self.elf.header.machine) {
            (kind @ 0..=7, _) => crate::gnu::view::SEGMENT_KINDS[kind as usize].into(),
            (kind @ 0x6474_e550..=0x6474_e553, _) => {
                ["GNU_EH_FRAME", "GNU_STACK", "GNU_RELRO", "GNU_PROPERTY"][kind as usize & 3].into()
            }
            (0x7000_0001, abi::EM_ARM) => "EXIDX".into(),
            (0x7000_0003, abi::EM_RISCV) => "RISCV_ATTRIBUTES".into(),
            (kind, _) => reserved_kind(kind).unwrap_or_else(|| format!("<unknown>: {kind:x}")),
        };
        let flags: String = [(4, 'R'), (2, 'W'), (1, 'E')]
            .map(|(bit, letter)| if segment.flags & bit != 0 { letter } else { ' ' })
            .iter()
            .collect();
        let (offset, run, load) = (segment.offset, segment.run_address.0, segment.load_address.0);
        let (file, memory, alignment) = (segment.data.len(), segment.memory_size, c_hex(segment.alignment));
        let (is_64, out) = (self.is_64(), &mut *self.out);
        put!(out, "  {kind:14.14} ");
        match (is_64, self.is_wide) {
            (false, _) => put!(out, "{offset:#08x} {run:#010x} {load:#010x} {file:#07x} {memory:#07x} {flags} "),
            (true, true) => put!(out, "{offset:#08x} {run:#018x} {load:#018x} {file:#08x} {memory:#08x} {flags} "),
            (true, false) => {
                put!(out, "{offset:#018x} {run:#018x} {load:#018x}\n{:17}{file:#018x} {memory:#018x}  {flags}    ", "");
            }
        }
        putln!(out, "{}", if is_64 && !self.is_wide && segment.alignment == 0 { "0x0" } else { &alignment });
        if segment.kind == abi::PT_INTERP {
            let path = barelink_image::elf::string_at(segment.data, 0).unwrap_or_default();
            out.bytes("      [Requesting program interpreter: ").name(path).bytes("]").end_line();
        }
    }
}

/// C's `%#x`, which gives zero no prefix.
pub(super) fn c_hex(value: u64) -> String {
    if value == 0 { "0".into() } else { format!("{value:#x}") }
}

fn reserved_kind(kind: u32) -> Option<String> {
    let (name, base) = match kind {
        ..0x6000_0000 => return None,
        0x6000_0000..0x7000_0000 => ("LOOS", 0x6000_0000),
        0x7000_0000..0x8000_0000 => ("LOPROC", 0x7000_0000),
        _ => ("LOUSER", 0x8000_0000),
    };
    Some(format!("{name}+{}", c_hex((kind - base).into())))
}

/// An empty section at a segment's end is not listed, and `.tbss` only under `TLS`.
fn is_listed_in(segment: &Segment, section: &Section) -> bool {
    let starts_inside = |offset: u64, length: u64| offset <= length.wrapping_sub(1);
    segment.spans(section)
        && (!section.is_thread_bss() || segment.kind == abi::PT_TLS)
        && (!section.has_contents() || starts_inside(section.offset - segment.offset, segment.data.len() as u64))
        && (!section.is_allocated() || starts_inside(section.run_address - segment.run_address, segment.memory_size))
        && !(matches!(segment.kind, abi::PT_DYNAMIC | abi::PT_NOTE)
            && section.size == 0
            && section.offset == segment.offset)
}
