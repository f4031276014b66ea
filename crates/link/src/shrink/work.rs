//! The link as the techniques edit it, and the trial layouts that measure each edit.

use barelink_diag::Result;
use barelink_image::elf::abi;
use barelink_image::elf::write::Encoder;

use crate::assign::Assignments;
use crate::bytes::{Bytes, Map};
use crate::gc::Liveness;
use crate::ids::{FileId, Id, SectionId};
use crate::input::{Flags, InputSection, Machine, Made, Relocation, Role};
use crate::layout::Layout;
use crate::load::Loaded;
use crate::log::Log;
use crate::options::Options;
use crate::pieces::{Frames, Shapes};
use crate::plan::{Part, Plan, Traits};
use crate::symbols::{Definition, Site};
use crate::tables::Tables;
use crate::target::Target;
use crate::view::{Context, View};

pub struct Work<'w> {
    pub options: &'w Options,
    pub loaded: &'w mut Loaded,
    pub assignments: &'w Assignments,
    pub live: &'w mut Liveness,
    pub plan: &'w mut Plan,
    pub frames: &'w mut Frames,
    pub tables: &'w Tables,
    /// Without what the target adds during a layout.
    pub shapes: &'w mut Shapes,
    pub target: &'w mut dyn Target,
}

/// The layout that the link would have if it ended here.
pub struct Trial {
    pub shapes: Shapes,
    pub layout: Layout,
    /// The bytes that the image stores.
    pub flash: u64,
    /// While the link has this edition, the target holds the decisions for this layout.
    edition: u32,
}

impl Work<'_> {
    pub fn is_arm(&self) -> bool {
        self.loaded.format.machine == Machine::Arm
    }

    pub fn section(&self, id: SectionId) -> &InputSection {
        &self.loaded.inputs.sections[id]
    }

    fn context(&self) -> Context<'_> {
        let Self { options, loaded, live, plan, frames, tables, .. } = self;
        Context { options, loaded, live, plan, frames, tables }
    }

    pub fn view<'v>(&'v self, trial: &'v Trial) -> View<'v> {
        View { context: self.context(), shapes: &trial.shapes, layout: &trial.layout }
    }

    /// `previous` has the shapes that the target's decisions belong to, if those still stand. Starting from them saves
    /// most rounds of relaxation.
    fn lay_out(&mut self, previous: Option<(Shapes, usize)>) -> Result<Trial> {
        let count = self.loaded.inputs.sections.len();
        let (mut shapes, known) = previous.unwrap_or_else(|| {
            self.target.restart();
            (Shapes::new(count), count)
        });
        (known..count).for_each(|_| shapes.admit());
        // Merged debug strings have millions of pieces, and move no address.
        for id in (0..count).map(SectionId::new) {
            if let Some(edit) = self.shapes.edit(id).filter(|_| self.section(id).is_allocated()) {
                shapes.set(id, edit.clone());
            }
        }
        let Self { options, loaded, live, plan, frames, tables, target, .. } = self;
        loaded.shrunk.edition += 1;
        let context = Context { options, loaded, live, plan, frames, tables };
        let layout = Layout::settle(context, &mut shapes, &mut **target, &mut Log::default())?;
        let is_stored = |traits: Traits| traits.has(Traits::ALLOCATED) && traits.has(Traits::CONTENTS);
        let flash = layout.outputs.iter().filter(|output| is_stored(output.traits)).map(|output| output.size).sum();
        Ok(Trial { shapes, layout, flash, edition: self.loaded.shrunk.edition })
    }

    /// Whether the target can go on from a trial. ARM cannot: its veneers only ever grow, and it warns as it adds them.
    fn can_resume(&self, trial: &Trial) -> bool {
        !self.is_arm() && trial.edition == self.loaded.shrunk.edition
    }

    pub fn fresh_trial(&mut self) -> Result<Trial> {
        self.lay_out(None)
    }

    pub fn update(&mut self, trial: &mut Trial) -> Result<()> {
        let previous = (std::mem::replace(&mut trial.shapes, Shapes::new(0)), trial.layout.addresses.len());
        *trial = self.lay_out(self.can_resume(trial).then_some(previous))?;
        Ok(())
    }

    /// Takes a new trial if it stores fewer bytes, and says whether it did. If not, the caller undoes its edit.
    pub fn try_to_improve(&mut self, trial: &mut Trial) -> bool {
        let previous = self.can_resume(trial).then(|| (trial.shapes.clone(), trial.layout.addresses.len()));
        self.lay_out(previous).ok().filter(|new| new.flash < trial.flash).map(|new| *trial = new).is_some()
    }

    /// Lets the link's own layout start from a trial.
    pub fn hand_over(&mut self, mut trial: Trial) {
        if !self.can_resume(&trial) {
            return self.target.restart();
        }
        for id in trial.layout.addresses.ids() {
            trial.shapes.take(id).into_iter().for_each(|edit| self.shapes.set(id, edit));
        }
    }

    /// The sections of code, in the plan's order.
    pub fn code(&self) -> impl Iterator<Item = SectionId> {
        self.allocated().filter(|&id| self.section(id).is_code())
    }

    /// The sections in memory, in the plan's order.
    pub fn allocated(&self) -> impl Iterator<Item = SectionId> {
        self.plan.inputs.iter().copied().filter(|&id| self.section(id).is_allocated())
    }

    /// What a relocation of section `user` names, and its addend.
    pub fn referent(&self, user: SectionId, relocation: &Relocation) -> Option<(Definition, i64)> {
        let definition = self.loaded.symbols.referent(self.loaded.inputs.file_of(user), relocation.symbol)?;
        Some((definition, self.target.addend(relocation, self.section(user).data)))
    }

    /// Whatever the relocations of section `user` name.
    pub fn sites_named(&self, user: SectionId) -> impl Iterator<Item = Site> {
        let (file, symbols) = (self.loaded.inputs.file_of(user), &self.loaded.symbols);
        self.section(user).relocations().iter().filter_map(move |it| Some(symbols.referent(file, it.symbol)?.site))
    }

    /// The other sections that relocations of the wanted types in `user` name.
    pub fn others_named(&self, user: SectionId, is_wanted: impl Fn(u32) -> bool) -> impl Iterator<Item = SectionId> {
        let file = self.loaded.inputs.file_of(user);
        let relocations = self.section(user).relocations().iter().filter(move |it| is_wanted(it.kind));
        relocations
            .filter_map(|it| self.loaded.symbols.referent(file, it.symbol)?.section())
            .filter(move |&id| id != user)
    }

    /// Puts each list of inputs through `edit`.
    pub fn edit_inputs(&mut self, mut edit: impl FnMut(&mut Vec<SectionId>)) {
        let old = std::mem::take(&mut self.plan.inputs);
        let mut list = Vec::new();
        for part in self.plan.outputs.iter_mut().flat_map(|output| &mut output.parts) {
            if let Part::Inputs(_, range) = part {
                list.extend_from_slice(&old[range.clone()]);
                edit(&mut list);
                *range = self.plan.inputs.len()..self.plan.inputs.len() + list.len();
                self.plan.inputs.append(&mut list);
            }
        }
    }

    /// Lists the `added` sections just before, or just after, the ones that they are filed under.
    pub fn insert(&mut self, added: &Map<SectionId, Vec<SectionId>>, is_before: bool) {
        self.edit_inputs(|list| {
            for id in std::mem::take(list) {
                list.extend((!is_before).then_some(id));
                list.extend(added.get(&id).into_iter().flatten());
                list.extend(is_before.then_some(id));
            }
        });
    }

    /// A new section in the output section of `neighbour`. The caller lists it among that section's inputs.
    pub fn add(&mut self, section: InputSection, neighbour: Option<SectionId>) -> SectionId {
        let id = self.loaded.inputs.attach(section);
        self.live.admit();
        self.shapes.admit();
        let output = neighbour.and_then(|neighbour| self.plan.output_of[neighbour]);
        self.plan.output_of.push(output);
        id
    }

    /// Adds a section that is not loaded, at the end of the output section of its name.
    pub fn add_unloaded(&mut self, section: InputSection) -> SectionId {
        let id = self.add(section, None);
        self.plan.append_unloaded(id, &self.loaded.inputs.sections[id]);
        id
    }

    /// A symbol index by which relocations of `file` can name `definition`.
    pub fn add_symbol(&mut self, file: FileId, definition: Definition) -> u32 {
        let file = &mut self.loaded.inputs.files[file];
        file.added_symbols.push(definition);
        file.symbol_count() + file.added_symbols.len() as u32 - 1
    }

    pub fn set_relocations(&mut self, id: SectionId, relocations: impl IntoIterator<Item = Relocation>) {
        self.set_encoded_relocations(id, self.encode_relocations(id, relocations));
    }

    fn has_addends(&self, id: SectionId) -> bool {
        !self.is_arm() || self.section(id).relocations().explicit_addends
    }

    /// A table of relocations for section `id`, as its file would hold it.
    pub fn encode_relocations(&self, id: SectionId, relocations: impl IntoIterator<Item = Relocation>) -> Vec<u8> {
        let (encoding, has_addends) = (self.loaded.format.encoding(), self.has_addends(id));
        let mut table = Encoder::new(encoding);
        table.bytes.reserve(self.section(id).relocations().bytes.len());
        for relocation in relocations {
            table.word(relocation.offset);
            table
                .word(u64::from(relocation.symbol) << if encoding.is_64 { 32 } else { 8 } | u64::from(relocation.kind));
            if has_addends {
                table.word(relocation.addend as u64);
            }
        }
        table.bytes
    }

    pub fn set_encoded_relocations(&mut self, id: SectionId, table: Vec<u8>) {
        let (encoding, has_addends) = (self.loaded.format.encoding(), self.has_addends(id));
        self.loaded.shrunk.edition += u32::from(self.section(id).is_code());
        self.loaded.inputs.sections[id].set_relocations(table.leak(), encoding, has_addends);
    }

    /// Edits `.eh_frame` anew, without the records of functions that are gone or folded.
    pub fn refresh_frames(&mut self) {
        let folds = &self.loaded.shrunk.folds;
        let outputs: Vec<_> = folds.iter().map(|fold| self.plan.output_of[fold.section].take()).collect();
        *self.frames = Frames::parse(self.loaded);
        self.frames.edit(self.loaded, self.plan, self.shapes);
        folds.iter().zip(outputs).for_each(|(fold, output)| self.plan.output_of[fold.section] = output);
    }
}

impl Definition {
    /// A plain label.
    pub(super) fn at(section: SectionId, value: u64) -> Self {
        Self { site: Site::Section(section), value, ..Self::default() }
    }
}

impl Shapes {
    /// A section, or what it was folded into.
    pub(super) fn survivor(&self, id: SectionId) -> SectionId {
        self.edit(id).and_then(|edit| edit.same_as).unwrap_or(id)
    }
}

/// A section with contents that come from here.
pub fn made(file: FileId, name: Bytes, flags: Flags, alignment: u64, data: Vec<u8>) -> InputSection {
    InputSection::new(file, name, abi::SHT_PROGBITS, flags, alignment, Role::Made(Made::Shrunk)).with_data(data.leak())
}
