//! Finds and opens the file that a request names, and tells an object from an archive or a script.

use barelink_diag::catalog::link::DAMAGED_INPUT;
use barelink_diag::{Diagnostic, Result};
use barelink_image::wrap_binary;

use super::Loader;
use super::requests::{Lookup, Request, Step};
use crate::bytes::{Bytes, Set, text};
use crate::input::{Archive, FileName, Origin, Parsed, is_archive, parse_object, read};
use crate::parallel;

/// Opening and parsing go to other threads when at least this many files are named in a row.
pub const PARALLEL_RUN: usize = 48;
/// After this many files of a run, the size of the rest can be guessed.
const SAMPLE: usize = 128;
const MAX_SCRIPT_DEPTH: usize = 32;

pub enum Opened {
    Object(Box<Parsed>),
    Archive(Box<Archive>),
    /// A script, or raw data.
    Other(Bytes),
}

pub fn open(path: Bytes, raw: bool) -> Result<Opened> {
    let data = read(path)?;
    // Text is a linker script. Anything else is parsed as an object, which says what is wrong with it.
    let is_binary = data.starts_with(b"\x7fELF") || data.iter().take(512).any(|&byte| byte == 0);
    Ok(match () {
        () if !raw && is_archive(data) => Opened::Archive(Box::new(Archive::open(path, data)?)),
        () if !raw && is_binary => Opened::Object(Box::new(parse_object(FileName::plain(path), data)?)),
        () => Opened::Other(data),
    })
}

impl Loader<'_> {
    /// The request of a step that needs no search, and so can be opened ahead of its turn.
    pub(super) fn plain_file(&self, step: &Step) -> Option<Request> {
        match *step {
            Step::Input(request) if request.lookup == Lookup::Exact && !self.rule_files.contains_key(request.name) => {
                Some(request)
            }
            _ => None,
        }
    }

    /// Resolves each file while other threads parse the next ones.
    pub(super) fn load_run(&mut self, run: &[Request]) -> Result<()> {
        let (threads, mut seen) = (run.len() >= PARALLEL_RUN, Set::default());
        let is_shared = parallel::threads(threads) > 1;
        let files = run.iter().map(|request| {
            let is_library = request.name.ends_with(b".a") || request.name.ends_with(b".rlib");
            (*request, is_shared && is_library && !request.mode.whole_archive && seen.insert(request.name))
        });
        let opened = parallel::stream(files, threads, |(request, with_index)| {
            let mut opened = open(request.name, request.mode.raw)?;
            // If this fails, it fails again when the index is needed.
            if with_index && let Opened::Archive(archive) = &mut opened {
                _ = archive.read_index();
            }
            Ok(opened)
        });
        for (done, (request, opened)) in run.iter().zip(opened).enumerate() {
            let opened: Result<_> = opened;
            self.add_file(*request, request.name, opened?)?;
            // Growing these by doubling would copy them, and touch twice the memory.
            if done == SAMPLE {
                let (sections, symbols) = (&mut self.loaded.inputs.sections, &mut self.loaded.symbols);
                let expected = |so_far: usize| (so_far * (run.len() / SAMPLE + 1)).min(1 << 22);
                let count = sections.len();
                sections.reserve(expected(count));
                symbols.reserve(expected(symbols.all.len()) / 2);
            }
        }
        Ok(())
    }

    pub(super) fn load_request(&mut self, request: Request) -> Result<()> {
        if request.lookup != Lookup::Library
            && let Some(loaded) = self.rule_files.get_mut(request.name)
            && std::mem::replace(loaded, true)
        {
            return Ok(());
        }
        let path = match request.lookup {
            Lookup::Exact | Lookup::JustSymbols => request.name,
            Lookup::Library => return self.load_library(request),
            Lookup::Search(span) | Lookup::Rule(span) => self
                .search
                .find(request.name)
                .map_err(|error| error.at(self.loaded.script.sources.excerpt(span, "named here")))?,
        };
        self.add_file(request, path, open(path, request.mode.raw)?)
    }

    /// Takes the first library of the name that is for this target: a multilib folder may come after another's.
    pub(super) fn load_library(&mut self, request: Request) -> Result<()> {
        let file_name =
            request.name.strip_prefix(b":").map_or_else(|| [b"lib", request.name, b".a"].concat(), <[u8]>::to_vec);
        let mut skipped = Vec::new();
        for nth in 0.. {
            let Some(path) = self.search.in_folders(&file_name).nth(nth) else { break };
            let opened = match self.library_by_path.get(path) {
                Some(&library) => return self.use_library(request, library),
                None => open(path, request.mode.raw)?,
            };
            let format = match &opened {
                Opened::Archive(archive) => archive.format(),
                _ => None,
            };
            match (format, &self.format) {
                // Only the architecture counts: Debian's RV32 `libm.a` starts with an unused RV64 member.
                (Some(format), Some((wanted, _))) if format.machine.elf_number() != wanted.machine.elf_number() => {
                    skipped.push(format!("skipped `{}`, which is {}", text(path), format.name()))
                }
                _ => return self.add_file(request, path, opened),
            }
        }
        Err(skipped.into_iter().fold(self.search.not_found(&format!("-l{}", text(request.name))), Diagnostic::note))
    }

    pub(super) fn note_opened(&mut self, request: Request, path: Bytes) {
        self.loaded.opened.push(path);
        if let Some(index) = request.mention {
            self.loaded.requested[index] = path;
        }
        if self.options.reports.trace > 0 {
            self.log.stdout.extend([path, b"\n"].concat());
        }
    }

    pub(super) fn add_file(&mut self, request: Request, path: Bytes, opened: Opened) -> Result<()> {
        // The rule that names a file must match it, wherever the search found it.
        let name = if matches!(request.lookup, Lookup::Rule(_)) { request.name } else { path };
        if !matches!(opened, Opened::Archive(_)) {
            self.note_opened(request, path);
        }
        match opened {
            Opened::Object(mut parsed) if request.lookup == Lookup::JustSymbols => {
                parsed.drop_contents();
                self.add_object(*parsed, Origin::JustSymbols)
            }
            Opened::Object(mut parsed) => {
                parsed.object.name.path = name;
                self.add_object(*parsed, Origin::Named)
            }
            Opened::Other(data) if request.mode.raw => {
                self.raw_files.push((self.loaded.inputs.order.len(), name, data));
                Ok(())
            }
            Opened::Archive(mut archive) => {
                archive.members.path = name;
                let library = self.library(*archive);
                self.use_library(request, library)
            }
            Opened::Other([]) if path.ends_with(b".o") || path.ends_with(b".obj") => {
                Err(Diagnostic::error(&DAMAGED_INPUT, format!("`{}` is empty", text(path)))
                    .help("delete it and build again"))
            }
            Opened::Other(data) => self.load_implicit_script(path, data),
        }
    }

    fn load_implicit_script(&mut self, path: Bytes, data: Bytes) -> Result<()> {
        if self.script_depth == MAX_SCRIPT_DEPTH {
            let message =
                format!("`{}` is nested more than {MAX_SCRIPT_DEPTH} scripts deep; does it name itself?", text(path));
            return Err(Diagnostic::error(&barelink_diag::catalog::link::SCRIPT_LIMIT, message));
        }
        let as_script = |error: Diagnostic| {
            error.note(format!("`{}` is no object or archive, so it was read as a script", text(path)))
        };
        let steps = self.read_script(path, data).map_err(as_script)?;
        self.need_roots();
        self.script_depth += 1;
        self.run(&steps)?;
        self.script_depth -= 1;
        Ok(())
    }

    pub(super) fn add_raw_files(&mut self) -> Result<()> {
        let format = self.loaded.format;
        for (earlier, (position, path, data)) in std::mem::take(&mut self.raw_files).into_iter().enumerate() {
            let object = wrap_binary(path, data, format.encoding(), format.machine.elf_number(), 0);
            self.add_object(parse_object(FileName::plain(path), object.leak())?, Origin::Named)?;
            self.loaded.inputs.order[position + earlier..].rotate_right(1);
        }
        Ok(())
    }
}
