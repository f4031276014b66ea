//! What a static position-independent executable tells the code that relocates it: `.dynamic` and the list of
//! addresses to adjust. Its symbol tables serve nobody, but GNU ld has them in the image, so they are here too.

use barelink_image::elf::write::{Encoder, Strings};
use barelink_image::elf::{self, Place, abi};

use super::{Customs, hash};
use crate::bytes::Bytes;
use crate::ids::{OutputId, SectionId, SymbolId};
use crate::input::{Flags, Made, Relocation};
use crate::load::Loaded;
use crate::options::Options;
use crate::plan::Traits;
use crate::symbols::{Definition, Site};
use crate::target::Target;
use crate::view::View;

/// Tags that GNU ld leaves free for later tools.
const SPARE_TAGS: usize = 5;

#[derive(Default)]
pub struct Dynamic {
    /// The data words that hold addresses.
    pub pointers: Vec<(SectionId, Relocation)>,
    /// The same in the global offset table, by offset.
    pub got_pointers: Vec<(u64, Definition)>,
    pub exports: Vec<SymbolId>,
}

/// Name, type, whether writable, and content of each section. Alignment is a word unless the content is text.
pub fn sections(
    options: &Options,
    customs: &Customs,
) -> impl Iterator<Item = (&'static str, abi::SectionType, Flags, Made)> + use<> {
    let gnu_hash = options.dynamic.gnu_hash.unwrap_or(customs.has_gnu_hash);
    let all = [
        (!options.dynamic.no_interpreter, ".interp", abi::SHT_PROGBITS, Flags::NONE, Made::Interpreter),
        (true, ".dynsym", abi::SHT_DYNSYM, Flags::NONE, Made::DynamicSymbols),
        (true, ".dynstr", abi::SHT_STRTAB, Flags::NONE, Made::DynamicStrings),
        (true, ".dynamic", abi::SHT_DYNAMIC, Flags::WRITE, Made::Dynamic),
        (!options.dynamic.no_sysv_hash, ".hash", abi::SHT_HASH, Flags::NONE, Made::Hash),
        (gnu_hash, ".gnu.hash", abi::SHT_GNU_HASH, Flags::NONE, Made::GnuHash),
    ];
    all.into_iter().filter(|section| section.0).map(|(_, name, kind, flags, made)| (name, kind, flags, made))
}

/// Whether a loader must add its base to this symbol's value.
pub fn moves(definition: &Definition) -> bool {
    matches!(definition.site, Site::Section(_) | Site::Slot(_))
}

impl Dynamic {
    pub fn relocation_count(&self) -> usize {
        self.pointers.len() + self.got_pointers.len()
    }

    /// The contents of one section. Its length does not depend on addresses, only on which sections exist.
    pub fn contents(&self, view: &View, target: &dyn Target, made: Made) -> Vec<u8> {
        let (loaded, encoding) = (view.loaded, view.loaded.format.encoding());
        let mut out = Encoder::new(encoding);
        let exports = self.sorted_exports(loaded);
        let names: Vec<Bytes> = exports.iter().map(|&id| loaded.symbols[id].name).collect();
        let first_export = 1 + section_symbols(view).len();
        match made {
            Made::Interpreter => {
                let usual = Customs::of(loaded).interpreter;
                return [view.options.dynamic.interpreter.unwrap_or(usual), b"\0"].concat();
            }
            Made::DynamicStrings => return self.strings(loaded).0.0,
            Made::Hash => hash::system_v(&names, first_export, &mut out),
            Made::GnuHash => hash::gnu(&names, first_export, encoding, &mut out),
            Made::DynamicSymbols => self.write_symbols(view, &exports, &mut out),
            Made::DynamicRelocations => self.write_relocations(view, target, &mut out),
            _ => self
                .tags(view)
                .into_iter()
                .for_each(|(tag, value)| [tag.0 as u64, value].into_iter().for_each(|word| out.word(word))),
        }
        out.bytes
    }

    /// `.gnu.hash` needs them in the order of its buckets.
    fn sorted_exports(&self, loaded: &Loaded) -> Vec<SymbolId> {
        let mut exports = self.exports.clone();
        exports.sort_by_cached_key(|&id| hash::gnu_bucket(loaded.symbols[id].name, self.exports.len()));
        exports
    }

    fn strings(&self, loaded: &Loaded) -> (Strings, crate::bytes::Map<SymbolId, u32>) {
        let mut strings = Strings::default();
        let offsets = self.exports.iter().map(|&id| (id, strings.add(loaded.symbols[id].name))).collect();
        (strings, offsets)
    }

    fn write_symbols(&self, view: &View, exports: &[SymbolId], out: &mut Encoder) {
        let present: Vec<_> = view.plan.ordered().filter(|&id| view.layout.outputs[id].is_present).collect();
        let place = |output: Option<OutputId>| {
            present
                .iter()
                .position(|&id| Some(id) == output)
                .map_or(Place::Absolute, |index| Place::Section(index as u32 + 1))
        };
        out.symbol(0, &elf::Symbol::default());
        for id in section_symbols(view) {
            let value = view.layout.outputs[id].address.0;
            out.symbol(
                0,
                &elf::Symbol { value, kind: abi::STT_SECTION, place: place(Some(id)), ..elf::Symbol::default() },
            );
        }
        let offsets = self.strings(view.loaded).1;
        for &id in exports {
            let (own, definition) = (&view.loaded.symbols[id], view.definition(id));
            let symbol = elf::Symbol {
                value: view.address(&definition, 0).unwrap_or(0),
                size: own.size,
                kind: definition.kind,
                binding: if own.is_weak_definition { abi::STB_WEAK } else { abi::STB_GLOBAL },
                place: place(view.output_of(&definition)),
                ..elf::Symbol::default()
            };
            out.symbol(offsets[&id], &symbol);
        }
    }

    fn write_relocations(&self, view: &View, target: &dyn Target, out: &mut Encoder) {
        let inputs = &view.loaded.inputs;
        let got = inputs.made(Made::Got).map_or(0, |id| view.layout.addresses[id]);
        let in_got =
            self.got_pointers.iter().map(|(offset, symbol)| (got.wrapping_add(*offset), view.address(symbol, 0)));
        let in_data = self.pointers.iter().map(|(id, relocation)| {
            let symbol = view.referent(inputs.file_of(*id), relocation.symbol).unwrap_or_default();
            (view.address_in(*id, relocation.offset), view.address(&symbol, relocation.addend))
        });
        let mut all: Vec<_> = in_got.chain(in_data).map(|(place, value)| (place, value.unwrap_or(0) as i64)).collect();
        if !view.options.dynamic.no_combined_relocations {
            all.sort_unstable();
        }
        let has_addends = Customs::of(view.loaded).has_addends;
        for (offset, value) in all {
            out.relocation(&elf::Relocation {
                offset,
                kind: target.relative_relocation(),
                symbol: 0,
                addend: has_addends.then_some(value),
            });
        }
    }

    fn tags(&self, view: &View) -> Vec<(abi::DynamicTag, u64)> {
        let (options, inputs, encoding) = (view.options, &view.loaded.inputs, view.loaded.format.encoding());
        let address = |made| inputs.made(made).map(|id| view.layout.addresses[id]);
        let size = |made| inputs.made(made).map_or(0, |id| view.size(id));
        let mut tags = Vec::new();
        for (tag, name) in
            [(abi::DT_INIT, options.init.unwrap_or(b"_init")), (abi::DT_FINI, options.fini.unwrap_or(b"_fini"))]
        {
            let symbol = view.loaded.symbols.find_defined(name).map(|id| view.definition(id));
            tags.extend(symbol.map(|symbol| (tag, view.address(&symbol, 0).unwrap_or(0) | u64::from(symbol.thumb))));
        }
        for (name, start, length) in [
            (".preinit_array", abi::DT_PREINIT_ARRAY, abi::DT_PREINIT_ARRAYSZ),
            (".init_array", abi::DT_INIT_ARRAY, abi::DT_INIT_ARRAYSZ),
            (".fini_array", abi::DT_FINI_ARRAY, abi::DT_FINI_ARRAYSZ),
        ] {
            if let Some(id) = view.plan.find(name.as_bytes()).filter(|&id| view.plan.outputs[id].first_input.is_some())
            {
                tags.extend([(start, view.layout.outputs[id].address.0), (length, view.layout.outputs[id].size)]);
            }
        }
        let tables = [
            (abi::DT_HASH, Made::Hash),
            (abi::DT_GNU_HASH, Made::GnuHash),
            (abi::DT_STRTAB, Made::DynamicStrings),
            (abi::DT_SYMTAB, Made::DynamicSymbols),
        ];
        // A script that discards the names, as Trusted Firmware's does, takes the tags of all these tables with them.
        if inputs.made(Made::DynamicStrings).is_some_and(|id| view.plan.is_placed(id)) {
            tags.extend(tables.into_iter().filter_map(|(tag, made)| Some((tag, address(made)?))));
            tags.extend([(abi::DT_STRSZ, size(Made::DynamicStrings)), (abi::DT_SYMENT, encoding.symbol_size())]);
        }
        tags.push((abi::DT_DEBUG, 0));
        let [table, table_size, entry_size, count] = match Customs::of(view.loaded).has_addends {
            false => [abi::DT_REL, abi::DT_RELSZ, abi::DT_RELENT, abi::DT_RELCOUNT],
            true => [abi::DT_RELA, abi::DT_RELASZ, abi::DT_RELAENT, abi::DT_RELACOUNT],
        };
        let relocations = self.relocation_count() as u64;
        if relocations > 0 || Customs::of(view.loaded).lists_no_relocations {
            let entry = super::relocation_size(view.loaded);
            tags.extend([
                (table, address(Made::DynamicRelocations).filter(|_| relocations > 0).unwrap_or(0)),
                (table_size, relocations * entry),
                (entry_size, entry),
            ]);
        }
        let is_read_only = |id: SectionId| {
            view.plan.output_of[id].is_some_and(|output| view.plan.outputs[output].traits.has(Traits::READ_ONLY))
        };
        tags.extend(self.pointers.iter().any(|pointer| is_read_only(pointer.0)).then_some((abi::DT_TEXTREL, 0)));
        tags.extend(options.dynamic.bind_now.then_some((abi::DT_BIND_NOW, 0)));
        const POSITION_INDEPENDENT: u64 = 0x0800_0000;
        tags.push((abi::DT_FLAGS_1, POSITION_INDEPENDENT | u64::from(options.dynamic.bind_now)));
        let length = tags.len() + SPARE_TAGS + 1;
        tags.extend((relocations > 0 && !options.dynamic.no_combined_relocations).then_some((count, relocations)));
        tags.resize(length, (abi::DT_NULL, 0));
        tags
    }
}

/// The sections that have a symbol in `.dynsym`: the first, and on ARM the first writable one too.
pub fn section_symbols(view: &View) -> Vec<OutputId> {
    let is_ordinary = |id: &OutputId| {
        let (output, placed) = (&view.plan.outputs[*id], &view.layout.outputs[*id]);
        let is_linkers = output
            .first_input
            .is_some_and(|input| matches!(view.loaded.inputs.sections[input].role, crate::input::Role::Made(_)));
        placed.is_present
            && placed.traits.has(Traits::ALLOCATED)
            && !is_linkers
            && matches!(output.kind(placed.traits), abi::SHT_PROGBITS | abi::SHT_NOBITS)
    };
    let first = |wanted: &dyn Fn(Traits) -> bool| {
        view.plan.ordered().filter(is_ordinary).find(|&id| wanted(view.layout.outputs[id].traits))
    };
    let all = match Customs::of(view.loaded).names_writable_section {
        true => [first(&|traits| traits.has(Traits::READ_ONLY)), first(&|traits| !traits.has(Traits::READ_ONLY))],
        false => [first(&|_| true), None],
    };
    all.into_iter().flatten().collect()
}
