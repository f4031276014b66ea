//! Finds the likely cause of an undefined symbol, from what the link and its library folders do define.

use barelink_diag::{Diagnostic, demangle};

use super::conventions::{advice, is_mathematical};
use crate::bytes::{Bytes, Hashed, Map, Set, from_path, keep, text};
use crate::ids::FileId;
use crate::input::{Archive, Origin, is_archive};
use crate::load::Loaded;
use crate::options::Options;
use crate::report::places::{Places, is_named, without_parameters};
use crate::report::reproduce::locate;
use crate::symbols::Definition;

/// How many libraries that are not in the link are looked into.
const MAX_BYSTANDERS: usize = 200;
/// Where several libraries of a toolchain define a symbol, these are the ones to name.
const USUAL_LIBRARIES: [&str; 4] = ["libm.a", "libc.a", "libgcc.a", "libstdc++.a"];
const MAX_TYPOS: usize = 2;
/// Comparing two spellings takes the product of their lengths.
const MAX_DIFFERING_PART: usize = 64;

pub struct Suspects<'s> {
    loaded: &'s Loaded,
    libraries: Vec<Archive>,
    /// The libraries in the `-L` folders that are not in the link.
    bystanders: Vec<Archive>,
    /// Local definitions of the names in question.
    locals: Map<Bytes, (FileId, Definition)>,
    /// Every name that is or could be defined: the link's own first, then its libraries'.
    names: Vec<Bytes>,
}

impl<'s> Suspects<'s> {
    pub fn gather(options: &Options, loaded: &'s Loaded, wanted: impl Iterator<Item = Bytes>) -> Self {
        let open = |path: Bytes| {
            // Not through `input::read`: these are no inputs of the link.
            let data: Bytes = keep(barelink_image::InputFile::open(&locate(path)).ok()?);
            let mut archive = Archive::open(path, Some(data).filter(|data| is_archive(data))?).ok()?;
            archive.read_index().ok()?;
            archive.format().is_none_or(|format| format == loaded.format).then_some(archive)
        };
        let libraries: Vec<_> = loaded.libraries.iter().filter_map(|library| open(library.archive.path)).collect();
        let linked: Vec<_> = libraries.iter().map(|archive| file_name(archive.path)).collect();
        let folders = options.search_dirs.iter().filter_map(|dir| locate(dir).read_dir().ok());
        let mut others: Vec<_> = folders.flatten().flatten().map(|entry| from_path(&entry.path())).collect();
        others.retain(|path| library_option(path).is_some() && !linked.contains(&file_name(path)));
        others.sort_by_cached_key(|path| {
            let name = file_name(path);
            (USUAL_LIBRARIES.iter().position(|usual| *usual == name).unwrap_or(usize::MAX), name.len(), name)
        });
        let bystanders = others.into_iter().take(MAX_BYSTANDERS).filter_map(open).collect();

        let (wanted, mut locals): (Set<_>, _) = (wanted.collect(), Map::default());
        for (id, file) in loaded.inputs.files.entries() {
            for (_, symbol) in file.local_symbols().filter(|entry| is_named(file, &entry.1)) {
                let name = file.symbol_name(&symbol);
                // C++ mangles a static's name with an `L`, and a global variable's not at all.
                let found = wanted.get(name).or_else(|| {
                    let rest = name.strip_prefix(b"_ZL")?;
                    let plain = &rest[rest.iter().take_while(|byte| byte.is_ascii_digit()).count()..];
                    wanted.get(&[b"_Z", rest].concat()[..]).or(wanted.get(plain))
                });
                if let Some(&name) = found {
                    locals.entry(name).or_insert((id, Definition::of(file, &symbol)));
                }
            }
        }
        let defined = loaded.symbols.all.iter().filter(|symbol| symbol.is_defined()).map(|symbol| symbol.name);
        let names = defined.chain(libraries.iter().flat_map(Archive::names)).collect();
        Self { loaded, libraries, bystanders, locals, names }
    }

    /// Adds the most certain cause that applies. `user` is a file that needs the symbol.
    pub fn blame(&self, error: Diagnostic, name: Bytes, user: FileId, places: &mut Places) -> Diagnostic {
        let (spelled, user) = (demangle(name), &self.loaded.inputs.files[user]);
        let defines = |archive: &&Archive| archive.definitions(Hashed::new(name)).next().is_some();
        if let Some(library) = self.libraries.iter().find(defines) {
            let (library, is_member) = (text(library.path), matches!(user.origin, Origin::Pulled { .. }));
            let group = if is_member { ", or put both between --start-group and --end-group" } else { "" };
            return error
                .note(format!("`{library}` defines it, but comes earlier on the command line than `{}`", user.name))
                .help(format!("order matters: move `{library}` after `{}`{group}", text(user.name.path)));
        }
        if let Some(other) = self.namesake(name, &spelled) {
            let error = self.show_definition(error, other, "a namesake is defined", places);
            let (bare, found) = (without_parameters(&spelled), demangle(other));
            return error.help(match [name, other].map(|name| name.starts_with(b"_Z")) {
                [true, false] => {
                    format!("`{bare}` is defined in C or assembly: declare it `extern \"C\"` where C++ uses it")
                }
                [false, _] => {
                    format!("`{found}` is defined in C++, which mangles its name: declare it `extern \"C\"` there")
                }
                [true, true] => format!("did you mean `{found}`? The declaration and the definition differ"),
            });
        }
        if let Some(help) = advice(&text(name)) {
            return error.help(help);
        }
        let local = self.locals.get(name);
        let error = match local {
            Some(&(file, own)) => places
                .of_definition(file, own)
                .show(error, "defined as `static`", &spelled)
                .help("a local definition serves only its own file: remove `static`, or in assembly add `.global`"),
            None => error,
        };
        if let Some(path) = self.bystanders.iter().find(defines).map(|archive| archive.path) {
            let option = library_option(path).unwrap_or_default();
            return error.help(format!("`{}` defines it: add {option} after the objects that use it", file_name(path)));
        }
        if is_mathematical(&text(name)) {
            return error.help("it is in the mathematical library: add -lm after the objects that use it");
        }
        match self.near_spelling(name).filter(|_| local.is_none()) {
            Some(other) => self
                .show_definition(error, other, "a similar name is defined", places)
                .help(format!("did you mean `{}`?", demangle(other))),
            None => error,
        }
    }

    fn show_definition(&self, error: Diagnostic, name: Bytes, what: &str, places: &mut Places) -> Diagnostic {
        let symbol = self.loaded.symbols.find_defined(name).map(|id| &self.loaded.symbols[id]);
        match symbol.and_then(|symbol| Some((symbol.file?, symbol.own))).filter(|own| own.1.section().is_some()) {
            Some((file, own)) => places.of_definition(file, own).show(error, what, &demangle(name)),
            None => error,
        }
    }

    /// A definition of the same name in another language, or with other parameters.
    fn namesake(&self, name: Bytes, spelled: &str) -> Option<Bytes> {
        let bare = without_parameters(spelled);
        let word = bare.rsplit("::").next().unwrap_or(bare);
        let mangled_word = format!("{}{word}", word.len());
        let finder = memchr::memmem::Finder::new(&mangled_word);
        let mangled = self.names.iter().filter(|other| other.starts_with(b"_Z") && finder.find(other).is_some());
        let plain = self.names.iter().filter(|other| **other == bare.as_bytes());
        let is_namesake = |other: &&Bytes| **other != name && without_parameters(&demangle(other)) == bare;
        plain.chain(mangled.take(1000)).find(is_namesake).copied()
    }

    fn near_spelling(&self, name: Bytes) -> Option<Bytes> {
        let allowed = (name.len() / 4).clamp(1, MAX_TYPOS);
        let near =
            self.names.iter().filter_map(|&other| Some((typos(name, other).filter(|&count| count <= allowed)?, other)));
        near.min_by_key(|entry| entry.0).map(|entry| entry.1).filter(|_| name.len() > 2)
    }
}

/// The edits between two names, if they may be few. Case and outer underscores do not count.
fn typos(a: &[u8], b: &[u8]) -> Option<usize> {
    fn core(name: &[u8]) -> &[u8] {
        let name = &name[name.iter().take_while(|&&byte| byte == b'_').count()..];
        &name[..name.len() - name.iter().rev().take_while(|&&byte| byte == b'_').count()]
    }
    let (a, b, same) = (core(a), core(b), |pair: &(&u8, &u8)| pair.0.eq_ignore_ascii_case(pair.1));
    if a.len().abs_diff(b.len()) > MAX_TYPOS {
        return None;
    }
    let start = a.iter().zip(b).take_while(same).count();
    let end = a[start..].iter().rev().zip(b[start..].iter().rev()).take_while(same).count();
    let [a, b] = [a, b].map(|name| &name[start..name.len() - end]);
    // Each edit changes which letters occur by two at the most.
    let letters = |name: &[u8]| name.iter().fold(0_u64, |set, byte| set | 1 << (byte.to_ascii_lowercase() & 63));
    let may_be_near = a.len() <= MAX_DIFFERING_PART && (letters(a) ^ letters(b)).count_ones() as usize <= 2 * MAX_TYPOS;
    may_be_near.then(|| strsim::osa_distance(&text(a).to_ascii_lowercase(), &text(b).to_ascii_lowercase()))
}

fn file_name(path: &[u8]) -> String {
    crate::bytes::to_path(path).file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// `-lm` for `dir/libm.a`.
fn library_option(path: &[u8]) -> Option<String> {
    Some(format!("-l{}", file_name(path).strip_prefix("lib")?.strip_suffix(".a")?))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn the_shortcuts_lose_no_near_spelling(a in "[a-d]{1,6}", b in "[a-d]{1,6}") {
            let near = |count: &usize| *count <= super::MAX_TYPOS;
            let found = super::typos(a.as_bytes(), b.as_bytes());
            prop_assert_eq!(found.filter(near), Some(strsim::osa_distance(&a, &b)).filter(near));
        }
    }
}
