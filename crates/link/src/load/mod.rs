//! Loads the inputs and resolves their symbols, strictly from left to right.
//!
//! Order is meaning here: an archive supplies only what is needed when its turn comes, the order in which members
//! are pulled is their order in the image, and a script's assignments count from the script's place on the line.

mod archives;
mod common;
mod default_script;
mod early;
mod intermediate;
mod requests;
mod resolve;

use barelink_diag::catalog::general::USAGE;
use barelink_diag::catalog::link::{DAMAGED_INPUT, INCOMPATIBLE_INPUT, UNSUPPORTED};
use barelink_diag::{Diagnostic, Result};
use barelink_image::wrap_binary;

pub use default_script::default_script;

use crate::bytes::{Bytes, Hashed, Map, join, text};
use crate::ids::{FileId, SymbolId};
use crate::input::{
    Archive, FileName, Format, Inputs, Machine, Object, Origin, Parsed, SearchPath, is_archive, parse_object, read,
};
use crate::log::Log;
use crate::options::Options;
use crate::parallel;
use crate::script::Script;
use crate::symbols::{Definition, Site, Symbols};
use archives::{GroupEntry, Library};
use early::EarlyValues;
use requests::{Lookup, Request, Step};

/// Opening and parsing go to other threads when at least this many files are named in a row.
const PARALLEL_RUN: usize = 48;
/// How many files are parsed ahead of symbol resolution.
const BATCH: usize = 128;
const MAX_SCRIPT_DEPTH: usize = 32;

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
    redirects: Map<SymbolId, SymbolId>,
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
    fn hide_libraries(&mut self, options: &Options) {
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

struct Loader<'l> {
    options: &'l Options,
    log: &'l mut Log,
    loaded: Loaded,
    search: SearchPath,
    /// The format once it is known, and what fixed it.
    format: Option<(Format, String)>,
    comdats: Map<Hashed, (FileId, u32)>,
    library_by_path: Map<Bytes, usize>,
    open_groups: Vec<Vec<GroupEntry>>,
    visits: Vec<archives::Visit>,
    /// Each archive or group that was searched, with the id of the next file after it.
    searched: Vec<(GroupEntry, FileId)>,
    intermediates: intermediate::Intermediates,
    /// Files that a script names in a rule. Each is loaded once, where the rule or the command line first names it.
    rule_files: Map<Bytes, bool>,
    /// `-b binary` inputs wait for the format, which they cannot tell.
    raw_files: Vec<(usize, Bytes, Bytes)>,
    early: EarlyValues,
    script_depth: usize,
}

enum Opened {
    Object(Box<Parsed>),
    Other(Bytes),
}

fn open(path: Bytes, raw: bool) -> Result<Opened> {
    let data = read(path)?;
    // Text is a linker script. Anything else is parsed as an object, which says what is wrong with it.
    let is_binary = data.starts_with(b"\x7fELF") || data.iter().take(512).any(|&byte| byte == 0);
    if raw || is_archive(data) || !is_binary {
        return Ok(Opened::Other(data));
    }
    Ok(Opened::Object(Box::new(parse_object(FileName::plain(path), data)?)))
}

pub fn load(options: &Options, log: &mut Log) -> Result<Loaded> {
    let mut loader = Loader {
        options,
        log,
        loaded: Loaded::default(),
        search: SearchPath::new(options.sysroot, &options.search_dirs),
        format: None,
        comdats: Map::default(),
        library_by_path: Map::default(),
        open_groups: Vec::new(),
        searched: Vec::new(),
        visits: Vec::new(),
        intermediates: Default::default(),
        rule_files: Map::default(),
        raw_files: Vec::new(),
        early: EarlyValues::default(),
        script_depth: 0,
    };
    let (steps, needs_default_script) = loader.read_command_line()?;
    if loader.loaded.requested.is_empty() && loader.rule_files.is_empty() {
        return Err(Diagnostic::error(&USAGE, "no input files"));
    }
    loader.start(needs_default_script);
    loader.run(&steps)?;
    while !loader.open_groups.is_empty() {
        loader.close_group()?;
    }
    loader.loaded.format = loader.format.as_ref().map_or_else(|| loader.format_without_objects(), |known| known.0);
    loader.add_raw_files()?;
    loader.compile_intermediates()?;
    if needs_default_script {
        let text = default_script(loader.loaded.format, options).into_bytes().leak();
        let steps = loader.read_script(b"built-in script", text)?;
        loader.run(&steps)?;
    }
    loader.allocate_commons();
    loader.loaded.script.declare_missing_regions();
    loader.settle_script();
    loader.loaded.hide_libraries(options);
    let mut loaded = loader.loaded;
    log.diagnostics.append(&mut loaded.script.sources.warnings);
    Ok(loaded)
}

impl Loader<'_> {
    /// Sets up what holds from before the first input.
    fn start(&mut self, needs_default_script: bool) {
        let (options, loaded) = (self.options, &mut self.loaded);
        if let Some(machine) = options.machine.filter(|&machine| machine != Machine::Arm) {
            self.format = Some((Format { machine, big_endian: false }, "-m".into()));
        }
        let linker =
            loaded.inputs.files.add(Object::empty(FileName::plain(b"linker stubs"), Format::default(), Origin::Linker));
        loaded.inputs.order.push(linker);
        for &name in &options.wrapped {
            let [plain, wrapper, real] = [name, join(&[b"__wrap_", name]), join(&[b"__real_", name])]
                .map(|name| loaded.symbols.intern(Hashed::new(name)));
            loaded.redirects.extend([(plain, wrapper), (real, plain)]);
        }
        if needs_default_script && !options.is_relocatable() {
            loaded.script.entry.get_or_insert(b"_start");
        }
        self.need_roots();
    }

    fn need_roots(&mut self) {
        let is_address = |name: &[u8]| crate::options::number(name).is_some();
        for name in self.loaded.root_names(self.options).filter(|name| !is_address(name)).collect::<Vec<_>>() {
            let id = self.loaded.symbols.intern(Hashed::new(name));
            self.loaded.symbols.refer(id, None, false);
        }
    }

    fn format_without_objects(&self) -> Format {
        let Options { machine, big_endian, output_format, .. } = *self.options;
        let named = output_format.and_then(Format::from_name).or(self.loaded.script.elf_format(big_endian));
        named.unwrap_or(Format { machine: machine.unwrap_or_default(), big_endian: big_endian == Some(true) })
    }

    fn run(&mut self, mut steps: &[Step]) -> Result<()> {
        while let Some(step) = steps.first() {
            let run: Vec<Request> = steps.iter().map_while(|step| self.plain_file(step)).collect();
            steps = &steps[run.len().max(1)..];
            match *step {
                _ if !run.is_empty() => self.load_run(&run)?,
                Step::Input(request) => self.load_request(request)?,
                Step::Assign(id) => self.assign_early(id),
                Step::StartGroup => self.open_groups.push(Vec::new()),
                Step::EndGroup => self.close_group()?,
            }
        }
        Ok(())
    }

    /// The request of a step that needs no search, and so can be opened ahead of its turn.
    fn plain_file(&self, step: &Step) -> Option<Request> {
        match *step {
            Step::Input(request) if request.lookup == Lookup::Exact && !self.rule_files.contains_key(request.name) => {
                Some(request)
            }
            _ => None,
        }
    }

    /// Resolves each batch of files while other threads parse the next.
    fn load_run(&mut self, run: &[Request]) -> Result<()> {
        let threads = run.len() >= PARALLEL_RUN;
        let open_batch =
            |batch: &[Request]| parallel::map(batch, threads, |request| open(request.name, request.mode.raw));
        let mut batches = run.chunks(BATCH).peekable();
        let mut ready = batches.peek().map_or(Vec::new(), |batch| open_batch(batch));
        let mut is_first = true;
        while let Some(batch) = batches.next() {
            let (current, next) = (std::mem::take(&mut ready), batches.peek().copied().unwrap_or_default());
            let resolve = || {
                batch
                    .iter()
                    .zip(current)
                    .try_for_each(|(request, opened)| self.add_file(*request, request.name, opened?))
            };
            let outcome;
            (outcome, ready) = parallel::join(threads, resolve, || open_batch(next));
            outcome?;
            // Growing these by doubling would copy them, and touch twice the memory.
            if std::mem::take(&mut is_first) && run.len() > BATCH {
                let (sections, symbols, factor) =
                    (&mut self.loaded.inputs.sections, &mut self.loaded.symbols, run.len() / BATCH + 1);
                let expected = |so_far: usize| (so_far * factor).min(1 << 20);
                let count = sections.len();
                sections.reserve(expected(count));
                symbols.reserve(expected(symbols.all.len()) / 2);
            }
        }
        Ok(())
    }

    fn load_request(&mut self, request: Request) -> Result<()> {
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
    fn load_library(&mut self, request: Request) -> Result<()> {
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
                Opened::Other(data) if is_archive(data) => Archive::open(path, data)?.format(),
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

    fn note_opened(&mut self, request: Request, path: Bytes) {
        self.loaded.opened.push(path);
        if let Some(index) = request.mention {
            self.loaded.requested[index] = path;
        }
        if self.options.reports.trace > 0 {
            self.log.stdout.extend([path, b"\n"].concat());
        }
    }

    fn add_file(&mut self, request: Request, path: Bytes, opened: Opened) -> Result<()> {
        // The rule that names a file must match it, wherever the search found it.
        let name = if matches!(request.lookup, Lookup::Rule(_)) { request.name } else { path };
        if !matches!(opened, Opened::Other(data) if is_archive(data) && !request.mode.raw) {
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
            Opened::Other(data) if is_archive(data) => {
                let library = self.library(name, data)?;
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

    fn add_raw_files(&mut self) -> Result<()> {
        let format = self.loaded.format;
        for (earlier, (position, path, data)) in std::mem::take(&mut self.raw_files).into_iter().enumerate() {
            let object = wrap_binary(path, data, format.encoding(), format.machine.elf_number(), 0);
            self.add_object(parse_object(FileName::plain(path), object.leak())?, Origin::Named)?;
            self.loaded.inputs.order[position + earlier..].rotate_right(1);
        }
        Ok(())
    }

    fn check_format(&mut self, parsed: &Parsed, origin: Origin) -> Result<()> {
        let Object { name, format, .. } = parsed.object;
        if !parsed.is_relocatable && origin != Origin::JustSymbols {
            return Err(Diagnostic::error(
                &UNSUPPORTED,
                format!("`{name}` is an executable or a shared library, not an object"),
            )
            .help("to use the addresses of a linked image, pass it with --just-symbols"));
        }
        let mismatch = |wanted: &str, source: &str| {
            Err(Diagnostic::error(
                &INCOMPATIBLE_INPUT,
                format!("`{name}` is {}, but {source} asks for {wanted}", format.name()),
            )
            .help("give every compile and the link the same target flags"))
        };
        match &self.format {
            Some((wanted, source)) if *wanted != format => mismatch(wanted.name(), source),
            Some(_) => Ok(()),
            None if self.options.machine.is_some_and(|wanted| wanted != format.machine) => mismatch("ARM", "-m"),
            None if self.options.big_endian == Some(!format.big_endian) => {
                mismatch("the other byte order", "-EB or -EL")
            }
            None => {
                self.format = Some((format, format!("`{name}`")));
                Ok(())
            }
        }
    }
}
