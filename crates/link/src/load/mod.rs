//! Loads the inputs and resolves their symbols, strictly from left to right.
//!
//! Order is meaning here: an archive supplies only what is needed when its turn comes, the order in which members
//! are pulled is their order in the image, and a script's assignments count from the script's place on the line.

mod archives;
mod common;
mod default_script;
mod early;
mod files;
mod format;
mod intermediate;
mod loaded;
mod requests;
mod resolve;

use barelink_diag::catalog::general::USAGE;
use barelink_diag::{Diagnostic, Result};

pub use default_script::default_script;
pub use loaded::{Duplicate, Loaded};

use crate::bytes::{Bytes, Hashed, Map, join};
use crate::ids::{FileId, SymbolId};
use crate::input::{FileName, Format, Machine, Object, Origin, SearchPath};
use crate::log::Log;
use crate::options::Options;
use archives::GroupEntry;
use early::EarlyValues;
use requests::{Request, Step};

struct Loader<'l> {
    options: &'l Options,
    log: &'l mut Log,
    loaded: Loaded,
    search: SearchPath,
    /// The format once it is known, and what fixed it.
    format: Option<(Format, String)>,
    comdats: Map<Hashed, (FileId, u32)>,
    library_by_path: Map<Bytes, usize>,
    /// How many of the wanted symbols were looked at, and those of them that were not settled then.
    open_symbols: (usize, Vec<SymbolId>),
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

pub fn load(options: &Options, log: &mut Log) -> Result<Loaded> {
    let mut loader = Loader {
        options,
        log,
        loaded: Loaded::default(),
        search: SearchPath::new(options.sysroot, &options.search_dirs),
        format: None,
        comdats: Map::default(),
        library_by_path: Map::default(),
        open_symbols: Default::default(),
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
}
