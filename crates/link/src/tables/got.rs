//! The global offset table. Code built with `-fpic` reads addresses from it; in a static image they are constants.

use super::{Customs, Entry};
use crate::ids::{SectionId, SymbolId};
use crate::input::Made;
use crate::load::Loaded;
use crate::symbols::{Definition, Reference};
use crate::target::Target;
use crate::view::View;

/// The local symbols' entries come first, as in GNU ld, and then the module's. Its order for the global ones is that of
/// a hash table.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Owner {
    Local(Reference),
    Module,
    Global(SymbolId),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(Owner, Entry);

impl Key {
    pub fn new(Loaded { inputs, .. }: &Loaded, user: SectionId, symbol: u32, entry: Entry) -> Self {
        let owner = match Reference::of(inputs, inputs.sections[user].file, symbol) {
            _ if entry == Entry::Module => Owner::Module,
            Reference::Global(id) => Owner::Global(id),
            local => Owner::Local(local),
        };
        Self(owner, entry)
    }

    fn definition(self, loaded: &Loaded) -> Option<Definition> {
        match self.0 {
            Owner::Local(local) => local.definition(loaded),
            Owner::Global(id) => Some(loaded.symbols.definition(id)),
            Owner::Module => None,
        }
    }
}

#[derive(Default)]
pub struct Got {
    /// Sorted, with each entry's offset.
    entries: Vec<(Key, u64)>,
    size: u64,
}

impl Got {
    pub fn new(loaded: &Loaded, mut keys: Vec<Key>) -> Self {
        keys.sort_unstable();
        keys.dedup();
        let word = loaded.format.encoding().word_size() as u64;
        let mut size = if Customs::of(loaded).marked == Made::Got { word } else { 0 };
        let mut allot = |key: Key| {
            let offset = size;
            size += if matches!(key.1, Entry::Module | Entry::ModuleAndOffset) { 2 * word } else { word };
            (key, offset)
        };
        Self { entries: keys.into_iter().map(&mut allot).collect(), size }
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// The entries that hold addresses: each one's offset and symbol.
    pub fn addresses(&self, loaded: &Loaded) -> impl Iterator<Item = (u64, Definition)> {
        self.entries
            .iter()
            .filter(|entry| entry.0.1 == Entry::Address)
            .filter_map(|&(key, offset)| Some((offset, key.definition(loaded)?)))
    }

    /// The global symbols with entries, each once.
    pub fn globals(&self) -> impl Iterator<Item = SymbolId> {
        self.entries
            .chunk_by(|a, b| a.0.0 == b.0.0)
            .filter_map(|own| if let Owner::Global(id) = own[0].0.0 { Some(id) } else { None })
    }

    /// How many relocations a shared library would need for the thread-local entries.
    pub fn thread_relocations(&self) -> usize {
        let count = |&(key, _): &(Key, u64)| match key {
            Key(Owner::Global(_), Entry::ModuleAndOffset) => 2,
            Key(_, entry) => usize::from(entry != Entry::Address),
        };
        self.entries.iter().map(count).sum()
    }

    pub fn offset(&self, key: Key) -> u64 {
        self.entries.binary_search_by_key(&key, |entry| entry.0).map_or(0, |position| self.entries[position].1)
    }

    pub fn write(&self, view: &View, target: &dyn Target, out: &mut [u8]) {
        const THIS_MODULE: u64 = 1;
        let customs = Customs::of(view.loaded);
        if customs.marked == Made::Got {
            store(view, out, 0, &[dynamic_address(view)]);
        }
        let has_addends = view.options.is_position_independent() && customs.has_addends;
        for &(key, offset) in &self.entries {
            // The relocation that asked for the entry reports a missing symbol.
            let found = key
                .definition(view.loaded)
                .map(|symbol| view.completed(symbol))
                .and_then(|symbol| Some((view.address(&symbol, 0).ok()?, symbol.thumb)));
            let (from_thread, in_module) = found.map_or((0, 0), |found| target.thread_offsets(view, found.0));
            match key.1 {
                // The load-time relocation carries the value.
                Entry::Address
                    if has_addends && key.definition(view.loaded).is_some_and(|symbol| super::moves(&symbol)) => {}
                Entry::Address => {
                    store(view, out, offset, &[found.map_or(0, |(address, thumb)| address | u64::from(thumb))])
                }
                Entry::ThreadOffset => store(view, out, offset, &[from_thread]),
                Entry::ModuleAndOffset | Entry::Module => store(view, out, offset, &[THIS_MODULE, in_module]),
            }
        }
    }
}

fn store(view: &View, out: &mut [u8], offset: u64, words: &[u64]) {
    let encoding = view.loaded.format.encoding();
    out[offset as usize..]
        .chunks_exact_mut(encoding.word_size())
        .zip(words)
        .for_each(|(field, &word)| encoding.store(field, word));
}

fn dynamic_address(view: &View) -> u64 {
    view.loaded.inputs.made(Made::Dynamic).map_or(0, |id| view.layout.addresses[id])
}

/// The size of `.got.plt`.
pub fn header_size(loaded: &Loaded) -> u64 {
    loaded.format.encoding().word_size() as u64 * Customs::of(loaded).header_words
}

pub fn write_header(view: &View, out: &mut [u8]) {
    store(
        view,
        out,
        0,
        &[if Customs::of(view.loaded).marked == Made::GotHeader { dynamic_address(view) } else { u64::MAX }],
    );
}
