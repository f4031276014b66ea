//! Places the sections that no rule names.
//!
//! An orphan joins the output section of its own name if there is one. Otherwise it gets a new one, after the
//! section that is most like it, whose regions and segments it takes. Later orphans of a class follow the earlier.

use barelink_diag::catalog::link::PLACEMENT;
use barelink_diag::{Diagnostic, Severity};
use barelink_image::elf::abi;
use barelink_script::ast::{self, Constraint, Expr, Query};

use super::sequence::{Position, Sequence};
use super::{Output, Plan, Traits};
use crate::assign::stays_apart;
use crate::bytes::{Bytes, Map, keep, text};
use crate::ids::{FileId, Id, IdVec, OutputId, SectionId};
use crate::input::{Flags, InputSection, Machine, Made, Role};
use crate::load::Loaded;
use crate::log::Log;
use crate::options::{Options, Orphans};
use crate::script::{Script, Statement};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Class {
    Code,
    Constants,
    ThreadData,
    Data,
    Zeroed,
    Note,
    Relocations,
    Unallocated,
}

impl Class {
    /// `None` for debug data, which goes to the very end.
    fn of(section: &InputSection, traits: Traits) -> Option<Self> {
        Some(match section.kind {
            _ if traits.has(Traits::DEBUG) => return None,
            _ if !traits.has(Traits::ALLOCATED) => Self::Unallocated,
            abi::SHT_NOTE => Self::Note,
            _ if traits.has(Traits::THREAD_LOCAL) => Self::ThreadData,
            abi::SHT_NOBITS => Self::Zeroed,
            _ if !traits.has(Traits::READ_ONLY) => Self::Data,
            abi::SHT_REL | abi::SHT_RELA => Self::Relocations,
            _ if traits.has(Traits::CODE) => Self::Code,
            _ => Self::Constants,
        })
    }

    fn usual_section(self) -> Option<Bytes> {
        Some(match self {
            Self::Code => b".text",
            Self::Constants => b".rodata",
            Self::ThreadData => b".tdata",
            Self::Data => b".data",
            Self::Zeroed => b".bss",
            Self::Note => b".interp",
            Self::Unallocated => b".comment",
            Self::Relocations => return None,
        })
    }
}

/// What an output section looks like to an orphan in search of a neighbour. An empty one goes by its name, unless the
/// script asks for its address.
fn apparent_traits(output: &Output, script: &Script) -> Traits {
    let stored = Traits::ALLOCATED | Traits::LOADED | Traits::CONTENTS;
    let usual = match output.name {
        _ if output.is_used() => return output.traits,
        b".text" => stored | Traits::READ_ONLY | Traits::CODE,
        b".rodata" | b".interp" => stored | Traits::READ_ONLY | Traits::DATA,
        b".tdata" => stored | Traits::DATA | Traits::THREAD_LOCAL,
        b".data" => stored | Traits::DATA,
        b".bss" => Traits::ALLOCATED,
        _ => return output.traits,
    };
    let mut is_asked_for = false;
    script.walk_expressions(&mut |part| {
        is_asked_for |= matches!(part, Expr::Query(Query::Addr | Query::LoadAddr, name) if name.text == output.name);
    });
    if is_asked_for { output.traits } else { usual }
}

type Anchor = (Position, OutputId);

#[derive(Clone, Copy, Default)]
struct ClassState {
    /// Remembered once it is found by name or as an exact match.
    anchor: Option<Anchor>,
    latest: Option<Position>,
}

struct Placer<'p, 's> {
    options: &'p Options,
    loaded: &'p Loaded,
    plan: &'p mut Plan,
    sequence: &'p mut Sequence<'s>,
    by_name: Map<Bytes, Vec<Anchor>>,
    classes: Map<Class, ClassState>,
    /// What the orphans of one name and type come to together, which decides where the first of them goes.
    joint_traits: Map<(Bytes, abi::SectionType, bool), Traits>,
    blank: &'static ast::OutputSection<'static>,
}

pub fn place(
    options: &Options,
    loaded: &Loaded,
    orphans: &[SectionId],
    plan: &mut Plan,
    sequence: &mut Sequence,
    log: &mut Log,
) {
    let mut by_name: Map<Bytes, Vec<Anchor>> = Map::default();
    for anchor in
        sequence.sections().filter(|anchor| plan.outputs[anchor.1].syntax.constraint != Some(Constraint::Special))
    {
        by_name.entry(plan.outputs[anchor.1].name).or_default().push(anchor);
    }
    let blank = keep(ast::OutputSection::default());
    let mut joint_traits = Map::default();
    for (_, section) in loaded.inputs.warmed(orphans, |section| [section.name]) {
        let traits = Traits::of(section);
        let joint = joint_traits.entry((section.name, section.kind, section.is_allocated())).or_insert(traits);
        *joint = joint.joined(traits);
    }
    let mut placer = Placer { options, loaded, plan, sequence, by_name, classes: Map::default(), joint_traits, blank };
    let mut adopted: IdVec<OutputId, Vec<SectionId>> = IdVec::default();
    // GNU ld adds the build id last to its first file, which on ARM is that of the veneers.
    let build_id = loaded.inputs.made(Made::BuildId).filter(|id| orphans.contains(id));
    let host = if loaded.format.machine == Machine::Arm { FileId::new(0) } else { loaded.inputs.host() };
    let is_hosted = |&id: &SectionId| loaded.inputs.sections[id].file == host;
    let (own, rest) = orphans.split_at(orphans.iter().rposition(is_hosted).map_or(0, |last| last + 1));
    let is_other = |id: &&SectionId| Some(**id) != build_id;
    let order: Vec<_> =
        own.iter().filter(is_other).chain(&build_id).chain(rest.iter().filter(is_other)).copied().collect();
    for (id, section) in loaded.inputs.warmed(&order, |section| [section.name]) {
        let is_own = matches!(section.role, Role::Made(_) | Role::Common);
        if options.orphans == Orphans::Discard && (!is_own || section.role == Role::Made(Made::Attributes)) {
            continue;
        }
        let output = placer.home_of(id);
        placer.plan.outputs[output].absorb(id, section);
        placer.plan.output_of[id] = Some(output);
        adopted.resize(placer.plan.outputs.len(), Vec::new());
        adopted[output].push(id);
        if matches!(options.orphans, Orphans::Warn | Orphans::Error) && !is_own {
            let severity = if options.orphans == Orphans::Warn { Severity::Warning } else { Severity::Error };
            let (name, file, home) =
                (text(section.name), loaded.inputs.file_of(id).name, text(placer.plan.outputs[output].name));
            let message = format!("orphan section `{name}` from `{file}` being placed in section `{home}`");
            log.add(
                Diagnostic::new(severity, &PLACEMENT, message)
                    .help(format!("name it in the script, as in `*({name})`")),
            );
        }
    }
    for (output, inputs) in adopted.entries().filter(|entry| !entry.1.is_empty()) {
        let part = plan.add_inputs(None, inputs);
        plan.outputs[output].parts.push(part);
    }
}

impl Placer<'_, '_> {
    fn home_of(&mut self, id: SectionId) -> OutputId {
        let sections = &self.loaded.inputs.sections;
        let (section, traits) = (&sections[id], Traits::of(&sections[id]));
        let name: Bytes = match (section.role, section.kind) {
            (Role::Common, _) if traits.has(Traits::THREAD_LOCAL) => b".tbss",
            (Role::Common, _) => b".bss",
            (Role::Made(_), abi::SHT_REL) => b".rel.dyn",
            (Role::Made(_), abi::SHT_RELA) => b".rela.dyn",
            _ => section.name,
        };
        let is_apart = self.options.unique_orphans || stays_apart(self.options, self.loaded, id);
        let namesakes = self.by_name.get(name).filter(|_| !is_apart).map_or(&[][..], Vec::as_slice);
        let outputs = namesakes.iter().map(|anchor| (anchor.1, &self.plan.outputs[anchor.1]));
        // In a partial link, an unwind index stays with the code that it describes.
        let described = |id: SectionId| sections[id].link.map(|link| self.plan.output_of[link]);
        let is_excluded = |id: SectionId| sections[id].flags.has(Flags::EXCLUDE);
        let fits = |output: &Output| {
            (output.traits == Traits::NONE
                || section.role == Role::Common
                || output.traits.agrees_with(traits, Traits::LOADED | Traits::ALLOCATED)
                    && (matches!(section.role, Role::Made(_))
                        || output.kind_for_orphans(self.loaded.format.machine) == section.kind))
                && (!self.options.is_relocatable()
                    || output
                        .first_input
                        .is_none_or(|first| described(first) == described(id) && is_excluded(first) == is_excluded(id)))
        };
        let existing = outputs
            .clone()
            .find(|entry| entry.1.is_used() && fits(entry.1))
            .or_else(|| outputs.rev().find(|entry| !entry.1.is_used()));
        if let Some((output, _)) = existing {
            return output;
        }

        let traits = match self.options.is_relocatable() {
            true => traits,
            false => self.joint_traits[&(section.name, section.kind, section.is_allocated())],
        };
        let mut output = Output { is_orphan: true, ..Output::new(name, self.blank) };
        if !traits.has(Traits::ALLOCATED) || self.options.is_relocatable() {
            output.fixed_address = Some(0);
        }
        // An option that gives the section an address also keeps it from joining its like.
        let class =
            Class::of(section, traits).filter(|_| !self.options.section_starts.iter().any(|start| start.0 == name));
        let (class, traits) = match class {
            Some(Class::Note) => self.class_of_note(traits),
            _ => (class, traits),
        };
        let mut after = self.sequence.end();
        if let Some(class) = class {
            let anchor = self.anchor(class, section, traits);
            if let Some((_, neighbour)) = anchor.filter(|_| traits.has(Traits::ALLOCATED)) {
                let neighbour = &self.plan.outputs[neighbour];
                (output.region, output.load_region, output.segments) =
                    (neighbour.region, neighbour.load_region, neighbour.segments);
            }
            if anchor.is_some() || class != Class::Unallocated {
                let anchor = anchor.map_or(Sequence::START, |anchor| anchor.0);
                after =
                    self.classes[&class].latest.unwrap_or_else(|| self.sequence.gap_after(anchor, &self.plan.outputs));
            }
        }
        if class == Some(Class::Note) {
            after = self.among_notes(section).unwrap_or(after);
        }
        let output = self.plan.outputs.add(output);
        let position = self.sequence.insert(after, Statement::Section(output));
        class.into_iter().for_each(|class| self.classes.entry(class).or_default().latest = Some(position));
        if !is_apart {
            self.by_name.entry(name).or_default().push((position, output));
        }
        output
    }

    /// The class that a note joins, and the traits by which it finds a neighbour.
    fn class_of_note(&self, traits: Traits) -> (Option<Class>, Traits) {
        let machine = self.loaded.format.machine;
        let is_present = |class: Class| {
            self.classes.get(&class).is_some_and(|state| state.anchor.is_some())
                || class.usual_section().is_some_and(|it| self.by_name.contains_key(it))
        };
        let is_first = self.options.dialect(Some(machine)).keeps_notes_with_constants()
            && !is_present(Class::Note)
            && !self.sequence.sections().any(|anchor| self.plan.outputs[anchor.1].is_loaded_note());
        if is_first && is_present(Class::Constants) {
            (Some(Class::Constants), traits)
        } else if is_first && is_present(Class::Code) {
            (Some(Class::Code), traits | Traits::CODE)
        } else {
            (Some(Class::Note), traits)
        }
    }

    /// Notes lie together in order of falling alignment, so that few segments cover them.
    fn among_notes(&self, note: &InputSection) -> Option<Position> {
        let (all, outputs): (Vec<_>, _) = (self.sequence.sections().collect(), &self.plan.outputs);
        let is_note = |anchor: &Anchor| outputs[anchor.1].is_loaded_note();
        let stricter =
            all.iter().rposition(|anchor| is_note(anchor) && outputs[anchor.1].alignment >= note.alignment());
        let before = stricter.or(all.iter().position(is_note)?.checked_sub(1));
        Some(self.sequence.gap_after(before.map_or(Sequence::START, |index| all[index].0), outputs))
    }

    fn anchor(&mut self, class: Class, section: &InputSection, traits: Traits) -> Option<Anchor> {
        let state = self.classes.entry(class).or_default();
        state.anchor = state.anchor.or_else(|| self.by_name.get(class.usual_section()?)?.first().copied());
        if state.anchor.is_some() || class == Class::Unallocated {
            return state.anchor;
        }
        let outputs = &self.plan.outputs;
        let machine = self.loaded.format.machine;
        if class == Class::Relocations {
            let last = |wanted: &dyn Fn(&Output) -> bool| {
                self.sequence.sections().filter(|anchor| wanted(&outputs[anchor.1])).last()
            };
            let read_only = Traits::ALLOCATED | Traits::READ_ONLY;
            return last(&|output| output.name.starts_with(b".rel"))
                .or_else(|| last(&|output| output.traits & read_only == read_only))
                .or_else(|| last(&|output| output.traits.has(Traits::ALLOCATED)));
        }
        // Sections of the orphan's own ELF type are tried first. Without another note, the build id comes first of all.
        let leads = class == Class::Note && section.role == Role::Made(Made::BuildId);
        let traits_of =
            |output: &Output| if leads { output.traits } else { apparent_traits(output, &self.loaded.script) };
        for same_type in [true, false].into_iter().take(if leads { 1 } else { 2 }) {
            let is_candidate =
                |output: &Output| !same_type || !output.is_used() || output.kind_for_orphans(machine) == section.kind;
            let candidates = self.sequence.sections().filter(|anchor| is_candidate(&outputs[anchor.1]));
            let candidates: Vec<_> = candidates.map(|anchor| (anchor, traits_of(&outputs[anchor.1]))).collect();
            let last_alike = |on: Traits| {
                candidates.iter().rfind(|candidate| candidate.1.agrees_with(traits, on)).map(|found| found.0)
            };
            let storage = Traits::CONTENTS | Traits::ALLOCATED | Traits::LOADED;
            state.anchor = last_alike(storage | Traits::READ_ONLY | Traits::CODE | Traits::THREAD_LOCAL);
            let similar = state.anchor.or_else(|| match class {
                _ if traits.has(Traits::CODE) => last_alike(storage | Traits::CODE | Traits::THREAD_LOCAL),
                _ if traits.has(Traits::READ_ONLY) => last_alike(storage | Traits::READ_ONLY),
                Class::ThreadData => {
                    let all: Vec<_> =
                        self.sequence.sections().map(|anchor| (anchor, traits_of(&outputs[anchor.1]))).collect();
                    thread_anchor(&all, traits)
                }
                Class::Zeroed => last_alike(Traits::ALLOCATED),
                _ => last_alike(storage | Traits::THREAD_LOCAL),
            });
            if similar.is_some() {
                return similar;
            }
        }
        None
    }
}

/// Thread-local sections must be adjacent, `.tdata` before `.tbss`; the first follows the last loaded section.
fn thread_anchor(candidates: &[(Anchor, Traits)], orphan: Traits) -> Option<Anchor> {
    let is_local = |candidate: &&(Anchor, Traits)| candidate.1.has(Traits::THREAD_LOCAL);
    let block = candidates.iter().skip_while(|candidate| !is_local(candidate)).take_while(is_local);
    let in_block = block.take_while(|candidate| orphan.is_thread_bss() || !candidate.1.is_thread_bss()).last();
    let before_block = candidates.iter().take_while(|candidate| !is_local(candidate));
    let is_stored =
        |candidate: &&(Anchor, Traits)| candidate.1.has(Traits::LOADED) && candidate.1.has(Traits::ALLOCATED);
    in_block.or_else(|| before_block.filter(is_stored).last()).map(|found| found.0)
}
