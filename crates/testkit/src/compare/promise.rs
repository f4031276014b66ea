//! The checks that make up the promise, on two parsed outputs.

use std::collections::{BTreeMap, BTreeSet};

use object::elf::{ET_REL, SHT_NOBITS, STB_LOCAL};

use super::commons::Commons;
use super::veneers::{Veneers, is_veneer};
use super::{Verdict, contrast, first_different_line};
use crate::elf::{Elf, Section, Symbol};

/// A hash of the whole file, which holds more than the image.
pub const BUILD_ID: &str = ".note.gnu.build-id";

/// Everything agrees, except that veneers and `commons` may have changed places.
pub fn identical(gnu: &Elf, ours: &Elf, commons: &Commons) -> Result<Verdict, Vec<String>> {
    let veneers = Veneers::pair(gnu, ours);
    let may_move = |symbol: &Symbol| is_veneer(symbol) || commons.names.contains(&symbol.name);
    let differences: Vec<String> = [
        first_different_line("section", &describe_sections(gnu), &describe_sections(ours)),
        first_different_symbol(gnu, ours, may_move),
        first_different_address(gnu, ours, &veneers, commons),
        veneers.first_difference(),
        (gnu.entry != ours.entry).then(|| contrast("entry", hex(gnu.entry), hex(ours.entry))),
        (gnu.kind == ET_REL).then(|| first_different_relocation(gnu, ours)).flatten(),
    ]
    .into_iter()
    .flatten()
    .collect();
    match differences.is_empty() {
        true if veneers.moved() || !commons.names.is_empty() => Ok(Verdict::Reordered),
        true => Ok(Verdict::Identical),
        false => Err(differences),
    }
}

/// The same sections and global symbols, in no more flash or RAM.
pub fn no_larger(gnu: &Elf, ours: &Elf) -> Vec<String> {
    // Padding can come and go with the addresses, and a section of nothing else with it.
    let sections = |elf: &Elf| -> Vec<String> {
        let holds_something = |section: &&Section| {
            section.data.chunks(4).any(|word| !section.data.starts_with(word))
                || elf.symbols.iter().any(|symbol| symbol.size > 0 && symbol.section == section.name)
        };
        let in_both = |section: &&Section| [gnu, ours].iter().all(|elf| elf.section(&section.name).is_some());
        let listed = compared_sections(elf).filter(|section| !in_both(section) && holds_something(section));
        listed.map(|section| section.name.clone()).collect()
    };
    // A hidden symbol may be local on one side.
    let is_global = |symbol: &&Symbol| symbol.binding != STB_LOCAL;
    let exported: BTreeSet<_> =
        [gnu, ours].into_iter().flat_map(named_symbols).filter(is_global).map(|it| &it.name).collect();
    let globals = |elf: &Elf| -> Vec<String> {
        let names = named_symbols(elf).filter(|symbol| exported.contains(&symbol.name)).map(|it| it.name.clone());
        names.collect::<BTreeSet<_>>().into_iter().collect()
    };
    let loaded = |elf: &Elf| elf.sections.iter().filter(|it| it.is_loaded()).map(|it| it.size).sum::<u64>();
    // A section that pads up to an address grows by what the code before it saves, but then it ends no later.
    let outgrows = |own: &Section| {
        let end = |section: &Section| section.load_address.map(|start| start + section.size);
        gnu.section(&own.name).is_none_or(|other| {
            own.size > other.size && end(own) > end(other) && own.address + own.size > other.address + other.size
        })
    };
    let larger = ours.image_size() > gnu.image_size()
        || loaded(ours) > loaded(gnu) && ours.sections.iter().filter(|it| it.is_loaded()).any(outgrows);
    let size = |elf: &Elf| format!("{} bytes in an image of {}", loaded(elf), elf.image_size());
    [
        first_different_line("unmatched section", &sections(gnu), &sections(ours)),
        first_different_line("global symbol", &globals(gnu), &globals(ours)),
        larger.then(|| contrast("larger", size(gnu), size(ours))),
    ]
    .into_iter()
    .flatten()
    .collect()
}

pub fn hex(value: u64) -> String {
    format!("{value:#x}")
}

/// What takes up memory, by address. The order of the headers is no part of the promise.
pub fn compared_sections(elf: &Elf) -> impl Iterator<Item = &Section> {
    let mut sections: Vec<&Section> = elf.sections.iter().filter(|it| it.size > 0 && it.is_allocated()).collect();
    sections.sort_by_key(|section| (section.address, &section.name));
    sections.into_iter()
}

/// Not the labels that LTO leaves in debug sections, whose layout is no part of the promise. Their names have a dot,
/// unlike a script's symbol that GNU ld files under a debug section for want of a neighbour.
pub fn named_symbols(elf: &Elf) -> impl Iterator<Item = &Symbol> {
    let is_debug_label = |symbol: &Symbol| symbol.section.starts_with(".debug") && symbol.name.contains('.');
    elf.symbols.iter().filter(move |symbol| symbol.is_ordinary() && symbol.is_defined() && !is_debug_label(symbol))
}

fn describe_sections(elf: &Elf) -> Vec<String> {
    let describe = |section: &Section| {
        let stored = match section.load_address {
            Some(address) => format!("loaded at {address:#x}"),
            None if section.kind == SHT_NOBITS => "no contents".to_owned(),
            None => "in no segment".to_owned(),
        };
        format!("{} at {:#x}, size {:#x}, {stored}", section.name, section.address, section.size)
    };
    compared_sections(elf).map(describe).collect()
}

/// Of the symbols that differ, the one at the lowest address, since it tends to explain the others.
fn first_different_symbol(gnu: &Elf, ours: &Elf, may_move: impl Fn(&Symbol) -> bool) -> Option<String> {
    let mut values: BTreeMap<&str, [Vec<Option<u64>>; 2]> = BTreeMap::new();
    for (side, elf) in [gnu, ours].into_iter().enumerate() {
        for symbol in named_symbols(elf) {
            values.entry(&symbol.name).or_default()[side].push((!may_move(symbol)).then_some(symbol.value));
        }
    }
    values.values_mut().flatten().for_each(|list| list.sort_unstable());
    values.retain(|_, [theirs, mine]| theirs != mine);
    let (name, [theirs, mine]) = values.iter().min_by_key(|(_, lists)| lists.iter().flatten().min())?;
    let show = |list: &[Option<u64>]| match list {
        [] => "none".to_owned(),
        _ => list.iter().take(4).map(|value| value.map_or("one".to_owned(), hex)).collect::<Vec<_>>().join(" "),
    };
    Some(contrast(format!("symbol `{name}` (first of {})", values.len()), show(theirs), show(mine)))
}

fn first_different_address(gnu: &Elf, ours: &Elf, veneers: &Veneers, commons: &Commons) -> Option<String> {
    let pairs = compared_sections(gnu).zip(compared_sections(ours));
    let mut pairs = pairs.filter(|(theirs, mine)| theirs.name == mine.name && theirs.name != BUILD_ID);
    pairs.find_map(|(theirs, mine)| {
        let differs = |&offset: &usize| {
            let address = theirs.address.wrapping_add(offset as u64);
            theirs.data[offset] != mine.data[offset] && !commons.excuses(address) && !veneers.excuses(address)
        };
        let offset = (0..theirs.data.len().min(mine.data.len())).find(differs)?;
        let address = theirs.address.wrapping_add(offset as u64);
        let before = named_symbols(gnu).filter(|symbol| symbol.section == theirs.name && symbol.value & !1 <= address);
        let near = before.max_by_key(|symbol| symbol.value).map(|symbol| format!(", after `{}`", symbol.name));
        let bytes = |data: &[u8]| format!("{:02x?}", &data[offset..data.len().min(offset + 8)]).replace(',', "");
        let place = format!("address {address:#x} ({}+{offset:#x}{})", theirs.name, near.unwrap_or_default());
        Some(contrast(place, bytes(&theirs.data), bytes(&mine.data)))
    })
}

pub fn first_different_relocation(gnu: &Elf, ours: &Elf) -> Option<String> {
    let describe = |elf: &Elf| -> Vec<String> {
        let all = compared_sections(elf).flat_map(|section| section.relocations.iter().map(move |it| (section, it)));
        all.map(|(section, it)| {
            format!("{}:{:#x} type {} {}{:+}", section.name, it.offset, it.kind, it.target, it.addend)
        })
        .collect()
    };
    first_different_line("relocation", &describe(gnu), &describe(ours))
}
