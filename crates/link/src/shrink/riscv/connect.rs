//! Finds every way into and out of each step, and gives up on the sections where one cannot be followed.

use barelink_image::elf::abi;
use barelink_isa::riscv::Op;

use super::NEARBY;
use super::program::Program;
use super::step::{Flow, Index, Step};
use crate::bytes::Map;
use crate::ids::SectionId;
use crate::input::{Relocation, Role};
use crate::shrink::debug::Handlers;
use crate::shrink::survey::has_ordinary_name;
use crate::shrink::work::Work;
use crate::target::riscv_types as types;

impl Program {
    pub(super) fn connect(&mut self, work: &Work, handlers: &Handlers) {
        let mut relaxable = Map::default();
        for position in 0..self.codes.len() {
            let file = work.section(self.codes[position].id).file;
            let has_marks = *relaxable.entry(file).or_insert_with(|| {
                let code = work.loaded.inputs.files[file].sections().filter(|&id| work.section(id).is_code());
                code.flat_map(|id| work.section(id).relocations().iter()).any(|it| it.kind == types::RELAX)
            });
            self.follow_transfers(work, position, has_marks);
        }
        for &user in &work.plan.inputs {
            if !matches!(work.section(user).role, Role::Debug | Role::EhFrame) && !handlers.tables.contains(&user) {
                self.note_addresses(work, user);
            }
        }
        for &(id, offset) in &handlers.landing_pads {
            let Some(position) = self.position(work, id) else { continue };
            match offset.and_then(|offset| self.find(position, offset)) {
                Some(pad) => self.steps[pad].is_entered = true,
                None => self.codes[position].is_rewritable = false,
            }
        }
        for code in &mut self.codes {
            let steps = &self.steps[code.steps.clone()];
            let shows_alignment =
                |[before, step]: &[Step; 2]| before.function != step.function && step.is_listed && step.offset % 4 == 0;
            code.is_rewritable &=
                !(has_hidden_entry(steps) || (code.may_hide_alignment && steps.array_windows().any(shows_alignment)));
        }
    }

    /// Finds where the direct transfers of a section go. `has_marks` is whether its file was made for relaxation.
    fn follow_transfers(&mut self, work: &Work, position: usize, has_marks: bool) {
        let (id, relocations) = (self.codes[position].id, self.codes[position].relocations);
        let mut is_sound = has_marks || self.is_relaxing;
        for index in self.codes[position].steps.clone() {
            let step = &self.steps[index];
            let relocation = step.relocation.get().and_then(|index| relocations.get(index));
            if !matches!(step.flow, Flow::Branch | Flow::Jump | Flow::Call(_)) {
                is_sound &= relocation.is_none_or(|relocation| !work.is_transfer(relocation.kind));
                continue;
            }
            let place = match relocation {
                None => Some((id, u64::from(step.offset).wrapping_add_signed(step.instruction.imm.into()))),
                Some(relocation) => work
                    .referent(id, &relocation)
                    .and_then(|(target, addend)| Some((target.section()?, target.value.wrapping_add_signed(addend)))),
            };
            let is_inside = place.is_some_and(|place| place.0 == id);
            let destination = place.and_then(|(section, offset)| {
                self.find(if is_inside { position } else { self.position(work, section)? }, offset)
            });
            let is_marked = step.relocation.get().is_some_and(|index| self.codes[position].is_marked(index));
            let is_pinned = step.length == 8 && has_marks && !is_marked;
            let is_jump = !is_pinned
                && relocation.is_none_or(|relocation| work.is_transfer(relocation.kind))
                && destination.is_some_and(|to| {
                    (is_inside && step.length < 8) || (step.length > 2 && self.is_nearby(work, index, to))
                });
            // Code that calls into its own middle is after its address, or keeps data there.
            let is_into_middle = |to: usize| self.function_of(to).steps.start != to;
            is_sound &= (is_jump || (relocation.is_some() && !(is_inside && is_pinned)))
                && !(is_inside && matches!(step.flow, Flow::Call(_)) && destination.is_some_and(is_into_middle));
            if let Some(other) = place.filter(|_| destination.is_none()).and_then(|it| self.position(work, it.0)) {
                self.codes[other].is_rewritable = false;
            }
            (self.steps[index].destination, self.steps[index].is_jump) = (Index::new(destination), is_jump);
            destination.into_iter().for_each(|to| self.steps[to].is_entered = true);
        }
        self.codes[position].is_rewritable &= is_sound;
    }

    /// Whether the distance between two steps is small, and can only get smaller.
    fn is_nearby(&self, work: &Work, from: usize, to: usize) -> bool {
        let output = |step: usize| work.plan.output_of[self.code_of(step).id].map(|id| &work.plan.outputs[id]);
        let is_together = output(from).zip(output(to)).is_some_and(|(a, b)| {
            std::ptr::eq(a, b) || (a.region == b.region && (a.is_orphan || b.is_orphan) && a.region.is_some())
        });
        is_together
            && self.steps[from].flow != Flow::Branch
            && self.steps[from].address.abs_diff(self.steps[to].address) < NEARBY
    }

    /// Notes the addresses of code that section `user` takes.
    fn note_addresses(&mut self, work: &Work, user: SectionId) {
        let is_code = work.section(user).is_code();
        let is_followed = is_code && self.position(work, user).is_some_and(|it| self.codes[it].is_rewritable);
        let is_new = |it: &Relocation| {
            !(work.is_remark(it.kind) || (is_followed && work.is_transfer(it.kind) && it.addend == 0))
        };
        for relocation in work.section(user).relocations().iter().filter(is_new) {
            let Some((target, addend)) = work.referent(user, &relocation) else { continue };
            let Some(id) = target.section().filter(|&id| work.section(id).is_code()) else { continue };
            let Some(position) = self.position(work, id) else { continue };
            let home = self.codes[position].id;
            let step = self.find(position, target.value.wrapping_add_signed(addend));
            // A symbol plus a distance would keep that distance.
            let mut is_sound = addend == 0 || target.kind == abi::STT_SECTION;
            match step {
                Some(index) if is_code && work.is_transfer(relocation.kind) => self.steps[index].is_entered = true,
                Some(index) => {
                    let function = self.function_of(index);
                    let has_computed_jump =
                        || self.steps[function.steps.clone()].iter().any(|it| it.flow == Flow::IndirectJump);
                    // Code that holds the address of its own label may compute others from it.
                    is_sound &= !is_code || (function.steps.start == index && !(user == home && has_computed_jump()));
                    // A table with a name of its own, such as one of fault fix-ups, means that very instruction.
                    is_sound &= function.steps.start == index || has_ordinary_name(work.section(user).name);
                    (self.steps[index].is_entered, self.steps[index].is_listed) = (true, true);
                    self.functions[self.steps[index].function as usize].is_pointed_at |= is_code;
                }
                // The end of the section is no step.
                None => is_sound &= !is_code && target.value.wrapping_add_signed(addend) == work.section(id).size,
            }
            self.codes[position].is_rewritable &= is_sound;
        }
    }
}

/// Whether there is code that nothing leads to. It is entered by counting bytes, as the jumps of a vector table are.
fn has_hidden_entry(steps: &[Step]) -> bool {
    let mut is_reached = true;
    steps.iter().any(|step| {
        is_reached |= step.is_entered;
        let is_hidden = !is_reached && !step.is_nop() && step.instruction.op != Op::Unimp;
        is_reached &= step.flow.goes_on();
        is_hidden
    })
}
