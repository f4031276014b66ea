//! The symbols of a disassembly: which one names an address, and what the mapping symbols say lies there.

use std::cmp::Reverse;

use barelink_image::elf::{Place, abi};
use barelink_image::{Elf, Section, Symbol, hex};

use crate::gnu::{has_control, view};

#[derive(Clone, Copy)]
pub struct Label<'e> {
    pub address: u64,
    pub symbol: &'e Symbol<'e>,
}

pub struct Labels<'e> {
    /// In address order, with the best name for an address first.
    all: Vec<Label<'e>>,
    /// For each section, its own labels in the same order, one for each address.
    by_section: Vec<Vec<Label<'e>>>,
    /// For each section, its mapping symbols' addresses and letters, in address order.
    mappings: Vec<Vec<(u64, u8)>>,
    /// In an object, sections share addresses, so an address inside the current one can only mean that one.
    is_relocatable: bool,
}

impl<'e> Labels<'e> {
    pub fn new(elf: &'e Elf, symbols: &'e [Symbol]) -> Self {
        let mut all = Vec::with_capacity(symbols.len());
        let mut mappings = vec![Vec::new(); elf.sections.len()];
        for symbol in symbols.iter().filter(|symbol| !matches!(symbol.place, Place::Undefined | Place::Common)) {
            let address = view::symbol_value(elf, symbol);
            if let (Some(letter), Some(section)) = (symbol.mapping(), symbol.section_index()) {
                mappings[section].push((address, letter));
            } else if !view::is_debugging_symbol(symbol) && !matches!(symbol.name, b"" | b".L0 " | [b'$', ..]) {
                all.push(Label { address, symbol });
            }
        }
        mappings.iter_mut().for_each(|mappings| mappings.sort());
        all.sort_unstable_by(|one, other| one.address.cmp(&other.address).then_with(|| rank(one).cmp(&rank(other))));
        let mut by_section = vec![Vec::<Label>::new(); elf.sections.len()];
        for label in &all {
            let Some(own) = label.symbol.section_index().map(|index| &mut by_section[index]) else { continue };
            if own.last().is_none_or(|last| last.address != label.address) {
                own.push(*label);
            }
        }
        let is_relocatable = view::relocation_tables(elf).iter().any(Option::is_some);
        Self { all, by_section, mappings, is_relocatable }
    }

    /// Whether the file has no symbols at all to name addresses with.
    pub fn is_empty(&self) -> bool {
        self.all.is_empty() && self.mappings.iter().all(Vec::is_empty)
    }

    pub fn of(&self, section: &Section) -> &[Label<'e>] {
        &self.by_section[section.index]
    }

    pub fn mappings_of(&self, section: &Section) -> &[(u64, u8)] {
        &self.mappings[section.index]
    }

    /// The last of the section's own labels at or before `address`, or else its first.
    pub fn nearest_in(&self, section: &Section, address: u64) -> Option<Label<'e>> {
        let own = self.of(section);
        own.get(own.partition_point(|label| label.address <= address).saturating_sub(1)).copied()
    }

    /// The label for an address that an instruction in `section` refers to.
    pub fn nearest(&self, section: &Section, address: u64) -> Option<Label<'e>> {
        let own = self.nearest_in(section, address);
        if self.is_relocatable && address.wrapping_sub(section.run_address.0) < section.size {
            return own;
        }
        let last = self.all.get(self.all.partition_point(|label| label.address <= address).saturating_sub(1))?;
        let best = || self.all[self.all.partition_point(|label| label.address < last.address)];
        Some(own.filter(|own| own.address == last.address).unwrap_or_else(best))
    }
}

/// Of several names for one address, the lowest rank is printed.
fn rank<'e>(Label { symbol, .. }: &Label<'e>) -> impl Ord + use<'e> {
    let looks_like_file = symbol.name.ends_with(b".o") || symbol.name.ends_with(b".a");
    let kind = (!symbol.is_function(), symbol.kind != abi::STT_OBJECT);
    let binding = (symbol.is_local(), symbol.binding != abi::STB_GLOBAL);
    (looks_like_file, kind, binding, Reverse(symbol.size), symbol.name.starts_with(b"."), symbol.name)
}

/// Appends ` <main+0x10>`. Without a label, the section's name serves.
pub fn push_label(text: &mut String, address: u64, label: Option<Label>, section: &Section, demangles: bool) {
    let (name, base) = label.map_or((section.name, section.run_address.0), |label| (label.symbol.name, label.address));
    let name = if demangles { view::demangled(name) } else { name.into() };
    text.push_str(" <");
    match str::from_utf8(&name) {
        Ok(name) if !has_control(name.as_bytes()) => text.push_str(name),
        _ => text.extend(name.escape_ascii().map(char::from)),
    }
    if address != base {
        text.push_str(if address < base { "-0x" } else { "+0x" });
        push_hex(text, address.abs_diff(base), 0);
    }
    text.push('>');
}

/// With leading zeros up to `width` digits.
pub fn push_hex(text: &mut String, value: u64, width: usize) {
    text.extend(hex::digits(value)[16 - hex::length(value).max(width)..].iter().map(|&digit| char::from(digit & 0x7f)));
}
