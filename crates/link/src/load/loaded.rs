//! The result of loading, which every later phase reads.

use super::archives::Library;
use crate::bytes::{Bytes, Map};
use crate::ids::{FileId, SymbolId};
use crate::input::{FileName, Format, Inputs};
use crate::options::Options;
use crate::script::Script;
use crate::symbols::{Definition, Site, Symbols};

/// Everything that the link starts from.
#[derive(Default)]
pub struct Loaded {
    pub format: Format,
    pub inputs: Inputs,
    pub symbols: Symbols,
    pub script: Script,
    pub libraries: Vec<Library>,
    /// The path that each request for an input led to; see [`crate::script::Mention`].
    pub requested: Vec<Bytes>,
    /// Every file that was read, scripts too, in order.
    pub opened: Vec<Bytes>,
    pub duplicates: Vec<Duplicate>,
    /// The weak (`true`) or unreferenced definitions that intermediate code had before it was compiled.
    pub optimised: Vec<(SymbolId, FileId, bool)>,
    /// The texts of `.gnu.warning.SYMBOL` sections.
    pub symbol_warnings: Vec<(Bytes, Bytes)>,
    pub shrunk: crate::shrink::Shrunk,
    /// Where `--wrap` sends references.
    pub(super) redirects: Map<SymbolId, SymbolId>,
}

/// A second strong definition, which lost to the first.
pub struct Duplicate {
    pub symbol: SymbolId,
    pub file: FileId,
    pub definition: Definition,
}

impl Loaded {
    /// The symbol that a reference to `id` reaches.
    #[inline]
    pub fn redirected(&self, id: SymbolId) -> SymbolId {
        if self.redirects.is_empty() { id } else { self.redirects.get(&id).copied().unwrap_or(id) }
    }

    /// The symbol that a script means by `name`.
    pub fn script_symbol(&self, name: &[u8]) -> Option<SymbolId> {
        self.symbols.find(name).map(|id| self.redirected(id))
    }

    pub fn entry_name(&self, options: &Options) -> Option<Bytes> {
        options.entry.or(self.script.entry)
    }

    /// `--exclude-libs`, which matters only where symbols could be exported.
    pub(super) fn hide_libraries(&mut self, options: &Options) {
        let names: Vec<_> = options
            .dynamic
            .excluded_libraries
            .iter()
            .flat_map(|list| list.split(|byte| b",:".contains(byte)))
            .collect();
        let is_excluded = |name: FileName| {
            name.member.is_some() && names.iter().any(|&own| own == b"ALL" || name.path.ends_with(own))
        };
        for symbol in self.symbols.all.iter_mut().take_while(|_| options.is_position_independent() && !names.is_empty())
        {
            symbol.is_localised = symbol.own.site != Site::Undefined
                && symbol.file.is_some_and(|file| is_excluded(self.inputs.files[file].name));
        }
    }

    /// The names that options and scripts ask for.
    pub fn root_names<'s>(&'s self, options: &'s Options) -> impl Iterator<Item = Bytes> + 's {
        let named = options.undefined.iter().chain(&options.required).chain(&self.script.externs).copied();
        named.chain(self.entry_name(options))
    }
}
