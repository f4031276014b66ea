//! The global symbol table, and what a relocation's symbol stands for.

use hashbrown::HashTable;

use barelink_image::elf::abi;

use crate::bytes::{Bytes, Hashed, hash, widen};
use crate::ids::{FileId, IdVec, SectionId, SlotId, SymbolId};
use crate::input::{Inputs, Object, RawSite, RawSymbol};
use crate::load::Loaded;

/// `STV_HIDDEN`.
const HIDDEN: u8 = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Site {
    #[default]
    Undefined,
    Absolute,
    /// Its value is its alignment.
    Common,
    Section(SectionId),
    /// The layout computes it.
    Slot(SlotId),
}

/// Where a symbol points, in terms of the inputs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Definition {
    pub site: Site,
    pub value: u64,
    pub kind: abi::SymbolType,
    pub thumb: bool,
}

impl Definition {
    #[inline(always)]
    pub fn of(file: &Object, symbol: &RawSymbol) -> Self {
        let site = match symbol.site {
            RawSite::Section(index) => file.section(index).map_or(Site::Absolute, Site::Section),
            RawSite::Undefined => Site::Undefined,
            RawSite::Absolute => Site::Absolute,
            RawSite::Common => Site::Common,
        };
        Self { site, value: symbol.value, kind: symbol.kind, thumb: symbol.thumb }
    }

    #[inline]
    pub fn section(&self) -> Option<SectionId> {
        if let Site::Section(id) = self.site { Some(id) } else { None }
    }
}

/// A symbol of a file, which if it is global is the same one in every file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reference {
    Local(FileId, u32),
    Global(SymbolId),
}

impl Reference {
    pub fn of(inputs: &Inputs, file: FileId, index: u32) -> Self {
        inputs.files[file].global(index).map_or(Self::Local(file, index), Self::Global)
    }

    pub fn definition(self, Loaded { inputs, symbols, .. }: &Loaded) -> Option<Definition> {
        match self {
            Self::Local(file, index) => symbols.referent(&inputs.files[file], index),
            Self::Global(id) => Some(symbols.definition(id)),
        }
    }
}

#[derive(Default)]
pub struct Symbol {
    pub name: Bytes,
    /// What the objects say. A script assignment overrides it: see [`Symbols::definition`].
    pub own: Definition,
    pub size: u64,
    /// The file that defines it, or else the first that needs it.
    pub file: Option<FileId>,
    pub slot: Option<SlotId>,
    pub hash: u32,
    /// `st_other`, with the strictest visibility of all its mentions.
    pub other: u8,
    pub is_weak_definition: bool,
    /// Something refers to it, if only weakly.
    pub is_referenced: bool,
    /// Something refers to it, and not weakly.
    pub is_needed: bool,
    /// Something other than intermediate code names it, so link-time optimisation must keep it.
    pub is_named_outside: bool,
    /// `--exclude-libs` makes it local.
    pub is_localised: bool,
}

impl Symbol {
    pub fn is_defined(&self) -> bool {
        self.own.site != Site::Undefined || self.slot.is_some()
    }

    pub fn hashed_name(&self) -> Hashed {
        Hashed { bytes: self.name, hash: self.hash }
    }
}

/// A symbol whose value comes from the layout.
pub struct Slot {
    pub symbol: SymbolId,
    pub source: SlotSource,
    pub hidden: bool,
    /// The input section that it points into, which a reference to it keeps alive.
    pub alias: Option<SectionId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SlotSource {
    Assignment,
    /// `__start_NAME`.
    Start(Bytes),
    /// `__stop_NAME`.
    Stop(Bytes),
    /// `.sizeof.NAME`.
    Size(Bytes),
}

#[derive(Default)]
pub struct Symbols {
    pub all: IdVec<SymbolId, Symbol>,
    pub slots: IdVec<SlotId, Slot>,
    by_name: HashTable<(u32, SymbolId)>,
    /// What archives are asked for: each symbol from the moment it is needed, or common.
    pub wanted: Vec<SymbolId>,
    /// The linker's own symbols.
    pub supplied: Vec<SymbolId>,
}

impl Symbols {
    pub fn find(&self, name: &[u8]) -> Option<SymbolId> {
        let hash = hash(name);
        self.by_name.find(widen(hash), |&(own, id)| own == hash && self.all[id].name == name).map(|entry| entry.1)
    }

    pub fn reserve(&mut self, more: usize) {
        self.all.reserve(more);
        self.by_name.reserve(more, |entry| widen(entry.0));
    }

    /// Starts to bring into the cache what looking these names up will read, so that the waits overlap.
    pub fn warm(&self, names: &[Hashed]) {
        /// Fewer symbols stay in the cache by themselves.
        const MANY: usize = 20_000;
        let found = names.iter().take_while(|_| self.all.len() > MANY);
        let found = found.filter_map(|name| self.by_name.find(widen(name.hash), |entry| entry.0 == name.hash));
        std::hint::black_box(found.fold(0, |sum, entry| sum ^ self.all[entry.1].name.first().unwrap_or(&0)));
    }

    pub fn find_defined(&self, name: &[u8]) -> Option<SymbolId> {
        self.find(name).filter(|&id| self.all[id].is_defined())
    }

    #[inline]
    pub fn intern(&mut self, Hashed { bytes: name, hash }: Hashed) -> SymbolId {
        let all = &mut self.all;
        let entry =
            self.by_name.entry(widen(hash), |&(own, id)| own == hash && all[id].name == name, |entry| widen(entry.0));
        entry.or_insert_with(|| (hash, all.add(Symbol { name, hash, ..Symbol::default() }))).get().1
    }

    /// Records a reference by a file, or by the script or an option.
    #[inline]
    pub fn refer(&mut self, id: SymbolId, by: Option<FileId>, weakly: bool) {
        let symbol = &mut self.all[id];
        symbol.is_referenced = true;
        symbol.is_named_outside |= by.is_none();
        if !weakly && !symbol.is_needed {
            symbol.is_needed = true;
            if symbol.own.site == Site::Undefined {
                symbol.file = by;
                self.wanted.push(id);
            }
        }
    }

    pub fn slot_for(&mut self, symbol: SymbolId, source: SlotSource) -> SlotId {
        let slots = &mut self.slots;
        *self.all[symbol].slot.get_or_insert_with(|| slots.add(Slot { symbol, source, hidden: false, alias: None }))
    }

    /// Defines a symbol of the linker's own, unless an input already has.
    pub fn supply_hidden(&mut self, name: Bytes, definition: Definition) {
        let id = self.intern(Hashed::new(name));
        if !self.all[id].is_defined() {
            let symbol = &mut self.all[id];
            (symbol.own, symbol.file, symbol.other) = (definition, None, HIDDEN);
            self.supplied.push(id);
        }
    }

    pub fn is_hidden(&self, id: SymbolId) -> bool {
        matches!(self.all[id].other & 3, 1 | HIDDEN)
            || self.all[id].is_localised
            || self.all[id].slot.is_some_and(|slot| self.slots[slot].hidden)
    }

    #[inline]
    pub fn definition(&self, id: SymbolId) -> Definition {
        let symbol = &self.all[id];
        symbol.slot.map_or(symbol.own, |slot| Definition { site: Site::Slot(slot), ..Definition::default() })
    }

    /// What symbol `index` of `file` stands for; `None` if the file has no such symbol.
    #[inline(always)]
    pub fn referent(&self, file: &Object, index: u32) -> Option<Definition> {
        if index >= file.first_global {
            let added = || file.added_symbols.get(index.checked_sub(file.symbol_count())? as usize).copied();
            return file.global(index).map(|id| self.definition(id)).or_else(added);
        }
        if index == 0 {
            return Some(Definition { site: Site::Absolute, ..Definition::default() });
        }
        Some(Definition::of(file, &file.symbol(index)?))
    }
}

impl std::ops::Index<SymbolId> for Symbols {
    type Output = Symbol;

    #[inline]
    fn index(&self, id: SymbolId) -> &Symbol {
        &self.all[id]
    }
}
