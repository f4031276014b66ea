//! Objects with intermediate code, in the order of loading.
//!
//! Each first takes part in resolution with its symbols alone. When all inputs are in, the plugin learns who won and
//! compiles. Its objects take the place of the first intermediate file, and the archives are searched again, because
//! the compiler may now call library routines that no source named.

use barelink_diag::catalog::link::LINK_TIME_OPTIMISATION;
use barelink_diag::{Diagnostic, Result};
use barelink_image::elf::abi;

use super::Loader;
use super::files::{Opened, open};
use super::requests::{Lookup, Request};
use crate::bytes::Hashed;
use crate::ids::{FileId, SymbolId};
use crate::input::{Object, Origin, Parsed, RawSite, RawSymbol};
use crate::lto::{Addition, Plugin, Resolution};
use crate::options::InputMode;
use crate::symbols::{Definition, Site};

#[derive(Default)]
pub struct Intermediates {
    plugin: Option<Plugin>,
    /// Each claimed file, with whether it defines each of its symbols.
    files: Vec<(FileId, Vec<bool>)>,
    pub is_compiled: bool,
}

impl Loader<'_> {
    /// Returns whether the plugin took the object. If not, it is linked by the machine code that it also has.
    pub(super) fn claim(&mut self, parsed: &Parsed, origin: Origin) -> Result<bool> {
        let Object { name, format, data, .. } = parsed.object;
        let mut declared = None;
        if let Some(path) = self.options.plugin.filter(|_| !self.intermediates.is_compiled) {
            let plugin = match &mut self.intermediates.plugin {
                Some(plugin) => plugin,
                empty => empty.insert(Plugin::load(
                    path,
                    self.options,
                    crate::deliver::output_path(self.options, Some(&self.loaded)),
                )?),
            };
            declared = plugin.claim(parsed.source.0, parsed.source.1, data.len() as u64)?;
        }
        let Some(declared) = declared else {
            if self.options.is_relocatable() || parsed.global_names.iter().all(|name| name.bytes != b"__gnu_lto_slim") {
                return Ok(false);
            }
            let error =
                Diagnostic::error(&LINK_TIME_OPTIMISATION, format!("`{name}` holds only GCC's intermediate code"));
            return Err(match self.intermediates.is_compiled {
                true => error
                    .note("it is first needed by the code that link-time optimisation produced")
                    .help("build it without -flto"),
                false => error.help("link through gcc, which passes its plugin; or build with -ffat-lto-objects"),
            });
        };

        let inputs = &mut self.loaded.inputs;
        let file = inputs.files.add(Object::empty(name, format, origin));
        inputs.files[file].is_intermediate = true;
        inputs.order.push(file);
        let mut globals = Vec::with_capacity(declared.len());
        for symbol in &declared {
            let has_lost =
                symbol.comdat.is_some_and(|key| self.comdats.entry(Hashed::new(key)).or_insert((file, 0)).0 != file);
            let site = match symbol.is_common {
                _ if has_lost || !symbol.is_defined => Site::Undefined,
                true => Site::Common,
                false => Site::Absolute,
            };
            let (kind, binding) = (abi::STT_NOTYPE, 1 + u8::from(symbol.is_weak));
            let raw = RawSymbol {
                name_offset: 0,
                value: 0,
                size: symbol.size,
                site: RawSite::Undefined,
                kind,
                binding,
                other: symbol.visibility,
                thumb: false,
            };
            // No two placeholders may pass for the same absolute symbol.
            let value = if site == Site::Absolute { u64::MAX - self.loaded.inputs.files.len() as u64 } else { 1 };
            globals.push(self.add_symbol(
                file,
                Hashed::new(symbol.name),
                &raw,
                Definition { site, value, ..Definition::default() },
            ));
        }
        self.loaded.inputs.files[file].globals = globals;
        self.intermediates.files.push((file, declared.iter().map(|symbol| symbol.is_defined).collect()));
        Ok(true)
    }

    fn resolution(&self, file: FileId, id: SymbolId, defines: bool) -> Resolution {
        let symbol = &self.loaded.symbols[id];
        let winner = symbol.file.filter(|_| symbol.own.site != Site::Undefined && symbol.slot.is_none());
        let in_intermediate = winner.is_some_and(|winner| self.loaded.inputs.files[winner].is_intermediate);
        let is_wrapped = self.loaded.redirects.values().any(|&target| target == id);
        match (defines, in_intermediate) {
            _ if !symbol.is_defined() => Resolution::Undefined,
            (false, true) if !is_wrapped => Resolution::FoundInIntermediate,
            (false, _) => Resolution::FoundInObject,
            (true, false) => Resolution::LostToObject,
            (true, true) if winner != Some(file) => Resolution::LostToIntermediate,
            (true, true) if symbol.is_named_outside || is_wrapped => Resolution::Prevails,
            (true, true) if self.options.is_relocatable() => Resolution::PrevailsExported,
            (true, true) => Resolution::PrevailsUnseen,
        }
    }

    pub(super) fn compile_intermediates(&mut self) -> Result<()> {
        let files = std::mem::take(&mut self.intermediates.files);
        let (Some(mut plugin), Some(&(first, _))) = (self.intermediates.plugin.take(), files.first()) else {
            return Ok(());
        };
        if !self.loaded.duplicates.is_empty() {
            return Ok(());
        }
        let resolve = |(file, defines): &(FileId, Vec<bool>)| {
            self.loaded.inputs.files[*file]
                .globals
                .iter()
                .zip(defines)
                .map(|(&id, &defines)| self.resolution(*file, id, defines))
                .collect()
        };
        let additions = plugin.compile(files.iter().map(resolve).collect())?;
        self.intermediates.is_compiled = true;

        let inputs = &self.loaded.inputs;
        self.comdats.retain(|_, owner| !inputs.files[owner.0].is_intermediate);
        for (id, symbol) in self.loaded.symbols.all.entries() {
            let file =
                symbol.file.filter(|&file| inputs.files[file].is_intermediate && symbol.own.site == Site::Absolute);
            let file = file.filter(|_| symbol.is_weak_definition || !symbol.is_referenced);
            self.loaded.optimised.extend(file.map(|file| (id, file, symbol.is_weak_definition)));
        }
        for symbol in self.loaded.symbols.all.iter_mut().filter(|symbol| symbol.own.site != Site::Undefined) {
            if symbol.file.is_some_and(|file| inputs.files[file].is_intermediate) {
                (symbol.own, symbol.is_weak_definition) = (Definition::default(), false);
                symbol.is_needed &= symbol.is_named_outside;
            }
        }
        // What only the intermediate code wanted, and the compiler dropped, must pull nothing.
        let symbols = &mut self.loaded.symbols;
        for &id in &symbols.wanted {
            symbols.all[id].is_needed &= symbols.all[id].is_named_outside;
        }
        let searched = std::mem::take(&mut self.searched);
        let before = self.loaded.inputs.order.len();
        additions.into_iter().try_for_each(|addition| self.add_compiled(addition))?;
        let order = &mut self.loaded.inputs.order;
        let (added, position) = (order.len() - before, order.iter().position(|&file| file == first).unwrap_or(0));
        order[position..].rotate_right(added);
        searched.iter().filter(|searched| searched.1 > first).try_for_each(|searched| self.search_entry(&searched.0))
    }

    fn add_compiled(&mut self, addition: Addition) -> Result<()> {
        let request = |name, lookup| Request { name, lookup, mode: InputMode::default(), mention: None };
        match addition {
            Addition::Library(name) => self.load_library(request(name, Lookup::Library)),
            Addition::File(path) => match open(crate::report::reproduce::note_generated(path), false)? {
                Opened::Object(parsed) => self.add_object(*parsed, Origin::Compiled),
                other => self.add_file(request(path, Lookup::Exact), path, other),
            },
            Addition::SearchDir(dir) => {
                self.search.add(dir);
                Ok(())
            }
        }
    }
}
