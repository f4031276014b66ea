//! Folds identical code and read-only data.
//!
//! Sections start in one class if their bytes and their relocations to everything else agree. A class is then split
//! wherever its members refer to different classes ([`equal_nodes`]); so functions that call each other fold too.
//! A function whose address has an identity is folded as well, but keeps a stub: one jump, at an address of its own.

use barelink_image::elf::abi;

use super::identity::{is_nameless, owner_of_jump_table, takes_identity};
use super::partition::equal_nodes;
use super::survey::{self, Survey};
use super::work::Work;
use super::{Fold, stubs};
use crate::bytes::{Map, Set};
use crate::ids::{IdVec, SectionId, SymbolId};
use crate::input::{Flags, Relocation, Role};
use crate::pieces::Edit;
use crate::symbols::Site;
use crate::tables::Demand;

/// Stubs lie just before their function, within the reach of the shortest jump.
const MAX_STUBS: usize = 50;

/// Who sees a section's address.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Seen {
    #[default]
    Never,
    /// Only as the start of its function, for which a stub can stand in.
    AtStart,
    Anyhow,
}

#[derive(PartialEq, Eq, Hash)]
enum Aim {
    /// Whatever the next of the section's edges leads to.
    Edge,
    Site(Site),
    Undefined(Option<SymbolId>),
}

#[derive(Default, PartialEq, Eq, Hash)]
struct Contents {
    traits: (Option<u32>, Flags, u8, bool, u32),
    bytes: Vec<u8>,
    /// The offset and type of each relocation, its target, the offset in that, and the Thumb bit.
    references: Vec<(u64, u32, Aim, u64, bool)>,
}

struct Folder<'f, 'w> {
    work: &'f Work<'w>,
    facts: &'f Survey,
    seen: IdVec<SectionId, Seen>,
    /// Each function's entries in `.ARM.exidx`.
    indexes: Map<SectionId, SectionId>,
    has_frame: Set<SectionId>,
    /// The position of each section that may have an equal.
    nodes: Map<SectionId, usize>,
}

pub fn fold(work: &mut Work, facts: &mut Survey) -> bool {
    let mut folder = Folder::new(work, facts);
    let mut classes = folder.classes();
    // Code comes first, because a function that stays must keep the jump table that leads back into it.
    classes.sort_by_key(|class| !work.section(class[0]).is_code());
    let Folder { seen, indexes, .. } = folder;
    let (mut stubs, mut stub_of, mut gone) = (Map::<_, Vec<_>>::default(), Map::default(), Set::default());
    for class in classes {
        let is_in_use = |table: SectionId| owner_of_jump_table(work, table).is_some_and(|owner| !gone.contains(&owner));
        let is_bound = |id: SectionId| facts[id].is_fixed || seen[id] == Seen::Anyhow || is_in_use(id);
        let Some(&kept) = class.iter().rev().max_by_key(|&&id| (is_bound(id), seen[id])) else { continue };
        let members: Vec<_> = class.into_iter().filter(|&id| id != kept && !is_bound(id)).collect();
        for id in members {
            let stub = match seen[id] {
                Seen::Never => None,
                _ if facts[kept].is_fixed || stubs.get(&kept).is_some_and(|all| all.len() == MAX_STUBS) => continue,
                _ => match stubs::add(work, facts, id, kept) {
                    None => continue,
                    stub => stub,
                },
            };
            stubs.entry(kept).or_default().extend(stub);
            stub_of.extend(stub.map(|stub| (id, stub)));
            work.loaded.shrunk.folds.push(Fold { section: id, into: kept });
            gone.extend([id].into_iter().chain(indexes.get(&id).copied()));
        }
    }
    stubs::redirect(work, facts, &stub_of);
    for Fold { section, into } in work.loaded.shrunk.folds.clone() {
        work.shapes.set(section, Edit { is_absent: true, same_as: Some(into), ..Edit::default() });
        work.set_relocations(section, []);
        if let Some(&index) = indexes.get(&section) {
            work.plan.output_of[index] = None;
            work.live.withdraw(index);
        }
    }
    work.insert(&stubs, true);
    work.edit_inputs(|list| list.retain(|id| !gone.contains(id)));
    work.refresh_frames();
    !gone.is_empty()
}

impl<'f, 'w> Folder<'f, 'w> {
    fn new(work: &'f Work<'w>, facts: &'f Survey) -> Self {
        let exported = |facts: &survey::Facts| if facts.is_exported { Seen::AtStart } else { Seen::Never };
        let seen = facts.iter().map(exported).collect();
        let mut folder =
            Self { work, facts, seen, indexes: Map::default(), has_frame: Set::default(), nodes: Map::default() };
        // Tables that the script discards count too: a build may read them, and put the addresses in a later link.
        let is_user = |&id: &SectionId| work.live.is_live(id) && work.section(id).role != Role::Debug;
        work.loaded.inputs.sections.ids().filter(is_user).for_each(|user| folder.note_uses(user));
        for (id, facts) in facts.entries().filter(|entry| entry.1.symbols.last().is_some_and(|last| last.offset > 0)) {
            if folder.seen[id] == Seen::AtStart || facts.is_exported {
                folder.seen[id] = Seen::Anyhow;
            }
        }
        folder
    }

    fn note_uses(&mut self, user: SectionId) {
        let (work, section) = (self.work, self.work.section(user));
        if section.kind == abi::SHT_ARM_EXIDX && work.plan.is_placed(user) {
            self.indexes.extend(section.link.map(|code| (code, user)));
        }
        for relocation in section.relocations().iter().filter(|relocation| relocation.symbol != 0) {
            let Some((target, addend)) = work.referent(user, &relocation) else { continue };
            let Some(id) = target.section() else { continue };
            if section.role == Role::EhFrame && work.plan.is_placed(user) {
                self.has_frame.insert(id);
            } else if takes_identity(work, self.facts, user, &relocation, (target, addend)) {
                let is_local = work.loaded.inputs.file_of(user).global(relocation.symbol).is_none();
                // The linker's own tables have already noted such a reference as it is.
                let is_in_table = is_local && is_tabled(work, &relocation);
                let is_start = target.value == 0 && addend == 0 && !is_in_table;
                self.seen[id] = self.seen[id].max(if is_start { Seen::AtStart } else { Seen::Anyhow });
            }
        }
    }

    /// The sets of equal sections.
    fn classes(&mut self) -> Vec<Vec<SectionId>> {
        let (work, facts) = (self.work, self.facts);
        // A record in `.eh_frame` that names an exception table says more than the code does.
        let has_handlers: Set<_> =
            work.frames.companions(work.loaded).filter(|pair| work.plan.is_placed(pair.1)).map(|pair| pair.0).collect();
        let is_candidate = |&id: &SectionId| {
            let section = work.section(id);
            let is_code = section.is_code() && !section.flags.has(Flags::WRITE) && !has_handlers.contains(&id);
            // The loader has been promised a relocation for each of its pointers.
            let is_relocated_on_loading = work.options.is_position_independent()
                && section.relocations().iter().any(|it| work.target.demand(it.kind) == Demand::Pointer);
            facts[id].is_open()
                && !is_relocated_on_loading
                && !section.data.is_empty()
                && work.shapes.edit(id).is_none()
                && (is_code || is_nameless(work, facts, id))
        };
        let mut candidates: Vec<_> = work.allocated().filter(is_candidate).collect();
        let (mut alike, outline) =
            (Map::default(), |id| (work.section(id).size, work.section(id).relocations().bytes.len()));
        candidates.iter().for_each(|&id| *alike.entry(outline(id)).or_insert(0) += 1);
        candidates.retain(|&id| alike[&outline(id)] > 1);
        self.nodes = candidates.iter().copied().zip(0..).collect();

        let (contents, edges): (Vec<_>, Vec<_>) = candidates.iter().map(|&id| self.describe(id)).unzip();
        let sections = |class: Vec<usize>| class.into_iter().map(|node| candidates[node]).collect();
        equal_nodes(contents, &edges).into_iter().map(sections).collect()
    }

    /// What must agree at once, and the sections whose classes must agree.
    fn describe(&self, id: SectionId) -> (Contents, Vec<usize>) {
        let (work, section) = (self.work, self.work.section(id));
        let flags = section.flags.only(Flags::CODE | Flags::PURE_CODE);
        let elf_flags = if work.is_arm() { 0 } else { work.loaded.inputs.file_of(id).elf_flags };
        let traits = (self.facts[id].zone, flags, section.alignment_log2, self.has_frame.contains(&id), elf_flags);
        let (mut contents, mut edges) = (Contents { traits, ..Contents::default() }, Vec::new());
        for part in [id].into_iter().chain(self.indexes.get(&id).copied()) {
            let base = contents.bytes.len();
            contents.bytes.extend_from_slice(work.section(part).data);
            for relocation in work.section(part).relocations().iter() {
                let (target, addend) = work.referent(part, &relocation).unwrap_or_default();
                if let Some(field) = contents.bytes[base..].get_mut(relocation.offset as usize..) {
                    work.target.store_addend(relocation.kind, 0, field);
                }
                let mut offset = target.value.wrapping_add_signed(addend);
                let aim = match target.site {
                    Site::Section(to) => match self.nodes.get(&to) {
                        Some(&node) if !takes_identity(work, self.facts, part, &relocation, (target, addend)) => {
                            edges.push(node);
                            Aim::Edge
                        }
                        _ => {
                            let skip = if target.kind == abi::STT_SECTION { addend.max(0) } else { 0 };
                            let (home, place) = work.shapes.locate(to, target.value.wrapping_add_signed(skip));
                            offset = place.wrapping_add_signed(addend - skip);
                            Aim::Site(Site::Section(home))
                        }
                    },
                    Site::Undefined => Aim::Undefined(work.loaded.inputs.file_of(part).global(relocation.symbol)),
                    site => Aim::Site(site),
                };
                let place = relocation.offset.wrapping_add(base as u64);
                contents.references.push((place, relocation.kind, aim, offset, target.thumb));
            }
        }
        (contents, edges)
    }
}

fn is_tabled(work: &Work, relocation: &Relocation) -> bool {
    match work.target.demand(relocation.kind) {
        Demand::Entry(_) => true,
        Demand::Pointer => work.options.is_position_independent(),
        _ => false,
    }
}
