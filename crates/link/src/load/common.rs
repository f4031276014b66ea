//! Gives common symbols their space, in a `COMMON` section of the file that declared each largest.

use std::cmp::Reverse;

use barelink_image::elf::abi;

use super::Loader;
use crate::bytes::Map;
use crate::input::{Flags, InputSection, Role};
use crate::options::CommonOrder;
use crate::symbols::{Definition, Site};

impl Loader<'_> {
    pub(super) fn allocate_commons(&mut self) {
        let (options, loaded) = (self.options, &mut self.loaded);
        if !options.define_common.or(loaded.script.define_common).unwrap_or(!options.is_relocatable()) {
            return;
        }
        let symbols = &mut loaded.symbols;
        let mut commons: Vec<_> =
            symbols.wanted.iter().copied().filter(|&id| symbols.definition(id).site == Site::Common).collect();
        // GNU's default order is that of its hash table. Strictest first leaves the least padding.
        commons.sort_by_key(|&id| (Reverse(symbols[id].own.value), id));
        commons.dedup();
        if options.sort_common == Some(CommonOrder::Ascending) {
            commons.sort_by_key(|&id| symbols[id].own.value);
        }
        let mut sections = Map::default();
        for id in commons {
            let symbol = &mut symbols.all[id];
            let Some(file) = symbol.file else { continue };
            let is_thread_local = symbol.own.kind == abi::STT_TLS;
            let section = *sections.entry((file, is_thread_local)).or_insert_with(|| {
                let (name, extra) =
                    if is_thread_local { (".tcommon", Flags::THREAD_LOCAL) } else { ("COMMON", Flags::NONE) };
                let flags = Flags::ALLOC | Flags::WRITE | extra;
                loaded.inputs.attach(InputSection::new(file, name.as_bytes(), abi::SHT_NOBITS, flags, 1, Role::Common))
            });
            let space = &mut loaded.inputs.sections[section];
            let alignment = symbol.own.value.clamp(1, 1 << 31).next_power_of_two();
            let value = space.size.next_multiple_of(alignment);
            space.size = value.saturating_add(symbol.size).min(1 << 48);
            space.alignment_log2 = space.alignment_log2.max(alignment.ilog2() as u8);
            let kind = if is_thread_local { abi::STT_TLS } else { abi::STT_OBJECT };
            symbol.own = Definition { site: Site::Section(section), value, kind, thumb: false };
        }
    }
}
