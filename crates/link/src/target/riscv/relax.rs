//! Relaxation: shortening the long sequences that the compiler emits where the final addresses allow it.
//!
//! Each round decides every spot afresh from the latest addresses, so the last round, which changes nothing, has
//! checked them all exactly. Removing bytes can also lengthen a distance, through alignment. A spot that has to grow
//! again a second time keeps that length, which makes the rounds end.

use super::types::{self, destination, upper_part};
use super::{Registers, attributes};
use crate::ids::SectionId;
use crate::input::{Flags, InputSection, Relocation, word_at};
use crate::layout::Placed;
use crate::parallel;
use crate::pieces::Edit;
use crate::shrink::Jump;
use crate::symbols::{Definition, Site};
use crate::target::fits_signed;
use crate::view::{Missing, View};

pub const GLOBAL_POINTER: &[u8] = b"__global_pointer$";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// `auipc` and `jalr`; it may become `c.j` or `c.jal` if compressible.
    Call { compressible: bool },
    /// `lui` or `auipc`. It may go if `removable`; a `lui` may become `c.lui` if compressible.
    Upper { removable: bool, compressible: bool },
    /// The `lui` or the `add` that build an offset from tp.
    Thread,
    /// Padding, of which only what the alignment needs stays.
    Align,
    /// One of the section's jumps under `--shrink`, by [`Spot::index`]. Its length is in the addend.
    Jump,
}

struct Spot {
    target: Definition,
    addend: i64,
    /// Which of the section's relocations it is.
    index: u32,
    offset: u32,
    saved: u32,
    /// How far below and above the target the instructions that use an upper part reach.
    spread: [i16; 2],
    form: Form,
    setbacks: u8,
}

struct Code {
    id: SectionId,
    /// In order of offset.
    spots: Vec<Spot>,
    /// Its offset in its output section before any padding was cut.
    first_offset: u64,
}

/// The sections with spots, by id. `None` before the first round.
#[derive(Default)]
pub struct Relaxation(Option<Vec<Code>>);

/// The decisions for one section.
#[derive(Clone, Copy)]
pub struct Savings<'s>(&'s [Spot]);

impl Savings<'_> {
    /// How many bytes were removed from the sequence of this relocation.
    pub fn of(self, index: usize, relocation: &Relocation) -> u32 {
        let first = self.0.partition_point(|spot| u64::from(spot.offset) < relocation.offset);
        let mut here = self.0[first..].iter().take_while(|spot| u64::from(spot.offset) == relocation.offset);
        here.find(|spot| spot.index as usize == index).map_or(0, |spot| spot.saved)
    }

    /// Each padding that was cut: its input offset, and the bytes left of it.
    pub fn paddings(self) -> impl Iterator<Item = (u64, usize)> {
        let cut = self.0.iter().filter(|spot| spot.form == Form::Align && spot.saved > 0);
        cut.map(|spot| (spot.offset.into(), spot.addend as usize - spot.saved as usize))
    }
}

/// Whether the assembler allows relocation `index` to be relaxed.
pub fn is_marked(view: &View, section: &InputSection, index: usize) -> bool {
    !view.options.no_relax && section.relocations().get(index + 1).is_some_and(|next| next.kind == types::RELAX)
}

/// Whether an access to `target` may go through gp or address zero.
///
/// As in GNU ld, code and merged constants never do: start-up code takes such addresses before it has set gp.
pub fn may_rebase(view: &View, target: &Definition, is_pc_relative: bool) -> bool {
    let is_movable = |id| {
        let section: &InputSection = &view.loaded.inputs.sections[id];
        section.is_code() || (section.flags.has(Flags::MERGE) && !view.loaded.shrunk.has_moved_gp)
    };
    !(view.options.is_position_independent() || is_pc_relative && target.section().is_some_and(is_movable))
}

impl Relaxation {
    pub fn savings(&self, view: &View, id: SectionId) -> Savings<'_> {
        let all = self.0.as_deref().filter(|_| view.loaded.inputs.sections[id].is_code()).unwrap_or_default();
        Savings(all.binary_search_by_key(&id, |code| code.id).map_or(&[], |position| &all[position].spots))
    }

    pub fn step(&mut self, view: &View, registers: Registers) -> Vec<(SectionId, Edit)> {
        let inputs = &view.loaded.inputs;
        let all = self.0.get_or_insert_with(|| {
            let is_code = |id: SectionId| {
                inputs.sections[id].is_code() && view.plan.is_placed(id) && inputs.sections[id].size < 1 << 31
            };
            let code = inputs.select(is_code);
            let mut all = parallel::map(&code, inputs.is_large(), |&id| Code {
                id,
                spots: find_spots(view, id, registers),
                first_offset: view.layout.addresses[id].wrapping_sub(output_of(view, id).map_or(0, |it| it.address.0)),
            });
            all.retain(|code| !code.spots.is_empty());
            all
        });
        parallel::map_mut(all, inputs.is_large(), |code| code.decide(view, registers))
            .into_iter()
            .flatten()
            .map(|changed| *changed)
            .collect()
    }
}

fn output_of<'v>(view: &View<'v>, id: SectionId) -> Option<&'v Placed> {
    Some(&view.layout.outputs[view.plan.output_of[id]?])
}

fn find_spots(view: &View, id: SectionId, registers: Registers) -> Vec<Spot> {
    let (section, file) = (&view.loaded.inputs.sections[id], view.loaded.inputs.file_of(id));
    let can_compress = file.elf_flags & attributes::COMPRESSED != 0;
    let register_at = |offset: u64| {
        Some(destination(word_at(section.data.get(usize::try_from(offset).ok()?..)?.get(..4)?, 0, false)))
    };
    let (mut spots, mut lower_parts) = (Vec::new(), Vec::new());
    for (index, relocation) in section.relocations().iter().enumerate() {
        let marked = || is_marked(view, section, index);
        let form = match relocation.kind {
            types::ALIGN => Form::Align,
            types::CALL | types::CALL_PLT if marked() => {
                let link = register_at(relocation.offset.saturating_add(4));
                Form::Call {
                    compressible: can_compress
                        && (link == Some(types::ZERO) || (link == Some(types::RA) && !registers.is_64)),
                }
            }
            types::HI20 | types::PCREL_HI20 if marked() => {
                let register = register_at(relocation.offset).unwrap_or(types::GP);
                let compressible =
                    can_compress && relocation.kind == types::HI20 && !matches!(register, types::ZERO | types::SP);
                // The sequence that loads gp cannot itself go through gp.
                Form::Upper { removable: register != types::GP, compressible }
            }
            types::TPREL_HI20 | types::TPREL_ADD if marked() => Form::Thread,
            types::LO12_I
            | types::LO12_S
            | types::PCREL_LO12_I
            | types::PCREL_LO12_S
            | types::TPREL_LO12_I
            | types::TPREL_LO12_S => {
                lower_parts.push((relocation, marked()));
                continue;
            }
            _ => continue,
        };
        let Some(target) = view.referent(file, relocation.symbol) else { continue };
        let spot = Spot {
            target,
            addend: relocation.addend,
            index: index as u32,
            offset: relocation.offset as u32,
            saved: 0,
            spread: [0; 2],
            form,
            setbacks: 0,
        };
        if relocation.addend >= 0 || form != Form::Align {
            spots.extend(relocation.offset.checked_add(spot.length()).filter(|&end| end <= section.size).map(|_| spot));
        }
    }
    let jumps = (0..).zip(view.loaded.shrunk.jumps(id)).filter(|(_, jump)| jump.is_elastic());
    spots.extend(jumps.map(|(index, &Jump { offset, length, .. })| Spot {
        target: Definition::default(),
        addend: length.into(),
        index,
        offset,
        saved: 0,
        spread: [0; 2],
        form: Form::Jump,
        setbacks: 0,
    }));
    spots.sort_by_key(|spot| (spot.offset, spot.length()));
    // Only damaged input has sequences that overlap.
    spots.dedup_by(|later, earlier| u64::from(later.offset) < u64::from(earlier.offset) + earlier.length());
    pair_with_lower_parts(view, id, &mut spots, lower_parts);
    spots
}

/// An upper part can go only if every instruction that adds a lower part to it can be rebased.
fn pair_with_lower_parts(view: &View, id: SectionId, spots: &mut [Spot], mut lower_parts: Vec<(Relocation, bool)>) {
    let (section, file) = (&view.loaded.inputs.sections[id], view.loaded.inputs.file_of(id));
    // A pc-relative one names the place of its upper part. The others name the target, with an addend close by.
    lower_parts.retain(|(relocation, _)| {
        let is_pc_relative = matches!(relocation.kind, types::PCREL_LO12_I | types::PCREL_LO12_S);
        if is_pc_relative
            && let Some(label) = file.symbol(relocation.symbol).filter(|_| relocation.addend != 0)
            && let Ok(position) = spots.binary_search_by_key(&label.value, |spot| spot.offset.into())
        {
            spots[position].widen(relocation.addend);
        }
        !is_pc_relative
    });
    lower_parts.sort_unstable_by_key(|(relocation, marked)| (relocation.symbol, relocation.addend, *marked));
    lower_parts.dedup_by_key(|(relocation, _)| (relocation.symbol, relocation.addend));
    for spot in spots.iter_mut().filter(|spot| matches!(spot.form, Form::Upper { .. } | Form::Thread)) {
        let Some(upper) = section.relocations().get(spot.index as usize) else { continue };
        let mut allowed = spot.form == Form::Thread || may_rebase(view, &spot.target, upper.kind == types::PCREL_HI20);
        if upper.kind != types::PCREL_HI20 {
            // Sharing an upper part is sound only within the target's alignment.
            let window = spot
                .target
                .section()
                .map_or(0, |target| view.loaded.inputs.sections[target].alignment())
                .clamp(8, 2048) as i64;
            let first = lower_parts.partition_point(|(lower, _)| {
                (lower.symbol, lower.addend) <= (upper.symbol, upper.addend.saturating_sub(window))
            });
            let is_partner = |(lower, _): &&(Relocation, bool)| {
                lower.symbol == upper.symbol && lower.addend < upper.addend.saturating_add(window)
            };
            for (lower, marked) in lower_parts[first..].iter().take_while(is_partner) {
                allowed &= marked;
                spot.widen(lower.addend - upper.addend);
            }
        }
        match &mut spot.form {
            Form::Upper { removable, .. } => *removable &= allowed,
            _ if !allowed => spot.setbacks = FROZEN,
            _ => {}
        }
    }
}

/// The number of setbacks after which a spot may no longer shrink.
const FROZEN: u8 = 2;

impl Spot {
    fn length(&self) -> u64 {
        match self.form {
            Form::Call { .. } => 8,
            Form::Upper { .. } | Form::Thread => 4,
            Form::Align | Form::Jump => self.addend as u64,
        }
    }

    fn widen(&mut self, distance: i64) {
        let distance = distance.clamp(i16::MIN.into(), i16::MAX.into()) as i16;
        self.spread = [self.spread[0].min(distance), self.spread[1].max(distance)];
    }

    /// The most bytes, up to `limit`, that can go if the sequence is at `place`.
    #[inline]
    fn best(&self, view: &View, registers: Registers, place: u64, limit: u32) -> u32 {
        let address = match view.address(&self.target, self.addend) {
            Ok(address) => address,
            Err(Missing::Undefined) if self.target.site == Site::Undefined && self.form != Form::Thread => {
                self.addend as u64
            }
            Err(_) => return 0,
        };
        let ends = self.spread.map(|distance| address.wrapping_add_signed(distance.into()));
        let first_of = |choices: [(u32, bool); 2]| {
            choices.into_iter().find(|&(saved, possible)| possible && saved <= limit).map_or(0, |choice| choice.0)
        };
        match self.form {
            Form::Call { compressible } => {
                let distance = registers.signed(address.wrapping_sub(place));
                let is_near_zero =
                    fits_signed(registers.signed(address), 12) && !view.options.is_position_independent();
                first_of([
                    (6, compressible && fits_signed(distance, 12)),
                    (4, fits_signed(distance, 21) || is_near_zero),
                ])
            }
            Form::Upper { removable, compressible } => {
                let upper = upper_part(registers.signed(address));
                let is_near = removable && ends.iter().all(|&end| registers.near(end).is_some());
                first_of([(4, is_near), (2, compressible && upper != 0 && fits_signed(upper, 18))])
            }
            _ => {
                let is_near =
                    ends.iter().all(|end| fits_signed(end.wrapping_sub(view.layout.thread_block_start()) as i64, 12));
                first_of([(4, is_near), (0, true)])
            }
        }
    }
}

impl Code {
    /// The section's new shape, if it has one.
    fn decide(&mut self, view: &View, registers: Registers) -> Option<Box<(SectionId, Edit)>> {
        let jumps = view.loaded.shrunk.jumps(self.id);
        // GNU ld cuts padding by the offsets from before any was cut. That shows only where `SUBALIGN` overrides the
        // section's own alignment, and without relaxation the image is to be GNU ld's.
        let base = match output_of(view, self.id) {
            Some(output) if view.options.no_relax && output.subalign.is_some() && jumps.is_empty() => {
                output.address.0.wrapping_add(self.first_offset)
            }
            _ => view.layout.addresses[self.id],
        };
        let (mut removed_before, mut removed_now) = (0, 0);
        let mut changed = !jumps.is_empty() && view.shapes.edit(self.id).is_none();
        for spot in &mut self.spots {
            let place = |removed: u32| base.wrapping_add((spot.offset - removed).into());
            let saved = if spot.form == Form::Align {
                let padding = place(removed_now).wrapping_neg() & ((spot.length() + 1).next_power_of_two() - 1);
                spot.length().saturating_sub(padding) as u32
            } else {
                let limit = if spot.setbacks < FROZEN { u32::MAX } else { spot.saved };
                let saved = match spot.form {
                    Form::Jump => jumps[spot.index as usize].saving(view, place(removed_before), limit),
                    _ => spot.best(view, registers, place(removed_before), limit),
                };
                spot.setbacks += u8::from(saved < spot.saved);
                saved
            };
            changed |= saved != spot.saved;
            (removed_before, removed_now, spot.saved) = (removed_before + spot.saved, removed_now + saved, saved);
        }
        // What stays of a sequence is its start.
        let (size, end) = (view.loaded.inputs.sections[self.id].size, |spot: &Spot| spot.offset + spot.length() as u32);
        let jump = |spot: &Spot| (spot.form == Form::Jump).then(|| &jumps[spot.index as usize]);
        let edit = match jumps {
            _ if !changed => return None,
            [] => Edit::without(size, self.spots.iter().map(|spot| (end(spot) - spot.saved, spot.saved))),
            _ => Jump::shape(size, self.spots.iter().map(|spot| (end(spot), spot.saved, jump(spot)))),
        };
        Some(Box::new((self.id, edit)))
    }
}
