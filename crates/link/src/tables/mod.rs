//! The tables that relocations ask the linker for: the global offset table, and for a position-independent
//! executable its load-time relocations.

mod customs;
mod dynamic;
mod got;
mod hash;

use barelink_diag::catalog::link::RELOCATION;
use barelink_diag::{Diagnostic, Result};
use barelink_image::elf::abi;

pub use dynamic::moves;

use crate::assign::Assignments;
use crate::bytes::Bytes;
use crate::gc::Liveness;
use crate::ids::SectionId;
use crate::input::{Flags, InputSection, Made, Relocation, Role};
use crate::load::Loaded;
use crate::options::Options;
use crate::parallel;
use crate::pieces::{Edit, Shapes};
use crate::symbols::{Definition, Site};
use crate::target::Target;
use crate::view::View;
use customs::Customs;
use dynamic::Dynamic;
use got::Got;

const GOT_SYMBOL: Bytes = b"_GLOBAL_OFFSET_TABLE_";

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
    dynamic: Option<Dynamic>,
}

fn relocation_size(loaded: &Loaded) -> u64 {
    loaded.format.encoding().word_size() as u64 * (2 + u64::from(Customs::of(loaded).has_addends))
}

/// Adds the sections, so that the script's rules can take them. [`Tables::scan`] withdraws those not needed.
pub fn add_sections(options: &Options, loaded: &mut Loaded) {
    let (host, encoding, customs) = (loaded.inputs.table_host(), loaded.format.encoding(), Customs::of(loaded));
    let word = encoding.word_size() as u64;
    let (name, kind) = if customs.has_addends { (".rela.got", abi::SHT_RELA) } else { (".rel.got", abi::SHT_REL) };
    let always = [
        (name, kind, Flags::NONE, Made::DynamicRelocations),
        (".got", abi::SHT_PROGBITS, Flags::WRITE, Made::Got),
        (".got.plt", abi::SHT_PROGBITS, Flags::WRITE, Made::GotHeader),
    ];
    if options.is_position_independent() && customs.has_empty_plt {
        let code = Flags::ALLOC | Flags::CODE;
        let plt = loaded.inputs.attach(InputSection::new(
            host,
            b".plt",
            abi::SHT_PROGBITS,
            code,
            16,
            Role::Made(Made::Placeholder),
        ));
        loaded.symbols.supply_hidden(
            b"_PROCEDURE_LINKAGE_TABLE_",
            Definition { site: Site::Section(plt), kind: abi::STT_OBJECT, ..Definition::default() },
        );
    }
    let movable = dynamic::sections(options, customs).filter(|_| options.is_position_independent());
    for (name, kind, flags, made) in movable.chain(always) {
        let (alignment, entry_size) = match made {
            Made::Interpreter | Made::DynamicStrings => (1, 0),
            Made::DynamicSymbols => (word, encoding.symbol_size()),
            Made::DynamicRelocations => (word, relocation_size(loaded)),
            Made::Dynamic => (word, 2 * word),
            Made::Hash => (word, 4),
            Made::GnuHash => (word, if encoding.is_64 { 0 } else { 4 }),
            _ => (word, word),
        };
        let mut section =
            InputSection::new(host, name.as_bytes(), kind, Flags::ALLOC | flags, alignment, Role::Made(made));
        section.entry_size = entry_size as u32;
        let site = Site::Section(loaded.inputs.attach(section));
        let symbol = match made {
            Made::Dynamic => b"_DYNAMIC",
            _ if made == customs.marked => GOT_SYMBOL,
            _ => continue,
        };
        loaded.symbols.supply_hidden(symbol, Definition { site, kind: abi::STT_OBJECT, ..Definition::default() });
    }
}

impl Tables {
    pub fn scan(
        options: &Options,
        loaded: &Loaded,
        assignments: &Assignments,
        target: &dyn Target,
        live: &mut Liveness,
        shapes: &mut Shapes,
    ) -> Result<Self> {
        let inputs = &loaded.inputs;
        let [Some(entries), Some(header), Some(relocations)] =
            [Made::Got, Made::GotHeader, Made::DynamicRelocations].map(|made| inputs.made(made))
        else {
            return Ok(Self::default());
        };
        let is_movable = options.is_position_independent();
        let demands: [Demand; 256] = std::array::from_fn(|kind| match target.demand(kind as u32) {
            Demand::Pointer | Demand::FixedAddress if !is_movable => Demand::Nothing,
            demand => demand,
        });
        let uses = parallel::map(&inputs.order, inputs.is_large(), |&file| {
            let is_loaded = |&id: &SectionId| {
                live.is_live(id) && inputs.sections[id].is_allocated() && !assignments.discards(loaded, id)
            };
            let mut uses = Vec::new();
            for id in inputs.files[file].sections().filter(is_loaded) {
                let demanding = |relocation: &Relocation| {
                    demands.get(relocation.kind as usize).is_some_and(|&demand| demand != Demand::Nothing)
                };
                uses.extend(
                    inputs.sections[id].relocations().iter().filter(demanding).map(|relocation| (id, relocation)),
                );
            }
            uses
        });

        let (mut keys, mut dynamic) = (Vec::new(), Dynamic::default());
        let mut needs_got =
            is_movable || loaded.symbols.find(GOT_SYMBOL).is_some_and(|id| loaded.symbols[id].is_referenced);
        for (id, relocation) in uses.into_iter().flatten() {
            let symbol_moves =
                || loaded.symbols.referent(inputs.file_of(id), relocation.symbol).is_some_and(|symbol| moves(&symbol));
            let refuse = |why: &str| {
                let (kind, symbol) = (
                    target.relocation_name(relocation.kind).unwrap_or_default(),
                    crate::report::symbol_label(loaded, id, relocation.symbol),
                );
                let error = Diagnostic::error(&RELOCATION, format!("the relocation {kind} against `{symbol}` {why}"));
                Err(error
                    .note(format!("used in {}", inputs.describe(id, relocation.offset)))
                    .help("compile it with -fPIE"))
            };
            match demands[relocation.kind as usize] {
                Demand::Entry(entry) => keys.push(got::Key::new(loaded, id, relocation.symbol, entry)),
                Demand::Table => needs_got = true,
                _ if !symbol_moves() => {}
                Demand::FixedAddress => return refuse("cannot be used in a position-independent executable"),
                _ if options.dynamic.forbid_text_relocations && !inputs.sections[id].flags.has(Flags::WRITE) => {
                    return refuse("is in a read-only section, which -z text forbids");
                }
                _ => dynamic.pointers.push((id, relocation)),
            }
        }
        let customs = Customs::of(loaded);
        let has_entries = !keys.is_empty();
        let got = Got::new(loaded, keys);
        shapes.set(entries, Edit::resized(got.size()));
        shapes.set(header, Edit::resized(got::header_size(loaded)));
        if !needs_got && !has_entries {
            live.withdraw(entries);
        }
        if !(has_entries || needs_got && !(customs.has_empty_plt && is_movable)) {
            live.withdraw(header);
        }
        if is_movable {
            dynamic.got_pointers = got.addresses(loaded).filter(|entry| moves(&entry.1)).collect();
            dynamic.exports = got
                .globals()
                .filter(|&id| {
                    customs.exports_entries && loaded.symbols[id].is_defined() && !loaded.symbols.is_hidden(id)
                })
                .collect();
        }
        let has_unused_slots = customs.reserves_thread_relocations
            && !is_movable
            && options.dialect(Some(loaded.format.machine)).reserves_thread_relocations();
        match dynamic.relocation_count() + if has_unused_slots { got.thread_relocations() } else { 0 } {
            0 => live.withdraw(relocations),
            count => shapes.set(relocations, Edit::resized(count as u64 * relocation_size(loaded))),
        }
        Ok(Self { got, dynamic: is_movable.then_some(dynamic) })
    }

    /// The dynamic sections whose size is not yet what these outputs call for.
    pub fn adjust(&self, view: &View, target: &dyn Target) -> Vec<(SectionId, Edit)> {
        let Some(dynamic) = &self.dynamic else { return Vec::new() };
        let sections = dynamic::sections(view.options, Customs::of(view.loaded));
        let sizes = sections.filter_map(|section| {
            Some((view.loaded.inputs.made(section.3)?, dynamic.contents(view, target, section.3).len() as u64))
        });
        sizes.filter(|&(id, size)| size > view.size(id)).map(|(id, size)| (id, Edit::resized(size))).collect()
    }

    /// The index of the first global symbol in `.dynsym`.
    pub fn first_export(&self, view: &View) -> u32 {
        1 + dynamic::section_symbols(view).len() as u32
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
        match (made, &self.dynamic) {
            (Made::Got, _) => self.got.write(view, target, out),
            (Made::GotHeader, _) => got::write_header(view, out),
            (
                Made::Placeholder
                | Made::Attributes
                | Made::Note
                | Made::BuildId
                | Made::EhFrameHeader
                | Made::SecureGateways
                | Made::Shrunk,
                _,
            )
            | (_, None) => {}
            (_, Some(dynamic)) => {
                out.iter_mut().zip(dynamic.contents(view, target, made)).for_each(|(byte, made)| *byte = made)
            }
        }
    }
}
