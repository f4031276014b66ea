//! Which symbols the output has, and with what value, section and binding.

use barelink_image::elf::{Place, Symbol, abi};

use super::file_layout::FileLayout;
use super::symbol_table::Chunk;
use crate::bytes::{Bytes, Set};
use crate::ids::{FileId, Id, OutputId, SymbolId};
use crate::input::{Flags, Object, RawSite, RawSymbol, Role};
use crate::options::{Discard, Strip};
use crate::plan::Traits;
use crate::symbols::{Definition, Reference, Site, SlotSource};
use crate::target::Target;
use crate::view::View;

pub enum Job<'j> {
    Sections,
    Locals(&'j [FileId]),
    /// What the linker made: veneers, and script symbols that are hidden.
    Made,
    Globals(std::ops::Range<usize>),
}

pub struct Builder<'b> {
    pub view: &'b View<'b>,
    pub file: &'b FileLayout,
    /// From `--retain-symbols-file`.
    pub retained: Option<Set<Bytes>>,
}

fn file_symbol(name: &[u8]) -> Symbol<'_> {
    Symbol { name, kind: abi::STT_FILE, place: Place::Absolute, ..Symbol::default() }
}

impl Builder<'_> {
    pub fn run(&self, job: &Job, target: &dyn Target) -> Chunk {
        let view = self.view;
        let mut chunk = Chunk::new(view.loaded.format.encoding());
        match job {
            Job::Sections => {
                chunk.add(&Symbol::default());
                for &id in &self.file.sections {
                    let (value, place) =
                        (self.value_in(id, view.layout.outputs[id].address.0), Place::Section(self.file.index_of[id]));
                    chunk.add(&Symbol { value, kind: abi::STT_SECTION, place, ..Symbol::default() });
                }
            }
            Job::Locals(files) => files.iter().for_each(|&file| self.add_locals(file, target, &mut chunk)),
            Job::Made => {
                // Code in a nameless file would pass for the work of link-time optimisation.
                let added: Vec<_> = view.loaded.shrunk.labels(view).collect();
                if !added.is_empty() {
                    chunk.add(&file_symbol(b"<barelink>"));
                }
                self.add_labels(&added, &mut chunk);
                let labels = target.labels(view);
                let hidden = view
                    .loaded
                    .symbols
                    .slots
                    .iter()
                    .map(|slot| slot.symbol)
                    .chain(view.loaded.symbols.supplied.iter().copied());
                let localised =
                    view.loaded.symbols.all.entries().take_while(|_| view.options.is_position_independent());
                let hidden = hidden.chain(
                    localised.filter(|entry| entry.1.is_localised && entry.1.slot.is_none()).map(|entry| entry.0),
                );
                let hidden: Vec<_> = hidden.filter(|&id| self.is_forced_local(id)).collect();
                if !labels.is_empty() || !hidden.is_empty() {
                    chunk.add(&file_symbol(b""));
                }
                self.add_labels(&labels, &mut chunk);
                hidden.into_iter().for_each(|id| self.add_global(id, &mut chunk));
            }
            Job::Globals(range) => range
                .clone()
                .map(SymbolId::new)
                .filter(|&id| !self.is_forced_local(id))
                .for_each(|id| self.add_global(id, &mut chunk)),
        }
        chunk
    }

    fn add_labels(&self, labels: &[crate::target::Label], chunk: &mut Chunk) {
        let view = self.view;
        for label in labels.iter().filter(|label| self.is_retained(label.name)) {
            let place = view.plan.output_of[label.section].map_or(Place::Absolute, |output| self.place(output));
            chunk.add(&Symbol {
                name: label.name,
                value: label.value,
                size: label.size,
                kind: label.kind,
                place,
                ..Symbol::default()
            });
        }
    }

    fn is_retained(&self, name: &[u8]) -> bool {
        self.view.options.keeps_relocations() || self.retained.as_ref().is_none_or(|names| names.contains(name))
    }

    /// The linker's own hidden symbols become local. Those of objects stay global, as in GNU ld.
    #[inline]
    fn is_forced_local(&self, id: SymbolId) -> bool {
        let symbols = &self.view.loaded.symbols;
        let is_own = symbols[id].slot.is_some()
            || symbols[id].is_localised
            || (symbols[id].file.is_none() && symbols[id].is_defined());
        is_own && symbols.is_hidden(id) && !self.view.options.is_relocatable()
    }

    fn value_in(&self, output: OutputId, address: u64) -> u64 {
        if self.view.options.is_relocatable() {
            address.wrapping_sub(self.view.layout.outputs[output].address.0)
        } else {
            address
        }
    }

    /// A symbol in a section that was left out moves to the nearest one of the same kind.
    fn place(&self, output: OutputId) -> Place {
        if self.file.index_of[output] != 0 {
            return Place::Section(self.file.index_of[output]);
        }
        let (outputs, own) = (&self.view.layout.outputs, &self.view.layout.outputs[output]);
        let is_present = |id: &OutputId| {
            outputs[*id].is_present && (outputs[*id].traits.has(Traits::ALLOCATED) || own.address.0 == 0)
        };
        let before = self.view.plan.ordered().take_while(|&id| id != output).filter(is_present).last();
        let after = self.view.plan.ordered().skip_while(|&id| id != output).find(is_present);
        let nearest = match before.zip(after) {
            Some((before, after)) => {
                let (earlier, later) = (&outputs[before], &outputs[after]);
                let kinds = [Traits::ALLOCATED | Traits::THREAD_LOCAL, Traits::READ_ONLY, Traits::CODE];
                let only_earlier_is_loaded = earlier.traits.has(Traits::LOADED) && !later.traits.has(Traits::LOADED);
                let telling = kinds
                    .into_iter()
                    .find(|&on| !earlier.traits.agrees_with(later.traits, on | Traits::LOADED.when(on == kinds[0])));
                let goes_back = telling.map_or(own.address < later.address, |on| {
                    only_earlier_is_loaded || !later.traits.agrees_with(own.traits, on)
                });
                Some(if goes_back { before } else { after })
            }
            None => before.or(after),
        };
        nearest.map_or(Place::Absolute, |id| Place::Section(self.file.index_of[id]))
    }

    /// The symbol without its name and binding; `None` if its section is not in the output.
    #[inline]
    fn located(&self, definition: &Definition, size: u64) -> Option<Symbol<'static>> {
        let view = self.view;
        let mut symbol = Symbol { value: definition.value, size, kind: definition.kind, ..Symbol::default() };
        match definition.site {
            Site::Undefined => return Some(Symbol { value: 0, size: 0, ..symbol }),
            Site::Common => return Some(Symbol { place: Place::Common, ..symbol }),
            _ => symbol.value = view.address(definition, 0).ok()?,
        }
        if let Site::Section(id) = definition.site
            && size > 0
            && view.shapes.edit(id).is_some_and(|edit| edit.contents.is_none())
        {
            symbol.size = view.address_in(id, definition.value.saturating_add(size)).wrapping_sub(symbol.value);
        }
        symbol.place = Place::Absolute;
        if let Some(output) = view.output_of(definition) {
            (symbol.place, symbol.value) = (self.place(output), self.value_in(output, symbol.value));
            if definition.kind == abi::STT_TLS && !view.options.is_relocatable() {
                symbol.value = symbol.value.wrapping_sub(view.layout.thread_block_start());
            }
        }
        symbol.value |= u64::from(definition.thumb);
        Some(symbol)
    }

    #[inline]
    fn is_dropped(&self, file: &Object, raw: &RawSymbol) -> bool {
        let (view, options) = (self.view, self.view.options);
        if raw.kind == abi::STT_SECTION || options.keeps_relocations() {
            return raw.kind == abi::STT_SECTION;
        }
        let is_label = || raw.name_offset == 0 || file.name_starts_with(raw, b".L");
        match options.discard {
            Some(Discard::All) => true,
            Some(Discard::Nothing) => false,
            Some(Discard::Labels) => is_label(),
            // RISC-V objects name every branch target, for relaxation.
            None if view.loaded.format.machine != crate::input::Machine::Arm => is_label(),
            None => {
                is_label()
                    && Definition::of(file, raw)
                        .section()
                        .is_some_and(|id| view.loaded.inputs.sections[id].flags.has(Flags::MERGE))
            }
        }
    }

    fn add_locals(&self, id: FileId, target: &dyn Target, chunk: &mut Chunk) {
        let (view, file) = (self.view, &self.view.loaded.inputs.files[id]);
        // Without a file symbol, these locals would seem to belong to the file before.
        let mut marked = Vec::new();
        let mut is_introduced = view.options.strip != Strip::Nothing;
        for (index, raw) in file.local_symbols().take_while(|_| file.origin != crate::input::Origin::JustSymbols) {
            if self.is_dropped(file, &raw) || (raw.kind == abi::STT_FILE && view.options.strip != Strip::Nothing) {
                continue;
            }
            let definition = Definition::of(file, &raw);
            let is_left_out = |id| view.plan.output_of[id].is_none_or(|output| !view.layout.outputs[output].is_present);
            if definition.section().is_some_and(is_left_out) && !view.options.keeps_relocations() {
                continue;
            }
            // A group's signature may be a local symbol in the group's own table.
            let is_in_table = matches!(raw.site, RawSite::Section(_)) && definition.site == Site::Absolute;
            let is_signature = || {
                file.groups.iter().any(|group| {
                    group.symbol == Some(index)
                        && file
                            .members(group)
                            .filter_map(|id| view.plan.output_of[id])
                            .any(|output| super::relocations::is_grouped(view, output))
                })
            };
            if is_in_table && !(view.options.keeps_groups() && is_signature()) {
                continue;
            }
            let name = file.symbol_name(&raw);
            marked.extend(definition.section().filter(|_| name.starts_with(b"$")));
            let Some(symbol) = self.located(&definition, raw.size).filter(|_| self.is_retained(name)) else { continue };
            if !std::mem::replace(&mut is_introduced, true) && raw.kind != abi::STT_FILE {
                let path = file.name.member.unwrap_or(file.name.path);
                chunk.add(&file_symbol(path.rsplit(|byte| b"/\\".contains(byte)).next().unwrap_or(path)));
            }
            if view.options.keeps_relocations() {
                chunk.origins.push((Reference::Local(id, index), chunk.count));
            }
            let mut name = name;
            if view.options.unique_locals && raw.kind != abi::STT_FILE && !name.is_empty() {
                let seen = chunk.namesakes.entry(name).and_modify(|seen| *seen += 1).or_default();
                name = crate::bytes::join(&[name, format!(".{seen:x}").as_bytes()]);
            }
            chunk.add(&Symbol { name, other: raw.other, ..symbol });
        }
        let Some(name) = target.data_marker().filter(|_| file.symbol_count() > 0 && self.retained.is_none()) else {
            return;
        };
        marked.sort_unstable();
        for id in file.sections() {
            let (section, output) = (&view.loaded.inputs.sections[id], view.plan.output_of[id]);
            if output.is_some_and(|output| view.layout.outputs[output].traits.has(Traits::ALLOCATED | Traits::CODE))
                && !section.data.is_empty()
                && view.size(id) > 0
                && !matches!(section.role, Role::Made(_))
                && marked.binary_search(&id).is_err()
                && let Some(output) = output
            {
                let value = self.value_in(output, view.layout.addresses[id]);
                chunk.add(&Symbol { name, value, place: self.place(output), ..Symbol::default() });
            }
        }
    }

    fn add_global(&self, id: SymbolId, chunk: &mut Chunk) {
        let (view, symbols) = (self.view, &self.view.loaded.symbols);
        let (own, definition) = (&symbols[id], view.definition(id));
        let is_undefined = definition.site == Site::Undefined;
        let is_asked_for =
            || own.is_needed && own.file.is_none() && view.loaded.root_names(view.options).any(|name| name == own.name);
        let is_debug = |id| view.loaded.inputs.sections[id].role == Role::Debug;
        if (is_undefined && !(own.is_referenced && view.options.keeps_relocations()) && !is_asked_for())
            || (definition.section().is_some_and(is_debug) && view.options.strip != Strip::Nothing)
            || !self.is_retained(own.name)
        {
            return;
        }
        let Some(symbol) = self.located(&definition, own.size) else { return };
        let is_weak = if is_undefined { !own.is_needed } else { own.is_weak_definition && own.slot.is_none() };
        let (binding, other) = match own.slot.map(|slot| &symbols.slots[slot]) {
            _ if self.is_forced_local(id) => (abi::STB_LOCAL, 0),
            Some(slot) if slot.hidden => (abi::STB_GLOBAL, 2),
            Some(slot) if slot.source != SlotSource::Assignment && !is_undefined => (abi::STB_GLOBAL, 3),
            _ => (if is_weak { abi::STB_WEAK } else { abi::STB_GLOBAL }, own.other),
        };
        if view.options.keeps_relocations() {
            chunk.origins.push((Reference::Global(id), chunk.count));
        }
        chunk.add(&Symbol { name: own.name, binding, other, ..symbol });
    }
}
