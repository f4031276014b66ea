//! The folders of `-L` and `SEARCH_DIR`.

use barelink_diag::Diagnostic;
use barelink_diag::catalog::link::INPUT_NOT_FOUND;

use crate::bytes::{Bytes, join, text};
use crate::report::reproduce::locate;

#[derive(Default)]
pub struct SearchPath {
    sysroot: Bytes,
    dirs: Vec<Bytes>,
}

impl SearchPath {
    pub fn new(sysroot: Bytes, dirs: &[Bytes]) -> Self {
        let mut path = Self { sysroot, dirs: Vec::new() };
        dirs.iter().for_each(|dir| path.add(dir));
        path
    }

    pub fn add(&mut self, dir: Bytes) {
        self.dirs.push(self.under_sysroot(dir));
    }

    fn under_sysroot(&self, path: Bytes) -> Bytes {
        path.strip_prefix(b"=").or(path.strip_prefix(b"$SYSROOT")).map_or(path, |rest| join(&[self.sysroot, rest]))
    }

    /// The files called `name` in the folders, in order.
    pub fn in_folders<'s>(&'s self, name: &'s [u8]) -> impl Iterator<Item = Bytes> + 's {
        let paths = self.dirs.iter().map(move |dir| [dir, &b"/"[..], name].concat());
        paths.filter(|path| locate(path).is_file()).map(|path| &*path.leak())
    }

    /// `name` itself if it exists, else the first file of that name in the folders.
    pub fn find(&self, name: Bytes) -> Result<Bytes, Diagnostic> {
        let name = self.under_sysroot(name);
        let here = locate(name).metadata().is_ok_and(|found| !found.is_dir()).then_some(name);
        here.or_else(|| self.in_folders(name).next()).ok_or_else(|| self.not_found(&text(name)))
    }

    pub fn not_found(&self, what: &str) -> Diagnostic {
        let error = Diagnostic::error(&INPUT_NOT_FOUND, format!("cannot find `{what}`"));
        let dirs: Vec<_> = self.dirs.iter().map(|dir| text(dir)).collect();
        if dirs.is_empty() {
            error.help("name its folder with -L")
        } else {
            error.note(format!("searched:\n{}", dirs.join("\n")))
        }
    }
}
