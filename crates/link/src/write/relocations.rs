//! Relocation sections and section groups in the output, for `-r` and `--emit-relocs`.

use barelink_image::elf::write::Encoder;
use barelink_image::elf::{self, abi};

use super::Appendix;
use super::file_layout::FileLayout;
use super::symbol_table::SymbolTable;
use crate::bytes::{Map, join};
use crate::ids::{OutputId, SectionId};
use crate::input::{Flags, Relocation, Role};
use crate::symbols::{Definition, Reference};
use crate::target::{Fault, FaultKind, Target};
use crate::view::View;

/// The output offset of a relocation in its section, unless its piece is gone.
fn surviving_offset(view: &View, id: SectionId, relocation: &Relocation) -> Option<u64> {
    let is_kept =
        view.shapes.edit(id).and_then(|edit| edit.piece_at(relocation.offset)).is_none_or(|piece| piece.is_kept());
    is_kept.then(|| view.shapes.locate(id, relocation.offset).1)
}

/// An input's section symbol becomes that of its output section, so the addend grows by the distance between them.
fn through_output(view: &View, symbol: &Definition, addend: i64) -> Option<(OutputId, i64)> {
    let output = view.output_of(symbol)?;
    Some((output, view.address(symbol, addend).ok()?.wrapping_sub(view.layout.outputs[output].address.0) as i64))
}

/// Macro tables in a group that lost are found in the winner.
fn referent(view: &View, id: SectionId, relocation: &Relocation) -> Option<Definition> {
    let inputs = &view.loaded.inputs;
    let mut symbol = view.referent(inputs.file_of(id), relocation.symbol)?;
    if let Some(kept) =
        symbol.section().filter(|&own| !inputs.sections[own].is_allocated()).and_then(|own| inputs.counterpart(own))
    {
        symbol.site = crate::symbols::Site::Section(kept);
    }
    Some(symbol)
}

/// No later link could resolve a reference to a local symbol in a group that lost.
fn references_to_duplicates(view: &View, id: SectionId) -> impl Iterator<Item = Fault> {
    let (inputs, section) = (&view.loaded.inputs, &view.loaded.inputs.sections[id]);
    let counts =
        section.is_allocated() && section.role == Role::Plain && !section.name.starts_with(b".gcc_except_table");
    section.relocations().iter().take_while(move |_| counts).filter_map(move |relocation| {
        let gone = view.referent(inputs.file_of(id), relocation.symbol)?.section()?;
        (inputs.sections[gone].role == Role::Duplicate).then_some(Fault {
            section: id,
            relocation,
            kind: FaultKind::Discarded(gone),
        })
    })
}

/// Updates the addends that a partial link's section keeps in its own bytes.
pub fn rebase_addends(view: &View, target: &dyn Target, id: SectionId, out: &mut [u8], faults: &mut Vec<Fault>) {
    faults.extend(references_to_duplicates(view, id));
    let section = &view.loaded.inputs.sections[id];
    for relocation in section.relocations().iter().take_while(|_| !section.relocations().explicit_addends) {
        let Some(symbol) = referent(view, id, &relocation).filter(|symbol| symbol.kind == abi::STT_SECTION) else {
            continue;
        };
        let addend = target.addend(&relocation, section.data);
        let rebased = through_output(view, &symbol, addend).map_or(0, |moved| moved.1);
        if let Some(field) = surviving_offset(view, id, &relocation)
            .and_then(|at| out.get_mut(at as usize..))
            .filter(|_| rebased != addend)
            && !target.store_addend(relocation.kind, rebased, field)
        {
            let how = "cannot hold its target's offset in the joined section; make the target a global symbol";
            faults.push(Fault { section: id, relocation, kind: FaultKind::Unusable(how) });
        }
    }
}

/// The sections that follow `.symtab`, which has the index `table_index`, and `.strtab`.
pub fn tables(
    view: &View,
    target: &dyn Target,
    file: &FileLayout,
    symbols: &SymbolTable,
    table_index: u32,
) -> Vec<Appendix> {
    let (sections, encoding) = (&view.loaded.inputs.sections, view.loaded.format.encoding());
    let word = encoding.word_size() as u64;
    let (mut appendices, mut table_of) = (Vec::new(), Map::default());
    for &output in &file.sections {
        let Some(first) = view.inputs_of(output).map(|id| sections[id].relocations()).find(|table| !table.is_empty())
        else {
            continue;
        };
        let mut converted = Vec::new();
        for id in view.inputs_of(output) {
            let emitted =
                sections[id].relocations().iter().enumerate().map(|(index, own)| target.emitted(view, id, index, own));
            converted.extend(emitted.filter_map(|relocation| convert(view, file, symbols, id, relocation)));
            if let Some((kind, described)) = target.trailer_relocation(id).filter(|_| view.options.is_relocatable()) {
                let symbol = view.plan.output_of[described].map_or(0, |output| file.index_of[output]);
                let offset = view.layout.trailers[&id].wrapping_sub(view.layout.outputs[output].address.0);
                converted.push(elf::Relocation { offset, kind, symbol, addend: None });
            }
        }
        // Where addends are explicit, neighbours form pairs, and their order must stay.
        if !first.explicit_addends {
            converted.sort_by_key(|entry| entry.offset);
        }
        let mut entries = Encoder::new(encoding);
        for entry in converted {
            entries.relocation(&elf::Relocation { addend: entry.addend.filter(|_| first.explicit_addends), ..entry });
        }
        let (prefix, kind, words) =
            if first.explicit_addends { (&b".rela"[..], abi::SHT_RELA, 3) } else { (&b".rel"[..], abi::SHT_REL, 2) };
        let mut table = Appendix::new(join(&[prefix, view.plan.outputs[output].name]), kind, word, vec![entries.bytes]);
        let flags = Flags::INFO_LINK | if is_grouped(view, output) { Flags::GROUP } else { Flags::NONE };
        (table.header.link, table.header.info) = (table_index, file.index_of[output]);
        (table.header.flags, table.header.entry_size) = (abi::SectionFlags(flags.0.into()), words * word);
        table_of.insert(output, table_index + 2 + appendices.len() as u32);
        appendices.push(table);
    }

    for (id, object) in view.loaded.inputs.files.entries() {
        for group in object.groups.iter().filter(|group| group.replaced_by.is_none()) {
            let members: Vec<_> = object
                .members(group)
                .filter_map(|member| view.plan.output_of[member])
                .filter(|&output| is_grouped(view, output))
                .collect();
            let Some((symbol, &first)) = group.symbol.zip(members.first()) else { continue };
            let mut words = Encoder::new(encoding);
            words.number(4, group.is_comdat);
            let indexes =
                members.iter().flat_map(|output| [Some(file.index_of[*output]), table_of.get(output).copied()]);
            indexes.flatten().for_each(|index| words.number(4, index));
            let mut table = Appendix::new(b".group", abi::SHT_GROUP, 4, vec![words.bytes]);
            let signature = symbols.index(Reference::of(&view.loaded.inputs, id, symbol));
            (table.header.link, table.header.info, table.header.entry_size) =
                (table_index, signature.unwrap_or(file.index_of[first]), 4);
            appendices.push(table);
        }
    }
    appendices
}

pub fn is_grouped(view: &View, output: OutputId) -> bool {
    let output = &view.plan.outputs[output];
    view.options.keeps_groups()
        && !view.loaded.script.resolve_groups
        && output.is_orphan
        && output.extra_flags.has(Flags::GROUP)
}

fn convert(
    view: &View,
    file: &FileLayout,
    symbols: &SymbolTable,
    id: SectionId,
    relocation: Relocation,
) -> Option<elf::Relocation> {
    let (inputs, output) = (&view.loaded.inputs, view.plan.output_of[id]?);
    let base = if view.options.is_relocatable() { view.layout.outputs[output].address.0 } else { 0 };
    let offset = view.layout.addresses[id].wrapping_add(surviving_offset(view, id, &relocation)?).wrapping_sub(base);
    let origin = Reference::of(inputs, inputs.sections[id].file, relocation.symbol);
    // Each output section's symbol has the section's own index.
    let by_section = || {
        through_output(view, &referent(view, id, &relocation)?, relocation.addend)
            .map(|(output, addend)| (file.index_of[output], addend))
    };
    let named = if relocation.symbol == 0 { Some(0) } else { symbols.index(origin) };
    Some(match named.map(|symbol| (symbol, relocation.addend)).or_else(by_section) {
        Some((symbol, addend)) => elf::Relocation { offset, kind: relocation.kind, symbol, addend: Some(addend) },
        None => elf::Relocation { offset, kind: 0, symbol: 0, addend: Some(0) },
    })
}
