//! The names of files and symbols in a map, each spelled once.

use std::sync::LazyLock;

use barelink_diag::{demangle, may_be_mangled};

use crate::bytes::{Bytes, Set, join, keep};
use crate::ids::{FileId, IdVec, SymbolId};
use crate::load::Loaded;
use crate::options::Options;
use crate::parallel;
use crate::view::View;

/// With this many mangled names, threads pay for themselves.
const MANY_NAMES: usize = 1000;

pub struct Names {
    pub files: IdVec<FileId, Bytes>,
    pub symbols: IdVec<SymbolId, Bytes>,
}

type Spellings = Vec<(SymbolId, Bytes)>;
type Speller = Box<dyn FnOnce() -> Spellings + Send>;

/// The demangled names for `--cref`. That shows every symbol, so another thread can start on them before the layout.
#[derive(Clone, Copy)]
pub struct EarlyNames(Option<&'static LazyLock<Spellings, Speller>>);

impl EarlyNames {
    pub fn start(options: &Options, loaded: &Loaded) -> Self {
        if !options.reports.cross_references {
            return Self(None);
        }
        let mangled = mangled(options, loaded, |_| true);
        if mangled.len() < MANY_NAMES {
            return Self(None);
        }
        let spell_all: Speller = Box::new(move || mangled.iter().map(spell).collect());
        let spellings = keep(LazyLock::new(spell_all));
        parallel::spawn(|| _ = LazyLock::force(spellings));
        Self(Some(spellings))
    }
}

impl Names {
    pub fn of(view: &View, early: EarlyNames) -> Self {
        let loaded = view.loaded;
        let thin: Set<_> =
            loaded.libraries.iter().map(|library| &library.archive).filter(|a| a.is_thin()).map(|a| a.path).collect();
        let files = loaded.inputs.files.iter().map(|file| match file.name.member {
            Some(member) if thin.contains(file.name.path) => member,
            Some(member) => join(&[file.name.path, b"(", member, b")"]),
            None => file.name.path,
        });
        let spellings = early.0.map(|early| early.to_vec()).unwrap_or_else(|| {
            let is_placed = |id| loaded.symbols[id].own.section().is_none_or(|home| view.plan.is_placed(home));
            let mangled = mangled(view.options, loaded, |id| view.options.reports.cross_references || is_placed(id));
            parallel::map(&mangled, mangled.len() >= MANY_NAMES, spell)
        });
        let mut symbols: IdVec<SymbolId, Bytes> = loaded.symbols.all.iter().map(|symbol| symbol.name).collect();
        spellings.into_iter().for_each(|(id, name)| symbols[id] = name);
        Self { files: files.collect(), symbols }
    }
}

fn mangled(options: &Options, loaded: &Loaded, is_shown: impl Fn(SymbolId) -> bool) -> Spellings {
    let shown = loaded.symbols.all.ids().filter(|&id| !options.reports.no_demangle && is_shown(id));
    shown.map(|id| (id, loaded.symbols[id].name)).filter(|(_, name)| may_be_mangled(name)).collect()
}

fn spell(&(id, name): &(SymbolId, Bytes)) -> (SymbolId, Bytes) {
    (id, Box::leak(Box::<str>::from(demangle(name))).as_bytes())
}
