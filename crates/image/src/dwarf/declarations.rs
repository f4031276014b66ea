//! Where each function and static variable is declared, by its address.

use gimli::{AttributeValue, UnitRef};

use super::{Paths, Reader, for_each_unit, with_dwarf};
use crate::{Elf, RunAddress, SourceLine, Symbol};

/// A definition names its declaration, which may name another. Real chains have two links.
const MAX_ORIGINS: usize = 8;

pub struct Declarations {
    paths: Vec<String>,
    /// In file order.
    entries: Vec<Entry>,
    /// Start addresses with indexes into `entries`, sorted.
    by_address: Vec<(u64, usize)>,
    names: Vec<u8>,
}

pub struct Declaration<'d> {
    /// The linkage name, if there is one.
    pub name: &'d [u8],
    pub is_function: bool,
    pub source: SourceLine<'d>,
}

impl Declaration<'_> {
    /// Whether the names agree. A symbol may add to its name, as in `count.0` or by mangling.
    pub fn declares(&self, symbol: &Symbol) -> bool {
        !self.name.is_empty() && (symbol.name == self.name || memchr::memmem::find(symbol.name, self.name).is_some())
    }
}

#[derive(Default)]
struct Entry {
    /// In `.debug_info`.
    offset: usize,
    origin: Option<usize>,
    is_function: bool,
    name: Option<std::ops::Range<usize>>,
    is_linkage_name: bool,
    path: Option<u32>,
    line: Option<u32>,
}

impl Declarations {
    pub fn read(elf: &Elf) -> Self {
        let mut all = Self { paths: Vec::new(), entries: Vec::new(), by_address: Vec::new(), names: Vec::new() };
        let mut paths = Paths::default();
        with_dwarf(elf, |dwarf| {
            for_each_unit(dwarf, |unit| {
                paths.start_unit(unit);
                if all.add_unit(unit, &mut paths).is_err() {
                    // The damaged entry may have given its addresses already.
                    while all.by_address.pop_if(|&mut (_, index)| index == all.entries.len()).is_some() {}
                }
            });
        });
        all.paths = paths.all;
        all.by_address.sort_unstable();
        all
    }

    /// What starts at an address. There may be several, where a linker has folded or discarded code.
    pub fn at(&self, RunAddress(address): RunAddress) -> impl Iterator<Item = Declaration<'_>> {
        let first = self.by_address.partition_point(|&(start, _)| start < address);
        let here = self.by_address[first..].iter().take_while(move |&&(start, _)| start == address);
        here.filter_map(|&(_, index)| self.resolve(&self.entries[index]))
    }

    fn resolve(&self, entry: &Entry) -> Option<Declaration<'_>> {
        let origin = |entry: &&Entry| {
            let index = self.entries.binary_search_by_key(&entry.origin?, |entry| entry.offset).ok()?;
            Some(&self.entries[index])
        };
        let chain = || std::iter::successors(Some(entry), origin).take(MAX_ORIGINS);
        let named = chain().find(|entry| entry.is_linkage_name).or_else(|| chain().find(|entry| entry.name.is_some()));
        Some(Declaration {
            name: named.and_then(|entry| entry.name.clone()).map_or(&[], |name| &self.names[name]),
            is_function: entry.is_function,
            source: SourceLine {
                path: &self.paths[chain().find_map(|entry| entry.path)? as usize],
                line: chain().find_map(|entry| entry.line).unwrap_or(0),
            },
        })
    }

    fn add_unit(&mut self, unit: UnitRef<Reader>, paths: &mut Paths) -> gimli::Result<()> {
        let unit_offset = unit.header.offset().0;
        let mut raw = unit.entries_raw(None)?;
        // The depth of the outermost function that we are in.
        let mut function_depth = None;
        while !raw.is_empty() {
            let (offset, depth) = (unit_offset + raw.next_offset().0, raw.next_depth());
            let Some(abbreviation) = raw.read_abbreviation()? else { continue };
            function_depth = function_depth.filter(|&outer| outer < depth);
            let is_function = abbreviation.tag() == gimli::DW_TAG_subprogram;
            let has = |name| abbreviation.attributes().iter().any(|attribute| attribute.name() == name);
            // A local with a location list is never static.
            let is_wanted = is_function
                || abbreviation.tag() == gimli::DW_TAG_member && has(gimli::DW_AT_declaration)
                || abbreviation.tag() == gimli::DW_TAG_variable && !has(gimli::DW_AT_GNU_locviews);
            if is_function {
                function_depth.get_or_insert(depth);
            }
            if !is_wanted {
                raw.skip_attributes(abbreviation.attributes())?;
                continue;
            }
            let mut entry = Entry { offset, is_function, ..Entry::default() };
            let (mut name, mut file, mut is_on_stack) = (None, None, false);
            for &specification in abbreviation.attributes() {
                let attribute = raw.read_attribute(specification)?;
                let mut starts_at = |address| self.by_address.push((address, self.entries.len()));
                match attribute.name() {
                    gimli::DW_AT_name => name = name.or(Some(attribute.value())),
                    gimli::DW_AT_linkage_name | gimli::DW_AT_MIPS_linkage_name => {
                        (name, entry.is_linkage_name) = (Some(attribute.value()), true);
                    }
                    gimli::DW_AT_decl_file => file = attribute.udata_value(),
                    gimli::DW_AT_decl_line => entry.line = attribute.udata_value().map(|line| line as u32),
                    gimli::DW_AT_specification | gimli::DW_AT_abstract_origin => {
                        entry.origin = match attribute.value() {
                            AttributeValue::UnitRef(within) => unit_offset.checked_add(within.0),
                            AttributeValue::DebugInfoRef(offset) => Some(offset.0),
                            _ => None,
                        };
                    }
                    gimli::DW_AT_low_pc => {
                        unit.attr_address(attribute.value()).into_iter().flatten().for_each(starts_at)
                    }
                    gimli::DW_AT_ranges => {
                        if let Ok(Some(mut ranges)) = unit.attr_ranges(attribute.value()) {
                            while let Ok(Some(range)) = ranges.next() {
                                starts_at(range.begin);
                            }
                        }
                    }
                    gimli::DW_AT_location => match static_address(unit, &attribute) {
                        Some(address) => starts_at(address),
                        None => is_on_stack = function_depth.is_some(),
                    },
                    _ => {}
                }
            }
            let is_placed = self.by_address.last().is_some_and(|&(_, index)| index == self.entries.len());
            if is_on_stack && !is_placed {
                continue;
            }
            // A thread-local variable has no address. Like GNU's tools, we find the one whose offset is 0.
            if !is_placed && function_depth.is_none() && !has(gimli::DW_AT_declaration) {
                self.by_address.push((0, self.entries.len()));
            }
            entry.path = file.and_then(|file| paths.index(unit, file));
            entry.name = name.and_then(|name| unit.attr_string(name).ok()).map(|name| {
                self.names.extend_from_slice(&name);
                self.names.len() - name.len()..self.names.len()
            });
            self.entries.push(entry);
        }
        Ok(())
    }
}

/// The address in a location of the form "this address", or "this address plus a constant".
fn static_address(unit: UnitRef<Reader>, location: &gimli::Attribute<Reader>) -> Option<u64> {
    let mut operations = location.exprloc_value()?.operations(unit.encoding());
    let address = match operations.next().ok()?? {
        gimli::Operation::Address { address } => address,
        gimli::Operation::AddressIndex { index } => unit.address(index).ok()?,
        _ => return None,
    };
    match operations.next().ok()? {
        None => Some(address),
        Some(gimli::Operation::PlusConstant { value }) => address.checked_add(value),
        Some(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Section;

    #[test]
    fn an_entry_that_is_cut_short_declares_nothing() {
        // A unit, and in it a function with an address and then a name that never ends.
        let abbreviations = b"\x01\x11\x01\0\0\x02\x2e\0\x11\x01\x03\x08\0\0\0";
        let unit = b"\x0e\0\0\0\x04\0\0\0\0\0\x04\x01\x02\x10\0\0\0f";
        let section = |name, data| Section { name, data, ..Section::default() };
        let sections = vec![section(b".debug_abbrev", abbreviations), section(b".debug_info", unit)];
        let declarations = Declarations::read(&Elf::from_sections("cut", Default::default(), sections));
        assert_eq!(declarations.at(RunAddress(0x10)).count(), 0);
    }
}
