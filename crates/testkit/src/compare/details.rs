//! Differences that leave the image alone but that tools such as `nm`, `size` and `objdump` would show.

use object::elf::{SHF_ALLOC, SHF_EXECINSTR, SHF_TLS, SHF_WRITE};

use super::promise::{first_different_relocation, hex, named_symbols};
use super::{contrast, first_different_line};
use crate::Elf;

/// For two outputs with the same image and symbol values.
pub fn differences(gnu: &Elf, ours: &Elf) -> Vec<String> {
    let differs =
        |what: &str, describe: fn(&Elf) -> Vec<String>| first_different_line(what, &describe(gnu), &describe(ours));
    [
        (gnu.flags != ours.flags).then(|| contrast("ELF flags", hex(gnu.flags.into()), hex(ours.flags.into()))),
        (gnu.kind != ours.kind).then(|| contrast("file type", gnu.kind.0, ours.kind.0)),
        differs("section header", section_headers),
        differs("symbol", symbols),
        differs("mapping symbol", mapping_symbols),
        differs("attributes section", attributes),
        first_different_relocation(gnu, ours),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn section_headers(elf: &Elf) -> Vec<String> {
    let shown = SHF_WRITE.0 | SHF_ALLOC.0 | SHF_EXECINSTR.0 | SHF_TLS.0;
    (elf.sections.iter())
        .filter(|it| it.size > 0 && it.is_allocated())
        .map(|it| format!("{} type {:#x} flags {:#x} align {}", it.name, it.kind.0, it.flags & shown, it.align))
        .collect()
}

fn symbols(elf: &Elf) -> Vec<String> {
    let mut lines: Vec<String> = named_symbols(elf)
        .map(|it| format!("{} in {} binding {} type {} size {}", it.name, it.section, it.binding.0, it.kind.0, it.size))
        .collect();
    lines.sort();
    lines
}

/// Only where the kind changes: a repeated mark says nothing new.
fn mapping_symbols(elf: &Elf) -> Vec<String> {
    let is_in_image = |name: &str, address| elf.section(name).is_some_and(|it| it.is_loaded() && it.contains(address));
    let mut marks: Vec<_> = (elf.symbols.iter())
        .filter(|it| it.is_mapping() && is_in_image(&it.section, it.value))
        .map(|it| (&it.section, it.value, it.name.get(..2)))
        .collect();
    marks.sort();
    marks.dedup_by_key(|(section, _, kind)| (*section, *kind));
    marks
        .iter()
        .map(|(section, address, kind)| format!("{} at {address:#x} in {section}", kind.unwrap_or("$")))
        .collect()
}

fn attributes(elf: &Elf) -> Vec<String> {
    let sections = elf.sections.iter().filter(|section| section.name.ends_with(".attributes"));
    sections.map(|section| section.data.escape_ascii().to_string()).collect()
}
