//! The input sections that are not in the output, as GNU ld counts them: for the map, and for `--print-gc-sections`.

use crate::bytes::Bytes;
use crate::gc::Cause;
use crate::ids::{FileId, IdVec, SectionId};
use crate::input::{ATTRIBUTES, Flags, Group, InputSection, Made, Object, Role};
use crate::view::View;

const STACK_NOTE: Bytes = b".note.GNU-stack";

pub struct Leftover {
    pub file: FileId,
    pub name: Bytes,
    pub size: u64,
    /// The name of its section group.
    pub signature: Option<Bytes>,
    /// It was `--gc-sections` that removed it.
    pub is_garbage: bool,
}

pub struct Leftovers<'v> {
    view: &'v View<'v>,
    /// Whether the file has code or data that is live. Its build attributes then count as kept.
    contributes: IdVec<FileId, bool>,
    has_attributes: bool,
    /// A `KEEP` takes the attributes of every file.
    keeps_attributes: bool,
    discards_stack_notes: bool,
}

impl<'v> Leftovers<'v> {
    pub fn of(view: &'v View<'v>) -> Self {
        let inputs = &view.loaded.inputs;
        let counts = |id: SectionId| {
            let section = &inputs.sections[id];
            view.live.is_live(id) && section.is_allocated() && !matches!(section.role, Role::Made(_))
        };
        let contributes = inputs.files.iter().map(|file| !view.options.gc_sections || file.sections().any(counts));
        let attributes = inputs.made(Made::Attributes).filter(|&id| view.plan.is_placed(id));
        let script = &view.loaded.script;
        let discarding = script.rules.iter().filter(|rule| script.sections[rule.section].discards());
        Self {
            view,
            contributes: contributes.collect(),
            has_attributes: attributes.is_some(),
            keeps_attributes: attributes.is_some_and(|id| view.live.cause(id) == Some(Cause::Keep)),
            discards_stack_notes: discarding
                .flat_map(|rule| &rule.syntax.patterns)
                .any(|pattern| barelink_script::glob_matches(pattern.glob, STACK_NOTE)),
        }
    }

    /// The attribute sections that went into the output's.
    pub fn merged_attributes(&self) -> impl Iterator<Item = &'v InputSection> {
        let inputs = &self.view.loaded.inputs;
        let files = inputs
            .order
            .iter()
            .filter(|&&file| self.keeps_attributes || self.contributes[file])
            .map(|&file| &inputs.files[file]);
        files.filter_map(|file| {
            file.sections().rev().map(|id| &inputs.sections[id]).find(|section| is_attributes(section))
        })
    }

    /// In the order of the files, and of the sections in each.
    pub fn for_each(&self, files: &[FileId], mut visit: impl FnMut(Leftover)) {
        let inputs = &self.view.loaded.inputs;
        for &id in files {
            let file = &inputs.files[id];
            let mut groups = file.groups.iter().filter(|group| group.symbol.is_some()).peekable();
            let (mut sections, mut index) = (file.sections(), 0);
            for group in groups.by_ref() {
                let before = (index..group.index).filter(|&index| file.section(index).is_some()).count();
                sections.by_ref().take(before).filter_map(|id| self.section(file, id)).for_each(&mut visit);
                index = group.index;
                self.group(id, group).into_iter().for_each(&mut visit);
            }
            sections.filter_map(|id| self.section(file, id)).for_each(&mut visit);
        }
    }

    fn group(&self, file: FileId, group: &Group) -> Option<Leftover> {
        let (view, object) = (self.view, &self.view.loaded.inputs.files[file]);
        let is_garbage = object.members(group).all(|member| self.is_garbage(member));
        let signature = Some(group.signature.bytes);
        (is_garbage || !view.options.keeps_groups()).then_some(Leftover {
            file,
            name: b".group",
            size: group.size(),
            signature,
            is_garbage,
        })
    }

    fn is_garbage(&self, id: SectionId) -> bool {
        let section = &self.view.loaded.inputs.sections[id];
        match section.role {
            _ if section.is_allocated() => !self.view.live.is_live(id),
            Role::Consumed if section.flags.has(Flags::EXCLUDE) => false,
            // What only describes its file goes with that file.
            Role::Consumed | Role::Duplicate => !self.contributes[section.file],
            _ => !self.view.live.is_live(id),
        }
    }

    #[inline]
    fn section(&self, file: &Object, id: SectionId) -> Option<Leftover> {
        if self.view.plan.is_placed(id) {
            return None;
        }
        let section = &self.view.loaded.inputs.sections[id];
        let (contributes, is_garbage) = (self.contributes[section.file], self.is_garbage(id));
        let is_absorbed = match section.role {
            Role::Made(_) => true,
            Role::Consumed if is_attributes(section) => self.has_attributes && (contributes || self.keeps_attributes),
            Role::Consumed => section.name == STACK_NOTE && contributes && !self.discards_stack_notes,
            _ => false,
        };
        if is_absorbed {
            return None;
        }
        let group = section.group.map(|group| &file.groups[group as usize]).filter(|group| group.symbol.is_some());
        let size = if section.name.starts_with(b".gnu.warning") { 0 } else { section.size };
        let signature = group.map(|group| group.signature.bytes);
        Some(Leftover { file: section.file, name: section.name, size, signature, is_garbage })
    }
}

fn is_attributes(section: &InputSection) -> bool {
    section.kind == ATTRIBUTES && section.role == Role::Consumed
}

/// `--print-gc-sections`.
pub fn print(view: &View, out: &mut Vec<u8>) {
    let mut label = (None, String::new());
    Leftovers::of(view).for_each(&view.loaded.inputs.order, |leftover| {
        if leftover.is_garbage && leftover.size > 0 {
            if label.0 != Some(leftover.file) {
                label = (Some(leftover.file), view.loaded.inputs.files[leftover.file].name.to_string());
            }
            let signature = leftover.signature.filter(|_| leftover.name != b".group");
            let [open, signature, close] = signature.map_or([&[][..]; 3], |name| [b"[", name, b"]"]);
            let start = b"ld: removing unused section '";
            let parts = [start, leftover.name, open, signature, close, b"' in file '", label.1.as_bytes(), b"'\n"];
            parts.iter().for_each(|part| out.extend_from_slice(part));
        }
    });
}
