//! `objdump -a`, `-f`, `-p` and `-h`.

use barelink_diag::Result;
use barelink_image::Section;
use barelink_image::elf::abi;
use barelink_image::formats::Format;
use barelink_isa::arm::tag;

use super::Objdump;
use crate::gnu::view;

const ARM_PURECODE: abi::SectionFlags = abi::SectionFlags(1 << 29);

/// Those of a program that relocates itself, with their numbers in hexadecimal.
const DYNAMIC_TAGS: &str = "2:PLTRELSZ 3:PLTGOT 4:HASH 5:STRTAB 6:SYMTAB 7:RELA 8:RELASZ 9:RELAENT a:STRSZ b:SYMENT \
    c:INIT d:FINI 10:SYMBOLIC 11:REL 12:RELSZ 13:RELENT 14:PLTREL 15:DEBUG 16:TEXTREL 17:JMPREL 18:BIND_NOW \
    19:INIT_ARRAY 1a:FINI_ARRAY 1b:INIT_ARRAYSZ 1c:FINI_ARRAYSZ 1e:FLAGS 20:PREINIT_ARRAY 21:PREINIT_ARRAYSZ \
    6ffffef5:GNU_HASH 6ffffff9:RELACOUNT 6ffffffa:RELCOUNT 6ffffffb:FLAGS_1";

/// By `Tag_CPU_arch`.
const ARM_ARCHITECTURES: &str = "v3m,v4,v4t,v5t,v5te,v5tej,v6,v6kz,v6t2,v6k,v7,v6-m,v6s-m,v7e-m,v8-a,v8-r,v8-m.base,\
    v8-m.main,,,,v8.1-m.main,v9-a";

impl Objdump<'_, '_> {
    pub(super) fn print_member_header(&mut self) {
        if let Some(member) = self.input.member {
            let mode = member.mode().unwrap_or(0);
            for (bit, letter) in (0..9).rev().zip(b"rwxrwxrwx") {
                self.out.bytes([if mode >> bit & 1 != 0 { *letter } else { b'-' }]);
            }
            let [owner, group, time] = [member.uid(), member.gid(), member.date()].map(Option::unwrap_or_default);
            put!(self.out, " {owner}/{group} {:6} {} ", self.elf.data.len(), date(time));
        }
        self.out.name(self.input.name()).end_line();
    }

    pub(super) fn print_file_header(&mut self) -> Result<()> {
        let (elf, header) = (self.elf, &self.elf.header);
        let architecture = match header.machine {
            abi::EM_ARM => {
                let version = view::attributes(elf)?.map_or(0, |(_, attributes)| attributes.number(tag::CPU_ARCH));
                format!("arm{}", ARM_ARCHITECTURES.split(',').nth(version as usize).unwrap_or_default())
            }
            abi::EM_RISCV => format!("riscv:rv{}", 8 * header.encoding.word_size()),
            _ => "UNKNOWN!".into(),
        };
        let is_paged = |it: &Section| !it.is_loaded() || it.size == 0 || (it.run_address.0 ^ it.offset) & 0xfff == 0;
        let flags = [
            (0x01, "HAS_RELOC", view::relocation_tables(elf).iter().any(Option::is_some)),
            (0x02, "EXEC_P", header.kind == abi::ET_EXEC),
            (0x10, "HAS_SYMS", elf.sections.iter().any(|it| matches!(it.kind, abi::SHT_SYMTAB | abi::SHT_DYNSYM))),
            (0x40, "DYNAMIC", header.kind == abi::ET_DYN),
            (0x100, "D_PAGED", !elf.segments.is_empty() && elf.sections.iter().all(is_paged)),
        ];
        let (bits, names): (Vec<u32>, Vec<&str>) = flags.iter().filter(|it| it.2).map(|it| (it.0, it.1)).unzip();
        putln!(self.out, "architecture: {architecture}, flags {:#010x}:", bits.iter().sum::<u32>());
        put!(self.out, "{}\nstart address 0x", names.join(", "));
        self.out.hex(header.entry.0, self.input.address_width()).end_line();
        Ok(())
    }

    pub(super) fn print_private_headers(&mut self) {
        let (elf, width, out) = (self.elf, self.input.address_width(), &mut *self.out);
        if !elf.segments.is_empty() {
            putln!(out, "\nProgram Header:");
        }
        for segment in &elf.segments {
            match segment.kind.0 {
                kind @ 0..=7 => put!(out, "{:>8}", view::SEGMENT_KINDS[kind as usize]),
                kind @ 0x6474_e550..=0x6474_e552 => {
                    put!(out, "{:>8}", ["EH_FRAME", "STACK", "RELRO"][kind as usize & 3])
                }
                kind => put!(out, "{kind:#8x}"),
            }
            out.bytes(" off    0x").hex(segment.offset, width).bytes(" vaddr 0x").hex(segment.run_address.0, width);
            out.bytes(" paddr 0x").hex(segment.load_address.0, width);
            put!(out, " align 2**{}\n         filesz 0x", view::alignment_power(segment.alignment));
            out.hex(segment.data.len() as u64, width).bytes(" memsz 0x").hex(segment.memory_size, width);
            let letter = |(bit, letter): (u32, u8)| if segment.flags & bit != 0 { letter } else { b'-' };
            out.bytes(" flags ").bytes([(4, b'r'), (2, b'w'), (1, b'x')].map(letter));
            if segment.flags > 7 {
                put!(out, " {:x}", segment.flags & !7);
            }
            out.end_line();
        }
        if let Some(dynamic) = elf.section_of_kind(abi::SHT_DYNAMIC) {
            putln!(out, "\nDynamic Section:");
            for (tag, value) in view::dynamic_entries(elf, dynamic.data) {
                let mut names = DYNAMIC_TAGS.split_ascii_whitespace().filter_map(|entry| entry.split_once(':'));
                let name = names.find(|(number, _)| u64::from_str_radix(number, 16) == Ok(tag));
                put!(out, "  {:20} 0x", name.map_or(format!("{tag:#x}"), |(_, name)| name.into()));
                out.hex(value, width).end_line();
            }
        }
        if elf.header.machine == abi::EM_ARM {
            let flags = elf.header.flags;
            let names: &[(u32, &str)] = match flags >> 24 {
                0 => &[(0, "[APCS-32] [FPA float format]"), (0x200, "[software FP]")],
                4 => &[(0, "[Version4 EABI]"), (1 << 23, "[BE8]"), (1 << 22, "[LE8]")],
                5 => &[
                    (0, "[Version5 EABI]"),
                    (0x200, "[soft-float ABI]"),
                    (0x400, "[hard-float ABI]"),
                    (1 << 23, "[BE8]"),
                    (1 << 22, "[LE8]"),
                    (2, "<Unrecognised flag bits set>"),
                ],
                _ => &[(0, "<EABI version unrecognised>")],
            };
            put!(out, "private flags = {flags:#x}:");
            for (_, name) in names.iter().filter(|(bits, _)| flags & bits == *bits) {
                put!(out, " {name}");
            }
            out.end_line();
        }
    }

    pub(super) fn print_section_headers(&mut self) {
        let (is_wide, width, sections) = (self.line.has("wide"), self.input.address_width(), self.chosen_sections());
        let longest = sections.iter().map(|(_, section)| section.name.len()).max().filter(|_| is_wide);
        let name_width = longest.unwrap_or(0).max(13);
        self.out.bytes("Sections:\nIdx ").padded("Name", name_width).bytes(" Size      ").padded("VMA", width + 2);
        self.out
            .padded("LMA", width + 2)
            .bytes("File off  Algn")
            .bytes(if is_wide { "  Flags" } else { "" })
            .end_line();
        let tables = view::relocation_tables(self.elf);
        for (index, section) in sections {
            // Only `-s` takes a compressed section as it is stored.
            let is_expanded = section.has(abi::SHF_COMPRESSED) && !self.line.has("full-contents");
            let (size, alignment) = match self.elf.header.encoding.compression_header(section.data) {
                Some((expanded, _)) if is_expanded => (expanded.size, expanded.alignment),
                _ => (section.size, section.alignment),
            };
            let flags = self.section_flags(section, tables[section.index].is_some());
            let out = self.out.decimal(index as u64, 3).bytes(" ").name(section.name);
            out.spaces(1 + name_width.saturating_sub(section.name.len())).hex(size, 8);
            out.bytes("  ").hex(section.run_address.0, width).bytes("  ").hex(section.load_address.0, width);
            out.bytes("  ").hex(section.offset, 8).bytes("  2**").decimal(view::alignment_power(alignment).into(), 0);
            out.bytes(if is_wide { "  " } else { "\n                  " }).bytes(flags).end_line();
        }
    }

    fn section_flags(&self, section: &Section, has_relocations: bool) -> String {
        let header = &self.elf.header;
        let is_group = section.kind == abi::SHT_GROUP;
        let is_comdat = is_group && section.data.get(..4).is_some_and(|word| header.encoding.number(word) & 1 != 0);
        let is_link_once = section.name.starts_with(b".gnu.linkonce") && !section.has(abi::SHF_GROUP);
        let is_records = matches!(self.input.format, Some(Format::IntelHex | Format::SRecord));
        let flags = [
            ("CONTENTS", section.has_contents()),
            ("ALLOC", section.is_allocated()),
            ("LOAD", section.is_loaded()),
            ("RELOC", has_relocations),
            ("READONLY", !section.is_writable()),
            ("CODE", section.is_code()),
            ("DATA", section.is_loaded() && !section.is_code() && !is_records),
            ("DEBUGGING", view::is_debugging(section)),
            ("EXCLUDE", section.has(abi::SHF_EXCLUDE)),
            ("OCTETS", view::is_dwarf(section) || !section.is_allocated() && section.name.starts_with(b".note.gnu")),
            ("THREAD_LOCAL", section.has(abi::SHF_TLS)),
            ("GROUP", is_group),
            ("PURECODE", header.machine == abi::EM_ARM && section.has(ARM_PURECODE)),
            ("LINK_ONCE_DISCARD", is_comdat || is_link_once),
        ];
        flags.iter().filter(|(_, is_set)| *is_set).map(|(name, _)| *name).collect::<Vec<_>>().join(", ")
    }
}

/// Seconds since 1970 as `Jan  1 00:00 1970`, in UTC.
fn date(seconds: u64) -> String {
    let (mut days, minutes) = (seconds / 86_400, seconds % 86_400 / 60);
    let (mut year, mut month) = (1970u64, 0);
    loop {
        let is_leap = year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400));
        let length = [31, 28 + u64::from(is_leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31][month];
        if days < length {
            let name = &"JanFebMarAprMayJunJulAugSepOctNovDec"[3 * month..][..3];
            return format!("{name} {:2} {:02}:{:02} {year}", days + 1, minutes / 60, minutes % 60);
        }
        (days, year, month) = (days - length, year + u64::from(month == 11), (month + 1) % 12);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn dates_count_leap_days() {
        assert_eq!(super::date(1_709_210_096), "Feb 29 12:34 2024");
    }
}
