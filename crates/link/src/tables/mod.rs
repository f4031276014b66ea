//! The tables that relocations ask the linker for: the global offset table, and for a position-independent
//! executable its load-time relocations.

mod got;

use crate::assign::Assignments;
use crate::gc::Liveness;
use crate::ids::SectionId;
use crate::input::{Flags, InputSection, Machine, Made, Role, SymbolKind, kind};
use crate::load::Loaded;
use crate::parallel;
use crate::pieces::{Edit, Shapes};
use crate::symbols::{Definition, Site};
use crate::target::Target;
use crate::view::View;
use got::Got;

pub const GOT_SYMBOL: &[u8] = b"_GLOBAL_OFFSET_TABLE_";

/// What a relocation needs beyond its symbol's address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Demand {
    Nothing,
    /// The table's own address.
    Table,
    Entry(Entry),
    /// A whole address, which a loader can adjust.
    Pointer,
    /// Part of an address in an instruction, which a loader cannot.
    FixedAddress,
}

/// A kind of entry in the global offset table, in the order that one symbol's entries have.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Entry {
    /// Two words: this module, and a thread-local symbol's offset in it.
    ModuleAndOffset,
    ThreadOffset,
    Address,
    /// Two words: this module, and zero.
    Module,
}

#[derive(Default)]
pub struct Tables {
    got: Got,
}

/// Adds the sections, so that the script's rules can take them. [`Tables::scan`] withdraws those not needed.
pub fn add_sections(loaded: &mut Loaded) {
    let (host, word) = (loaded.inputs.host(), loaded.format.encoding().word_size());
    let [entries, header] = [(&b".got"[..], Made::Got), (b".got.plt", Made::GotHeader)].map(|(name, made)| {
        let mut section =
            InputSection::new(host, name, kind::PROGBITS, Flags::ALLOC | Flags::WRITE, word as u64, Role::Made(made));
        section.entry_size = word as u32;
        loaded.inputs.attach(section)
    });
    if loaded.symbols.find(GOT_SYMBOL).is_some() {
        let section = if loaded.format.machine == Machine::Arm { header } else { entries };
        let id = loaded.symbols.supply(
            GOT_SYMBOL,
            Definition { site: Site::Section(section), kind: SymbolKind::OBJECT, ..Definition::default() },
        );
        loaded.symbols.all[id].other |= 2;
    }
}

impl Tables {
    pub fn scan(
        loaded: &Loaded,
        assignments: &Assignments,
        target: &dyn Target,
        live: &mut Liveness,
        shapes: &mut Shapes,
    ) -> Self {
        let inputs = &loaded.inputs;
        let (Some(entries), Some(header)) = (inputs.made(Made::Got), inputs.made(Made::GotHeader)) else {
            return Self::default();
        };
        let demands: [Demand; 256] = std::array::from_fn(|kind| target.demand(kind as u32));
        let uses = parallel::map(&inputs.order, inputs.is_large(), |&file| {
            let is_loaded = |&id: &SectionId| {
                live.is_live(id) && inputs.sections[id].is_allocated() && !assignments.discards(loaded, id)
            };
            let mut uses = Vec::new();
            for id in inputs.files[file].sections().filter(is_loaded) {
                for relocation in inputs.sections[id].relocations().iter() {
                    match demands.get(relocation.kind as usize) {
                        Some(Demand::Entry(entry)) => {
                            uses.push(Some(got::Key::new(loaded, id, relocation.symbol, *entry)))
                        }
                        Some(Demand::Table) => uses.push(None),
                        _ => {}
                    }
                }
            }
            uses
        });
        let is_named = loaded.symbols.find(GOT_SYMBOL).is_some_and(|id| loaded.symbols[id].file.is_none());
        if !is_named && uses.iter().all(Vec::is_empty) {
            live.withdraw(entries);
            live.withdraw(header);
            return Self::default();
        }
        let got = Got::new(loaded, uses.into_iter().flatten().flatten().collect());
        shapes.set(entries, Edit::resized(got.size()));
        shapes.set(header, Edit::resized(got::header_size(loaded)));
        Self { got }
    }

    /// The address that offsets into the table count from.
    pub fn origin(&self, view: &View) -> u64 {
        let output = view.loaded.inputs.made(Made::Got).and_then(|id| view.plan.output_of[id]);
        output.map_or(0, |output| view.layout.outputs[output].address.0)
    }

    /// The address of the entry for symbol `symbol` of the file of section `user`.
    pub fn entry_address(&self, view: &View, user: SectionId, symbol: u32, entry: Entry) -> u64 {
        let table = view.loaded.inputs.made(Made::Got).map_or(0, |id| view.layout.addresses[id]);
        table.wrapping_add(self.got.offset(got::Key::new(view.loaded, user, symbol, entry)))
    }

    pub fn write(&self, view: &View, target: &dyn Target, made: Made, out: &mut [u8]) {
        match made {
            Made::Got => self.got.write(view, target, out),
            Made::GotHeader => got::write_header(view, out),
            _ => {}
        }
    }
}
