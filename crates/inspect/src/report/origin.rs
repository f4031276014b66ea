//! Where a piece of firmware came from: its source file, its library and its Rust crate.
//!
//! Debug data names the file. Only a map file records the archive, so without one the library is told from the path.

use barelink_image::dwarf::Declarations;
use barelink_image::{Firmware, RunAddress, SourceLines};
use foldhash::HashMap;

use super::pieces::Piece;
use super::{ItemKind, PADDING};

const UNKNOWN: &str = "(unknown)";
const PROGRAM: &str = "(program)";
const NOT_RUST: &str = "(not Rust)";

/// Folders that mark the sources of the toolchains' libraries.
const LIBRARY_FOLDERS: &str = "/libgcc/=libgcc /compiler-rt/=compiler-rt /libstdc++-v3/=libstdc++ \
    /include/c++/=libstdc++ /libcxx/=libc++ /newlib/libm/=libm /newlib/libc/=libc \
    /libgloss/=libgloss /picocrt/=libc /semihost/=libsemihost";

/// Indexes into the report's labels.
#[derive(Clone, Copy)]
pub struct Origin {
    pub file: usize,
    pub library: usize,
    pub rust_crate: usize,
}

pub struct Origins<'f> {
    section_is_code: Vec<bool>,
    declarations: Declarations,
    lines: SourceLines<'f>,
    labels: Labels,
    /// The labels of the file and the library, by the path in the debug data.
    known_paths: HashMap<String, (usize, usize)>,
}

#[derive(Default)]
struct Labels(HashMap<String, usize>);

impl Labels {
    fn index(&mut self, label: &str) -> usize {
        let next = self.0.len();
        self.0.get(label).copied().unwrap_or_else(|| *self.0.entry(label.into()).or_insert(next))
    }
}

impl<'f> Origins<'f> {
    pub fn new(firmware: &'f Firmware) -> Self {
        Self {
            section_is_code: firmware.sections.iter().map(|section| section.is_code()).collect(),
            declarations: Declarations::read(firmware),
            lines: SourceLines::new(firmware),
            labels: Labels::default(),
            known_paths: HashMap::default(),
        }
    }

    pub fn into_labels(self) -> Vec<String> {
        let mut labels = vec![String::new(); self.labels.0.len()];
        self.labels.0.into_iter().for_each(|(label, index)| labels[index] = label);
        labels
    }

    pub fn padding(&mut self) -> Origin {
        let label = self.labels.index(PADDING);
        Origin { file: label, library: label, rust_crate: label }
    }

    /// `name` is the piece's demangled name.
    pub fn find(&mut self, piece: &Piece, address: RunAddress, name: &str) -> Origin {
        if piece.kind == ItemKind::Padding {
            return self.padding();
        }
        let declared = piece.symbol.and_then(|symbol| {
            // Discarded code also claims address 0, so there the name must agree.
            let mut here = self.declarations.at(address).filter(|it| address.0 != 0 || it.declares(symbol));
            here.next().map(|declaration| declaration.source)
        });
        // The first search of the line tables reads them all, which a veneer would not repay.
        let may_be_code =
            self.section_is_code[piece.section] && piece.symbol.is_none_or(|it| it.is_function() && !it.is_veneer());
        // GCC sometimes records a function's prototype as its declaration, so a header is only the second choice.
        let source = match declared {
            Some(source) if !source.path.ends_with(".h") => declared,
            _ => may_be_code.then(|| self.lines.find(address)).flatten().or(declared),
        };
        let (archive, object) = piece.object.map(split_object).unzip();
        let (file, library) = match source.map(|source| source.path) {
            Some(path) if self.known_paths.contains_key(path) => self.known_paths[path],
            Some(path) => {
                let tidy = tidy_path(path);
                let labels = (self.labels.index(&tidy), self.labels.index(library_of(&tidy)));
                *self.known_paths.entry(path.into()).or_insert(labels)
            }
            None => {
                let file = object.map(Into::into).or(piece.file_name.map(String::from_utf8_lossy));
                (self.labels.index(file.as_deref().unwrap_or(UNKNOWN)), self.labels.index(UNKNOWN))
            }
        };
        let library = archive.map_or(library, |archive| self.labels.index(archive.unwrap_or(PROGRAM)));
        let rust_crate = piece.symbol.filter(|symbol| is_rust(symbol.name)).and_then(|_| crate_of(name));
        Origin { file, library, rust_crate: self.labels.index(rust_crate.unwrap_or(NOT_RUST)) }
    }
}

/// The file names of the archive and the member in `lib/libc.a(printf.o)`, or none and the path in `src/main.o`.
fn split_object(object: &str) -> (Option<&str>, &str) {
    match object.strip_suffix(')').and_then(|object| object.rsplit_once('(')) {
        Some((archive, member)) => (archive.rsplit(['/', '\\']).next(), member),
        None => (None, object),
    }
}

/// With forward slashes, and without `.` and `..`.
fn tidy_path(path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for (index, part) in path.split(['/', '\\']).enumerate() {
        match part {
            "." => {}
            "" if index > 0 => {}
            ".." if parts.last().is_some_and(|last| !matches!(*last, "" | "..")) => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

fn library_of(path: &str) -> &str {
    let folder_after = |marker: &str, skipped: usize| path.split_once(marker)?.1.split('/').nth(skipped);
    let has_folder = |folder: &str| path.contains(folder) || path.starts_with(&folder[1..]);
    let mut toolchains = LIBRARY_FOLDERS.split_ascii_whitespace().filter_map(|rule| rule.split_once('='));
    (folder_after("/registry/src/", 1))
        .or_else(|| folder_after("/library/", 0).filter(|_| path.ends_with(".rs")))
        .or_else(|| toolchains.find(|(folder, _)| has_folder(folder)).map(|(_, library)| library))
        .unwrap_or(PROGRAM)
}

fn is_rust(mangled: &[u8]) -> bool {
    mangled.starts_with(b"_R") || crate::gnu::view::legacy_rust_end(mangled).is_some()
}

/// The first segment of the first path in a name such as `<&T as core::fmt::Debug>::fmt`.
fn crate_of(name: &str) -> Option<&str> {
    let is_boundary = |letter: char| !letter.is_alphanumeric() && letter != '_';
    let mut before_paths = name.match_indices("::").filter_map(|(at, _)| name[..at].rsplit(is_boundary).next());
    let first = before_paths.next()?;
    // Only `core` may give methods to a built-in type, as in `<[T]>::len`.
    Some(if first.is_empty() { "core" } else { first })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn crates_come_from_the_first_path() {
        assert_eq!(crate_of("heapless::vec::Vec<T>::push"), Some("heapless"));
        assert_eq!(crate_of("<&T as core::fmt::Debug>::fmt"), Some("core"));
        assert_eq!(crate_of("<app::Led as hal::Pin>::set"), Some("app"));
        assert_eq!(crate_of("<[u8]>::len"), Some("core"));
        assert!(
            is_rust(b"_ZN4core3fmt5write17h0123456789abcdefE.llvm.1") && !is_rust(b"_ZN4uart17handle_interruptsEv")
        );
    }

    #[test]
    fn libraries_come_from_the_path() {
        assert_eq!(library_of(&tidy_path("/b/arm/newlib/libm/../../../newlib/libc/stdio/printf.c")), "libc");
        assert_eq!(library_of("/c/registry/src/index/heapless-0.8.0/src/vec.rs"), "heapless-0.8.0");
        assert_eq!(library_of("/rustc/1f/library/core/src/fmt/mod.rs"), "core");
        assert_eq!(library_of(&tidy_path(r"C:\work\library\uart\.\uart.c")), PROGRAM);
    }
}
