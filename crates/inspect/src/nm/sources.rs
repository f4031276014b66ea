//! `nm -l`: the source line of each symbol.

use barelink_image::dwarf::{AddressSpace, Declarations};
use barelink_image::elf::abi;
use barelink_image::{Elf, SourceLine, SourceLines, Symbol};

use crate::gnu::view;

/// Finds where a symbol is declared, or else the line of its address; for an undefined one, that of its first use.
pub struct Sources<'e> {
    space: AddressSpace,
    declarations: Declarations,
    lines: SourceLines<'e>,
    /// The symbol that speaks for each place outside the code: the first global one there, or else the last.
    data_names: foldhash::HashMap<(usize, u64), &'e Symbol<'e>>,
    /// The section and offset of each relocation against an undefined symbol, by the symbol's name.
    uses: foldhash::HashMap<&'e [u8], Vec<(usize, u64)>>,
}

impl<'e> Sources<'e> {
    pub fn new(elf: &'e Elf, symbols: &'e [Symbol]) -> Self {
        let mut uses = foldhash::HashMap::<_, Vec<_>>::default();
        for (section, table) in view::relocation_tables(elf).into_iter().enumerate() {
            for relocation in table.into_iter().flat_map(|table| elf.relocations(table)) {
                let symbol = symbols.get((relocation.symbol as usize).wrapping_sub(1));
                if let Some(symbol) = symbol.filter(|symbol| !symbol.is_defined()) {
                    uses.entry(symbol.name).or_default().push((section, relocation.offset));
                }
            }
        }
        let mut data_names = foldhash::HashMap::default();
        for symbol in symbols.iter().filter(|symbol| symbol.kind != abi::STT_SECTION) {
            let Some(section) = symbol.section_index().filter(|&index| !elf.sections[index].is_code()) else {
                continue;
            };
            let best = data_names.entry((section, symbol.value)).or_insert(symbol);
            if best.binding != abi::STB_GLOBAL {
                *best = symbol;
            }
        }
        let (space, declarations, lines) = (AddressSpace::new(elf), Declarations::read(elf), SourceLines::new(elf));
        Self { space, declarations, lines, data_names, uses }
    }

    pub fn find(&self, symbol: &Symbol) -> Option<SourceLine<'_>> {
        if !symbol.is_defined() {
            return self.uses.get(symbol.name)?.iter().find_map(|&(section, offset)| self.at(section, offset));
        }
        self.declaration_of(symbol).or_else(|| self.at(symbol.section_index()?, symbol.address().0))
    }

    fn declaration_of(&self, symbol: &Symbol) -> Option<SourceLine<'_>> {
        let here = self.declarations.at(self.space.address(symbol.section_index()?, symbol.address().0));
        let mut matching = here.filter(|it| it.is_function == symbol.is_function() && it.declares(symbol));
        matching.next().map(|declaration| declaration.source).filter(|source| source.line != 0)
    }

    fn at(&self, section: usize, value: u64) -> Option<SourceLine<'_>> {
        match self.data_names.get(&(section, value)) {
            Some(symbol) => self.declaration_of(symbol),
            None => self.lines.find(self.space.address(section, value)),
        }
    }
}
