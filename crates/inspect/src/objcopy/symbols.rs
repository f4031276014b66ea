//! Chooses the output's symbols, and applies the options that change them.

use barelink_diag::Result;
use barelink_image::elf::{Header, Place, abi};
use barelink_image::{Elf, Symbol};

use super::request::{Request, Strip};
use super::sections::Copied;
use super::{refusal, text};
use crate::gnu::view;

pub struct Kept<'a> {
    /// With the input's section index.
    pub symbol: Symbol<'a>,
    /// Its index in the input; 0 for an added symbol.
    pub origin: u32,
}

/// `is_needed` marks, by input index, the symbols that relocations or groups refer to. The result lacks the null
/// symbol, and has the local ones first.
pub fn copy<'a>(request: &'a Request, elf: &'a Elf, sections: &[Copied], is_needed: &[bool]) -> Result<Vec<Kept<'a>>> {
    let is_relocatable = elf.header.kind == abi::ET_REL;
    // For each input section that is kept, what to add to the values of its symbols.
    let mut shifts = vec![None; elf.sections.len()];
    for section in sections.iter().filter(|section| section.header.index < elf.sections.len()) {
        let shift = section.header.run_address - elf.sections[section.header.index].run_address;
        shifts[section.header.index] = Some(if is_relocatable { 0 } else { shift });
    }
    let has_exceptions = !request.kept_symbols.is_empty() || request.keeps_file_symbols;
    let symbols = if request.strip == Strip::All && !has_exceptions { &[] } else { elf.symbols()? };
    let mut kept = Vec::with_capacity(symbols.len() + sections.len());
    for (origin, mut symbol) in symbols.iter().copied().enumerate().skip(1) {
        let name = new_name(request, &symbol);
        let shift = symbol.section_index().map_or(Some(0), |index| shifts[index]);
        if is_needed[origin] && (shift.is_none() || request.stripped_symbols.contains(name)) {
            let name = text(view::symbol_name(elf, &symbol));
            return Err(refusal(format!("`{name}` cannot be removed from `{}`: a relocation refers to it", elf.name)));
        }
        if let Some(shift) = shift.filter(|_| is_needed[origin] || is_kept(request, &symbol, name, &elf.header)) {
            if symbol.kind != abi::STT_TLS {
                symbol.value = symbol.value.wrapping_add(shift);
            }
            // GNU retypes a plain label in a thread-local section, such as a script's `__bss_start = ADDR(.tbss)`.
            let is_thread_local = symbol.section_index().is_some_and(|index| elf.sections[index].has(abi::SHF_TLS));
            if is_thread_local && symbol.kind != abi::STT_SECTION {
                symbol.kind = abi::STT_TLS;
            }
            symbol.binding = binding(request, &symbol, name);
            kept.push(Kept { symbol: Symbol { name, ..symbol }, origin: origin as u32 });
        }
    }
    for new in &request.added_symbols {
        let (value, kind, binding) = (new.value, new.kind, new.binding);
        let mut symbol = Symbol { value, kind, binding, place: Place::Absolute, ..Symbol::default() };
        if let Some(name) = new.section {
            let section = (sections.iter().find(|section| section.name == name))
                .ok_or_else(|| refusal(format!("there is no section `{}` for `{}`", text(name), text(new.name))))?;
            symbol.place = Place::Section(section.header.index as u32);
            symbol.value = value.wrapping_add(if is_relocatable { 0 } else { section.header.run_address.0 });
        }
        kept.push(Kept { symbol: Symbol { name: new.name, ..symbol }, origin: 0 });
    }
    if !is_relocatable && !kept.is_empty() {
        add_section_symbols(&mut kept, sections);
    }
    let leading_locals = kept.iter().take_while(|entry| entry.symbol.is_local()).count();
    kept[leading_locals..].sort_by_key(|entry| !entry.symbol.is_local());
    Ok(kept)
}

/// In a linked file, GNU gives every section a symbol.
fn add_section_symbols(kept: &mut Vec<Kept>, sections: &[Copied]) {
    let of_sections = kept.iter().filter(|kept| kept.symbol.kind == abi::STT_SECTION);
    let present: foldhash::HashSet<_> = of_sections.map(|kept| kept.symbol.section_index()).collect();
    for section in sections.iter().map(|section| &section.header).filter(|it| !present.contains(&Some(it.index))) {
        let (value, place) = (section.run_address.0, Place::Section(section.index as u32));
        let symbol = Symbol { value, place, kind: abi::STT_SECTION, ..Symbol::default() };
        kept.push(Kept { symbol, origin: 0 });
    }
}

fn new_name<'a>(request: &'a Request, symbol: &Symbol<'a>) -> &'a [u8] {
    let name = request.renamed_symbols.get(symbol.name).map_or(symbol.name, Vec::as_slice);
    // A linker knows mapping symbols by their names.
    if request.symbol_prefix.is_empty() || symbol.kind == abi::STT_SECTION || symbol.mapping().is_some() {
        return name;
    }
    // It is needed until the command ends.
    [request.symbol_prefix, name].concat().leak()
}

fn is_kept(request: &Request, symbol: &Symbol, name: &[u8], header: &Header) -> bool {
    // A linker needs an object's definitions, and on ARM its mapping symbols to tell code from data.
    let is_for_linker = header.kind == abi::ET_REL
        && (!symbol.is_local() && (symbol.is_defined() || symbol.is_weak())
            || header.machine == abi::EM_ARM && symbol.mapping().is_some());
    let by_kind = match request.strip {
        Strip::All => false,
        _ if is_for_linker => true,
        Strip::Unneeded => false,
        _ if !symbol.is_local() => true,
        _ if view::is_debugging_symbol(symbol) => request.strip != Strip::Debug,
        _ => !(request.discards_locals || request.discards_labels && view::is_local_label(name)),
    };
    by_kind && !request.stripped_symbols.contains(name)
        || request.kept_symbols.contains(name)
        || request.keeps_file_symbols && symbol.kind == abi::STT_FILE
}

fn binding(request: &Request, symbol: &Symbol, name: &[u8]) -> abi::SymbolBind {
    if symbol.is_local() {
        let is_globalized = request.globalized_symbols.contains(name) && !view::is_debugging_symbol(symbol);
        return if is_globalized { abi::STB_GLOBAL } else { abi::STB_LOCAL };
    }
    let is_hidden = matches!(abi::SymbolOther(symbol.other).visibility(), abi::STV_HIDDEN | abi::STV_INTERNAL);
    let is_localized = request.localized_symbols.contains(name)
        || !request.kept_global_symbols.is_empty() && !request.kept_global_symbols.contains(name)
        || request.localizes_hidden && is_hidden;
    match symbol.place {
        Place::Common => symbol.binding,
        Place::Absolute | Place::Section(_) if is_localized => abi::STB_LOCAL,
        _ if request.weakens_all || request.weakened_symbols.contains(name) => abi::STB_WEAK,
        _ => symbol.binding,
    }
}
