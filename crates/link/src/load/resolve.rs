//! Adds one object to the link: which of its groups and definitions count.

use barelink_diag::catalog::link::{INPUT_WARNING, UNSUPPORTED};
use barelink_diag::{Diagnostic, Result, demangle};
use barelink_image::elf::abi;
use hashbrown::hash_map::Entry;

use super::{Duplicate, Loader};
use crate::bytes::{Hashed, Map, text};
use crate::ids::{FileId, SymbolId};
use crate::input::{Flags, InputSection, Origin, Parsed, RawSymbol, Role};
use crate::options::Strip;
use crate::symbols::{Definition, Site};

/// Whether the symbols of a section count as references only.
fn is_left_out(section: &InputSection) -> bool {
    section.role == Role::Duplicate || (section.role == Role::Consumed && section.flags.has(Flags::EXCLUDE))
}

impl Loader<'_> {
    pub(super) fn add_object(&mut self, mut parsed: Parsed, origin: Origin) -> Result<()> {
        self.check_format(&parsed, origin)?;
        let name = parsed.object.name;
        if parsed.has_intermediate_code && origin != Origin::JustSymbols && self.claim(&parsed, origin)? {
            return Ok(());
        }
        parsed.object.origin = origin;
        let file = parsed.join(&mut self.loaded.inputs);
        for (symbol, message) in parsed.warnings {
            if symbol.is_empty() {
                self.log.add(Diagnostic::warning(&INPUT_WARNING, text(message)).note(format!("from `{name}`")));
            } else {
                self.loaded.symbol_warnings.push((symbol, message));
            }
        }
        self.drop_unwanted_sections(file);

        self.loaded.symbols.warm(&parsed.global_names);
        let first_global = self.loaded.inputs.files[file].first_global;
        let mut globals = Vec::with_capacity(parsed.global_names.len());
        for (index, &name) in (first_global..).zip(&parsed.global_names) {
            let object = &self.loaded.inputs.files[file];
            let Some(raw) = object.symbol(index) else { break };
            if raw.kind == abi::STT_GNU_IFUNC {
                let message = format!(
                    "`{}` in `{}` is an indirect function, which needs a loader",
                    demangle(name.bytes),
                    object.name
                );
                return Err(Diagnostic::error(&UNSUPPORTED, message));
            }
            globals.push(self.add_symbol(file, name, &raw, Definition::of(object, &raw)));
        }
        self.loaded.inputs.files[file].globals = globals;
        Ok(())
    }

    fn drop_unwanted_sections(&mut self, file: FileId) {
        let inputs = &mut self.loaded.inputs;
        for (index, group) in (0..).zip(&mut inputs.files[file].groups).filter(|(_, group)| group.is_comdat) {
            match self.comdats.entry(group.signature) {
                Entry::Occupied(first) => group.replaced_by = Some(*first.get()),
                Entry::Vacant(free) => drop(free.insert((file, index))),
            }
        }
        // Old compilers put a link-once function's constants in a section of their own, which goes when the function does.
        let groups = &mut inputs.files[file].groups;
        let lost: Map<_, _> = groups
            .iter()
            .filter(|group| group.symbol.is_none())
            .filter_map(|group| Some((group.signature.bytes.strip_prefix(b".gnu.linkonce.t.")?, group.replaced_by?)))
            .collect();
        for group in groups.iter_mut().take_while(|_| !lost.is_empty()) {
            group.replaced_by = group
                .replaced_by
                .or_else(|| lost.get(group.signature.bytes.strip_prefix(b".gnu.linkonce.r.")?).copied());
        }
        let (object, is_final) = (&inputs.files[file], !self.options.is_relocatable());
        for id in object.sections() {
            let section = &mut inputs.sections[id];
            if section.group.is_some_and(|group| object.groups[group as usize].replaced_by.is_some()) {
                section.role = Role::Duplicate;
            } else if (section.role == Role::Debug && self.options.strip != Strip::Nothing)
                || (is_final && (section.flags.has(Flags::EXCLUDE) || section.name.starts_with(b".gnu.warning.")))
            {
                section.role = Role::Consumed;
            } else if is_final && section.name == b".gnu.warning" {
                (section.data, section.size) = (&[], 0);
            }
        }
    }

    #[inline]
    pub(super) fn add_symbol(
        &mut self,
        file: FileId,
        name: Hashed,
        raw: &RawSymbol,
        definition: Definition,
    ) -> SymbolId {
        let loaded = &mut self.loaded;
        let mut id = loaded.symbols.intern(name);
        let is_reference = definition.site == Site::Undefined;
        if is_reference {
            id = loaded.redirected(id);
        }
        loaded.symbols.all[id].is_named_outside |= !loaded.inputs.files[file].is_intermediate;
        // Visibilities are 0 for the default, then 1 to 3 from the strictest.
        let other = &mut loaded.symbols.all[id].other;
        if (raw.other & 3).wrapping_sub(1) < (*other & 3).wrapping_sub(1) {
            *other = *other & !3 | raw.other & 3;
        }
        if is_reference || definition.section().is_some_and(|section| is_left_out(&loaded.inputs.sections[section])) {
            loaded.symbols.refer(id, Some(file), raw.is_weak());
        } else {
            self.define(id, file, raw, definition);
        }
        if self.options.reports.traced_symbols.contains(&self.loaded.symbols[id].name) {
            let what = if is_reference { "reference to" } else { "definition of" };
            let line =
                format!("ld: {}: {what} {}\n", self.loaded.inputs.files[file].name, text(self.loaded.symbols[id].name));
            self.log.stderr.extend(line.bytes());
        }
        id
    }

    /// A strong definition beats a common one, which beats a weak one. Among equals the first wins.
    #[inline]
    fn define(&mut self, id: SymbolId, file: FileId, raw: &RawSymbol, mut definition: Definition) {
        let symbol = &self.loaded.symbols[id];
        let (old, is_common) = (symbol.own, definition.site == Site::Common);
        if self.options.warn_common && old.site != Site::Undefined && (is_common || old.site == Site::Common) {
            let [first, second] = [symbol.file.unwrap_or(file), file].map(|file| self.loaded.inputs.files[file].name);
            let message =
                format!("the common symbol `{}` is defined in both `{first}` and `{second}`", demangle(symbol.name));
            self.log.add(Diagnostic::warning(&INPUT_WARNING, message));
        }
        let wins = match old.site {
            Site::Undefined => true,
            Site::Common if is_common => {
                definition.value = definition.value.max(old.value);
                self.loaded.symbols.all[id].own.value = definition.value;
                raw.size > self.loaded.symbols[id].size
            }
            _ if raw.is_weak() && !is_common => false,
            Site::Common => true,
            _ if symbol.is_weak_definition => true,
            _ => {
                let is_same_address =
                    old.site == Site::Absolute && definition.site == Site::Absolute && old.value == definition.value;
                let only_lends = |file: FileId| self.loaded.inputs.files[file].origin == Origin::JustSymbols;
                if !(is_common
                    || is_same_address
                    || self.options.allow_duplicates
                    || only_lends(file)
                    || symbol.file.is_some_and(only_lends))
                {
                    self.loaded.duplicates.push(Duplicate { symbol: id, file, definition });
                }
                false
            }
        };
        if wins {
            if is_common && old.site != Site::Common {
                self.loaded.symbols.wanted.push(id);
            }
            let symbol = &mut self.loaded.symbols.all[id];
            (symbol.own, symbol.size, symbol.file) = (definition, raw.size, Some(file));
            (symbol.is_weak_definition, symbol.other) =
                (raw.is_weak() && !is_common, symbol.other & 3 | raw.other & !3);
        }
    }
}
