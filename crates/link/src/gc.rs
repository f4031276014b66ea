//! `--gc-sections`: which sections are live, and why.
//!
//! Liveness spreads from the roots along relocations. Unwind data runs the other way: it refers to code without
//! keeping it, and lives when its code does. Debug data follows its file.

use barelink_diag::catalog::general::USAGE;
use barelink_diag::catalog::link::DAMAGED_INPUT;
use barelink_diag::{Diagnostic, Result};
use barelink_image::elf::abi;

use crate::assign::Assignments;
use crate::bytes::{Bytes, Map, Set};
use crate::ids::{IdVec, SectionId, SymbolId};
use crate::input::{Flags, InputSection, Object, Role};
use crate::load::Loaded;
use crate::options::Options;
use crate::parallel;
use crate::pieces::Frames;
use crate::symbols::{Site, SlotSource};

const SECTIONS_IN_PART: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Nothing is collected, or sections of its kind never are.
    Always,
    Keep,
    /// It defines the entry point, or a symbol that an option or `EXTERN` names.
    Root(SymbolId),
    UsedBy(SectionId),
    /// It describes that section, or is in one group with it.
    Accompanies(SectionId),
}

pub struct Liveness(IdVec<SectionId, Option<Cause>>);

impl Liveness {
    #[inline]
    pub fn is_live(&self, id: SectionId) -> bool {
        self.0[id].is_some()
    }

    pub fn cause(&self, id: SectionId) -> Option<Cause> {
        self.0[id]
    }

    /// Takes in a section that was added after the others.
    pub(crate) fn admit(&mut self) {
        self.0.push(Some(Cause::Always));
    }

    /// Leaves out a section of the linker's own that turned out not to be needed.
    pub(crate) fn withdraw(&mut self, id: SectionId) {
        self.0[id] = None;
    }
}

struct Marker<'m> {
    loaded: &'m Loaded,
    live: Liveness,
    /// The sections whose references are followed next. They go in waves, so each chain of causes is a shortest one.
    pending: Vec<SectionId>,
    /// The sections that `__start_` and `__stop_` symbols enclose, until they are marked.
    enclosed: Map<Bytes, Vec<SectionId>>,
}

pub fn collect(options: &Options, loaded: &Loaded, assignments: &Assignments, frames: &Frames) -> Result<Liveness> {
    let sections = &loaded.inputs.sections;
    if !options.gc_sections {
        let is_live = |section: &InputSection| {
            section.is_candidate() && section.link.is_none_or(|link| sections[link].is_candidate())
        };
        return Ok(Liveness(sections.iter().map(|section| is_live(section).then_some(Cause::Always)).collect()));
    }
    if options.is_relocatable() && loaded.root_names(options).next().is_none() && !options.gc_keep_exported {
        return Err(Diagnostic::error(&USAGE, "--gc-sections with -r needs a root").help("name one with -e or -u"));
    }
    let mut marker = Marker {
        loaded,
        live: Liveness(IdVec::filled(None, sections.len())),
        pending: Default::default(),
        enclosed: Map::default(),
    };
    for slot in loaded.symbols.slots.iter().filter(|_| !options.start_stop_gc) {
        if let SlotSource::Start(name) | SlotSource::Stop(name) = slot.source {
            marker.enclosed.insert(name, Vec::new());
        }
    }
    let mut companions: Vec<_> = frames.companions(loaded).collect();
    marker.mark_root_symbols(options);
    for (id, section) in sections.entries() {
        if assignments.sections[id].keep {
            marker.mark(id, Cause::Keep);
        } else if is_always_live(section, options) {
            marker.mark(id, Cause::Always);
        }
        if section.link.is_none() && section.name == b"__patchable_function_entries" {
            let message =
                format!("--gc-sections cannot tell which function {} belongs to", loaded.inputs.describe(id, 0));
            return Err(Diagnostic::error(&DAMAGED_INPUT, message)
                .help("build it with a compiler that marks the section SHF_LINK_ORDER"));
        }
        companions.extend(section.link.map(|described| (described, id)));
        if !marker.enclosed.is_empty() && !section.name.starts_with(b".") {
            marker.enclosed.entry(section.name).and_modify(|members| members.push(id));
        }
    }
    companions.sort_unstable();
    marker.spread(&companions);
    let descriptions = parallel::map(&loaded.inputs.files, loaded.inputs.is_large(), |file| marker.descriptions(file));
    for id in descriptions.into_iter().flatten() {
        marker.live.0[id].get_or_insert(Cause::Always);
    }
    Ok(marker.live)
}

fn is_always_live(section: &InputSection, options: &Options) -> bool {
    matches!(section.role, Role::Made(_))
        || section.flags.has(Flags::RETAIN)
        || (section.kind == abi::SHT_NOTE && section.group.is_none() && section.link.is_none())
        || (options.is_relocatable()
            && matches!(section.kind, abi::SHT_INIT_ARRAY | abi::SHT_FINI_ARRAY | abi::SHT_PREINIT_ARRAY))
}

impl Marker<'_> {
    #[inline]
    fn mark(&mut self, id: SectionId, cause: Cause) {
        if !self.live.is_live(id) {
            self.live.0[id] = Some(cause);
            self.pending.push(id);
        }
    }

    #[inline]
    fn mark_site(&mut self, site: Site, cause: Cause) {
        match site {
            Site::Section(id) => self.mark(id, cause),
            Site::Slot(slot) => {
                let slot = &self.loaded.symbols.slots[slot];
                let enclosed = match slot.source {
                    SlotSource::Start(name) | SlotSource::Stop(name) => self.enclosed.remove(name),
                    _ => None,
                };
                enclosed.into_iter().flatten().chain(slot.alias).for_each(|id| self.mark(id, cause));
            }
            _ => {}
        }
    }

    fn mark_root_symbols(&mut self, options: &Options) {
        let (loaded, symbols) = (self.loaded, &self.loaded.symbols);
        let fallback_entry = loaded.entry_name(options).is_none().then_some(crate::layout::FALLBACK_ENTRY);
        let implicit =
            [options.init.unwrap_or(b"_init"), options.fini.unwrap_or(b"_fini")].into_iter().chain(fallback_entry);
        let named = loaded.root_names(options).chain(implicit).filter_map(|name| symbols.find(name));
        let has_gateways = loaded.inputs.made(crate::input::Made::SecureGateways).is_some();
        let exported = symbols.all.ids().take_while(|_| options.gc_keep_exported || has_gateways).filter(|&id| {
            (options.gc_keep_exported && matches!(symbols[id].other & 3, 0 | 3))
                || symbols[id].name.starts_with(crate::target::ENTRY_PREFIX)
        });
        for id in named.chain(exported) {
            self.mark_site(symbols.definition(id).site, Cause::Root(id));
        }
    }

    /// `companions` is sorted, and pairs a section with one that lives when it does.
    fn spread(&mut self, companions: &[(SectionId, SectionId)]) {
        let inputs = &self.loaded.inputs;
        let mut is_accompanied = IdVec::filled(false, inputs.sections.len());
        companions.iter().for_each(|pair| is_accompanied[pair.0] = true);
        // Marking runs on one thread, so it is left to the threads to find the few that cannot be in the output.
        let mut refused = Vec::new();
        while !self.pending.is_empty() {
            let wave = std::mem::take(&mut self.pending);
            let parts: Vec<_> = wave.chunks(SECTIONS_IN_PART).collect();
            let found = parallel::map(&parts, inputs.is_large(), |part| {
                inputs.warm(part, |_, section| [section.relocations().bytes]);
                let (mut reached, mut refused) = (Vec::new(), Vec::new());
                for &id in *part {
                    match inputs.sections[id].is_candidate() {
                        true => self.follow(id, if is_accompanied[id] { companions } else { &[] }, &mut reached),
                        false => refused.push(id),
                    }
                }
                (reached, refused)
            });
            for (reached, mut more) in found {
                reached.into_iter().for_each(|(site, cause)| self.mark_site(site, cause));
                refused.append(&mut more);
            }
        }
        refused.into_iter().for_each(|id| self.live.withdraw(id));
    }

    /// Adds what section `id` keeps alive, unless that is known to be live already.
    #[inline]
    fn follow(&self, id: SectionId, companions: &[(SectionId, SectionId)], reached: &mut Vec<(Site, Cause)>) {
        let Loaded { inputs, symbols, .. } = self.loaded;
        let section = &inputs.sections[id];
        let mut reach = |site, cause| match site {
            Site::Section(other) if self.live.is_live(other) => {}
            _ => reached.push((site, cause)),
        };
        if section.group.is_some()
            && !matches!(self.live.cause(id), Some(Cause::Accompanies(other)) if inputs.sections[other].group == section.group)
        {
            inputs.group_members(id).for_each(|member| reach(Site::Section(member), Cause::Accompanies(id)));
        }
        let first = companions.partition_point(|pair| pair.0 < id);
        for pair in companions[first..].iter().take_while(|pair| pair.0 == id) {
            reach(Site::Section(pair.1), Cause::Accompanies(id));
        }
        // A group's debug data comes along with its code, and is no reason to keep more.
        if section.role == Role::EhFrame || (section.role == Role::Debug && section.group.is_some()) {
            return;
        }
        let file = &inputs.files[section.file];
        let mut previous = 0;
        for relocation in section.relocations().iter() {
            if relocation.symbol != 0
                && std::mem::replace(&mut previous, relocation.symbol) != relocation.symbol
                && let Some(definition) = symbols.referent(file, relocation.symbol)
            {
                reach(definition.site, Cause::UsedBy(id));
            }
        }
    }

    /// The debug data and comments to keep: those of a file that contributes to the image.
    fn descriptions(&self, file: &Object) -> Vec<SectionId> {
        let (inputs, symbols) = (&self.loaded.inputs, &self.loaded.symbols);
        let contributes = file.sections().any(|id| {
            let section = &inputs.sections[id];
            self.live.is_live(id)
                && section.is_allocated()
                && section.kind != abi::SHT_NOTE
                && !matches!(section.role, Role::Made(_))
        });
        // After link-time optimisation, the types are described in files of their own, which others refer to.
        let is_debug = |id: SectionId| inputs.sections[id].role == Role::Debug && inputs.sections[id].group.is_none();
        let lends_debug_data = || {
            file.globals.iter().any(|&id| symbols[id].is_referenced && symbols[id].own.section().is_some_and(is_debug))
        };
        let keeps_all = contributes || lends_debug_data();
        // An assembler can give each code section its own `.debug_line.NAME`, which goes with the code.
        let is_split = file
            .sections()
            .any(|id| inputs.sections[id].role == Role::Debug && inputs.sections[id].name.starts_with(b".debug_line."));
        let dead_code = file
            .sections()
            .take_while(|_| is_split)
            .filter(|&id| inputs.sections[id].is_code() && !self.live.is_live(id));
        let dead_code: Set<_> = dead_code.map(|id| inputs.sections[id].name).collect();
        let is_wanted = |&id: &SectionId| {
            let section = &inputs.sections[id];
            let of_dead_code = || {
                let dot = section.name.iter().skip(1).position(|&byte| byte == b'.');
                dot.is_some_and(|dot| dead_code.contains(&section.name[dot + 1..]))
            };
            let describes = section.role == Role::Debug
                || (section.role == Role::Plain && !section.is_allocated() && section.relocations().is_empty());
            match section.group {
                _ if is_split && of_dead_code() => false,
                // A group of debug data alone, as -g3 makes for macros, may serve other files too.
                Some(_) => {
                    section.role == Role::Debug
                        && inputs.group_members(id).all(|member| !inputs.sections[member].is_allocated())
                }
                None => keeps_all && describes && section.link.is_none(),
            }
        };
        file.sections().filter(is_wanted).collect()
    }
}
