//! The ELF header of an output section.

use barelink_image::elf::{Section, abi};

use super::file_layout::FileLayout;
use super::relocations;
use crate::ids::OutputId;
use crate::input::{Flags, Made};
use crate::plan::Traits;
use crate::view::View;

pub fn section_header(view: &View, file: &FileLayout, id: OutputId) -> Section<'static> {
    let (output, placed) = (&view.plan.outputs[id], &view.layout.outputs[id]);
    let by_trait =
        [(Traits::ALLOCATED, Flags::ALLOC), (Traits::CODE, Flags::CODE), (Traits::THREAD_LOCAL, Flags::THREAD_LOCAL)];
    let mut flags = by_trait
        .into_iter()
        .filter(|pair| placed.traits.has(pair.0))
        .fold(output.extra_flags, |flags, pair| flags | pair.1);
    if !placed.traits.has(Traits::READ_ONLY) {
        flags = flags | Flags::WRITE;
    }
    if output.first_input.is_none() && placed.size == 0 {
        flags = flags | flags_by_name(output.name);
    }
    if !relocations::is_grouped(view, id) {
        flags.0 &= !Flags::GROUP.0;
    }
    if !view.options.is_relocatable() {
        flags.0 &= !Flags::EXCLUDE.0;
    }
    let described =
        view.inputs_of(id).next().and_then(|input| view.plan.output_of[view.loaded.inputs.sections[input].link?]);
    let link = described.filter(|_| flags.has(Flags::LINK_ORDER)).map_or(0, |output| file.index_of[output]);
    let is_note =
        view.layout.segments.iter().any(|segment| segment.kind == abi::PT_NOTE && segment.sections.contains(&id));
    let kind = if is_note { abi::SHT_NOTE } else { output.kind(placed.traits) };
    let made = |made| {
        view.loaded.inputs.made(made).and_then(|id| view.plan.output_of[id]).map_or(0, |output| file.index_of[output])
    };
    let (link, info) = match kind {
        abi::SHT_DYNSYM => (made(Made::DynamicStrings), view.tables.first_export(view)),
        abi::SHT_DYNAMIC => (made(Made::DynamicStrings), 0),
        abi::SHT_HASH | abi::SHT_GNU_HASH | abi::SHT_REL | abi::SHT_RELA => (made(Made::DynamicSymbols), 0),
        _ => (link, 0),
    };
    // GNU's tools refuse a file in which a table of relocations has any other entry size.
    let words_per_entry = match kind {
        abi::SHT_INIT_ARRAY | abi::SHT_FINI_ARRAY | abi::SHT_PREINIT_ARRAY => Some(1),
        abi::SHT_REL => Some(2),
        abi::SHT_RELA => Some(3),
        _ => None,
    };
    let word = view.loaded.format.encoding().word_size() as u64;
    Section {
        name: output.name,
        kind,
        flags: abi::SectionFlags(flags.0.into()),
        run_address: placed.address,
        offset: file.offsets[id],
        size: placed.size,
        link,
        info,
        alignment: placed.alignment,
        entry_size: words_per_entry.map_or(output.entry_size.into(), |words| words * word),
        ..Section::default()
    }
}

/// The flags that the ELF specification gives a section of this name. GNU ld sets them even if the section is empty,
/// as `.preinit_array` is in most of ST's projects, and `nm` tells a symbol's kind by them.
fn flags_by_name(name: &[u8]) -> Flags {
    match name {
        b".text" | b".init" | b".fini" => Flags::ALLOC | Flags::CODE,
        b".preinit_array" | b".init_array" | b".fini_array" | b".rodata" | b".data" | b".bss" | b".got" => Flags::ALLOC,
        _ => Flags::NONE,
    }
}
