//! Finds the files that the manifest names.

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use barelink_diag::{Diagnostic, Result};
use toml::Spanned;

use super::BUILD_FOLDER;
use crate::Manifest;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    C,
    Cpp,
    Assembly,
    /// An object file or archive, which goes to the link as it is.
    Linkable,
}

pub struct Sources {
    /// In the manifest's order, and by name within a folder.
    pub files: Vec<(String, Kind)>,
    /// Every file in the source and include folders.
    pub all: Vec<String>,
    pub script: String,
}

fn kind_of(path: &str) -> Option<Kind> {
    Some(match Path::new(path).extension()?.to_str()? {
        "c" => Kind::C,
        "cpp" | "cc" | "cxx" | "C" => Kind::Cpp,
        "s" | "S" => Kind::Assembly,
        "o" | "a" => Kind::Linkable,
        _ => return None,
    })
}

impl Sources {
    pub fn find(manifest: &Manifest) -> Result<Self> {
        let build = &manifest.build;
        let given = |value: &Spanned<String>| existing(manifest, value.get_ref(), Some(value.span()));
        let script = build.script.as_ref().map_or_else(|| existing(manifest, "link.ld", None), given)?;
        let seen = manifest.root.join(BUILD_FOLDER).canonicalize().into_iter().collect();
        let mut walk = Walk { root: &manifest.root, seen, found: Vec::new() };
        let mut files = Vec::new();
        let usual = [Spanned::new(0..0, "src".to_owned())];
        for entry in build.sources.as_deref().unwrap_or(&usual) {
            let span = build.sources.is_some().then(|| entry.span());
            let path = existing(manifest, entry.get_ref(), span.clone())?;
            let (start, is_folder) = (walk.found.len(), manifest.root.join(&path).is_dir());
            if !is_folder && kind_of(&path).is_none() {
                return Err(manifest.error(span, format!("`{path}` is not C, C++, assembly, an object or an archive")));
            }
            walk.visit(path)?;
            let found = walk.found[start..].iter().filter_map(|path| Some((path.clone(), kind_of(path)?)));
            // Objects in a folder are likely to be left over from another build.
            files.extend(found.filter(|(_, kind)| !is_folder || *kind != Kind::Linkable));
        }
        if files.is_empty() {
            let span = build.sources.as_ref().and_then(|sources| sources.first()).map(Spanned::span);
            return Err(manifest.error(span, "the project has no source files".into()));
        }
        build.include.iter().try_for_each(|folder| walk.visit(given(folder)?))?;
        Ok(Self { files, all: walk.found, script })
    }
}

fn existing(manifest: &Manifest, path: &str, span: Option<Range<usize>>) -> Result<String> {
    match manifest.root.join(path).metadata() {
        // A compiler would take the name for an option or a response file.
        Ok(_) if path.is_empty() || path.starts_with(['-', '@']) => Ok(format!("./{path}")),
        Ok(_) => Ok(path.into()),
        Err(error) => Err(manifest.error(span, format!("cannot use `{path}`: {error}"))),
    }
}

struct Walk<'a> {
    root: &'a Path,
    /// Nothing is visited twice, whether it is listed twice or a link leads back to it. The build folder counts as seen.
    seen: HashSet<PathBuf>,
    found: Vec<String>,
}

impl Walk<'_> {
    fn visit(&mut self, path: String) -> Result<()> {
        match self.root.join(&path).canonicalize() {
            Ok(real) => self.visit_real(path, real.is_dir(), real),
            Err(error) if kind_of(&path).is_some() => Err(Diagnostic::io("read", path.as_ref(), &error)),
            Err(_) => Ok(()),
        }
    }

    fn visit_real(&mut self, path: String, is_folder: bool, real: PathBuf) -> Result<()> {
        if !self.seen.insert(real.clone()) {
            return Ok(());
        }
        if !is_folder {
            self.found.push(path);
            return Ok(());
        }
        let describe =
            |entry: std::io::Result<std::fs::DirEntry>| entry.and_then(|it| Ok((it.file_name(), it.file_type()?)));
        let entries = real.read_dir().and_then(|entries| entries.map(describe).collect::<Result<Vec<_>, _>>());
        let mut entries = entries.map_err(|error| Diagnostic::io("read", path.as_ref(), &error))?;
        // Editors and macOS leave hidden files with a source's extension.
        entries.retain(|(name, _)| !name.as_encoded_bytes().starts_with(b"."));
        entries.sort_by(|one, other| one.0.cmp(&other.0));
        entries.into_iter().try_for_each(|(name, kind)| {
            let inner = format!("{}/{}", path.trim_end_matches('/'), name.display());
            // Resolving a path takes a system call for each of its parts.
            let is_plain = !kind.is_symlink() && name.to_str().is_some();
            if is_plain { self.visit_real(inner, kind.is_dir(), real.join(name)) } else { self.visit(inner) }
        })
    }
}
