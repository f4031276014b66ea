//! The code that the linker adds, and the jumps into it.

use std::ops::Range;

use barelink_image::elf::abi;
use barelink_isa::riscv::{RA, SP, T0};

use super::encode;
use super::frame::{Frame, frames_of_call, frames_of_tail};
use super::install::Replacement;
use super::jump::{Escort, Jump, Labels, Manner, Target};
use super::program::{Code, Program};
use super::repeats::Repeat;
use super::saves::{Chain, Site};
use super::step::{Flow, Framing, Step};
use super::ways::Way;
use crate::bytes::{Bytes, join};
use crate::ids::SectionId;
use crate::input::{Flags, Relocation};
use crate::shrink::Label;
use crate::shrink::survey::{self, Survey};
use crate::shrink::work::{Work, made};
use crate::symbols::Definition;
use crate::target::riscv_types as types;

pub struct Body {
    pub section: SectionId,
    /// The register that holds its return address.
    pub link: u8,
    /// From each input offset on.
    pub frames: Vec<(u32, Frame)>,
}

/// A step's first relocation, with the marks and the lower part that follow it.
fn relocations_of(code: &Code, step: &Step) -> impl Iterator<Item = Relocation> {
    let bytes = u64::from(step.offset)..u64::from(step.end());
    let following = step.relocation.get().into_iter().flat_map(|first| first..first + 4);
    let following = following.filter_map(|index| code.relocations.get(index));
    following.filter(move |it| bytes.contains(&it.offset) && it.kind != types::ALIGN)
}

/// Adds a section of code that belongs with the file of `like`, and goes after `anchor`.
fn add_code(
    work: &mut Work,
    facts: &mut Survey,
    name: Bytes,
    code: Vec<u8>,
    [like, anchor]: [SectionId; 2],
) -> SectionId {
    let alignment = if super::is_compressed(work, like) { 2 } else { 4 };
    let section = made(work.section(like).file, join(&[b".text.", name]), Flags::ALLOC | Flags::CODE, alignment, code);
    let id = work.add(section, Some(anchor));
    survey::admit(facts, id, anchor);
    work.loaded.shrunk.labels.push(Label::function(name, id, false));
    let symbol = survey::Named { name, offset: 0, size: 0, kind: abi::STT_FUNC, thumb: false, global: None };
    facts[id].symbols.push(symbol);
    id
}

fn name(way: Way, number: usize) -> Bytes {
    format!("__{}_{number}", if way == Way::Tail { "tail" } else { "outlined" }).leak().as_bytes()
}

impl Body {
    pub(super) fn outline(
        work: &mut Work,
        facts: &mut Survey,
        program: &Program,
        repeat: &Repeat,
        number: usize,
    ) -> Self {
        let (code, steps) = (program.code_of(repeat.places[0].start), &program.steps[repeat.places[0].clone()]);
        let (base, last, link) =
            (steps[0].offset, &steps[steps.len() - 1], if repeat.way == Way::Tail { RA } else { repeat.link });
        let end = if last.destination.get().is_some() { last.offset } else { last.end() };
        let mut bytes = work.section(code.id).data[base as usize..end as usize].to_vec();
        let ending = |to| Jump::new(end - base, 4, program.label(to), Manner::Always(0), code.is_compressed);
        let jump = last.destination.get().map(ending);
        match last.flow {
            Flow::Next => encode::jump_to(link, code.is_compressed, &mut bytes),
            // Without the bits that make it link, the call is a jump.
            Flow::IndirectCall if last.length == 2 => bytes[(last.offset - base) as usize + 1] &= !0x10,
            Flow::IndirectCall => bytes[(last.offset - base) as usize] &= !0x80,
            _ => bytes.extend(jump.map_or(&[][..], |_| &[0; 4])),
        }
        let section = add_code(work, facts, name(repeat.way, number), bytes, [code.id, repeat.anchor.1]);
        work.loaded.shrunk.jumps.extend(jump.map(|jump| (section, vec![Jump { ends: Some(section), ..jump }])));

        let own = steps.iter().filter(|step| step.destination.get().is_none());
        let mut relocations: Vec<_> = own.flat_map(|step| relocations_of(code, step)).collect();
        for relocation in &mut relocations {
            relocation.offset -= u64::from(base);
            if matches!(relocation.kind, types::PCREL_LO12_I | types::PCREL_LO12_S) {
                let upper_part = Definition::at(section, relocation.offset - 4);
                relocation.symbol = work.add_symbol(work.section(section).file, upper_part);
            }
        }
        work.set_relocations(section, relocations);
        let frames = match repeat.way {
            Way::Tail => frames_of_tail(program, steps),
            _ => frames_of_call(steps),
        };
        Self { section, link, frames: frames.into_iter().map(|(offset, frame)| (offset - base, frame)).collect() }
    }

    /// Four bytes for each slot, from the lowest up, and then the way back.
    pub(super) fn chain(work: &mut Work, facts: &mut Survey, program: &Program, chain: &Chain, number: usize) -> Self {
        let (way, base, slots) = (chain.way, chain.base, &chain.sites[0].slots);
        let (code, mut bytes, mut frames) = (program.code_of(chain.sites[0].steps.start), Vec::new(), Vec::new());
        let access = if way == Way::Tail { encode::load } else { encode::store };
        for (index, &(register, offset)) in slots.iter().enumerate().rev() {
            // A save changes nothing for the caller, whose registers stay as they are.
            let frame = (way == Way::Tail).then(|| Frame { base, size: 0, saved: slots[..=index].to_vec() });
            frames.push((bytes.len() as u32, frame.unwrap_or_default()));
            access(register, base, offset, program.is_64, &mut bytes);
        }
        if way == Way::Tail {
            frames.push((bytes.len() as u32, Frame { base, ..Frame::default() }));
            encode::add(SP, base, 0, code.is_compressed, &mut bytes);
        }
        let link = if way == Way::Tail { RA } else { T0 };
        encode::jump_to(link, code.is_compressed, &mut bytes);
        let section = add_code(work, facts, name(way, number), bytes, [code.id, chain.anchor.1]);
        Self { section, link, frames }
    }

    /// One long jump to `target`, where the frame is `frame`.
    pub(super) fn springboard(
        work: &mut Work,
        facts: &mut Survey,
        target: Target,
        frame: Frame,
        place: [SectionId; 2],
    ) -> Self {
        let symbol = facts[target.0].symbols.iter().rfind(|symbol| symbol.offset <= target.1.into());
        let name = symbol.map_or(&b"code"[..], |symbol| symbol.name);
        // Not a suffix, which gdb drops from a Rust name: the springboard would pass for the function.
        let section = add_code(work, facts, join(&[b"__springboard_", name]), vec![0; 4], place);
        work.loaded.shrunk.jumps.insert(section, vec![Jump::new(0, 4, target, Manner::Always(0), false)]);
        Self { section, link: RA, frames: vec![(0, frame)] }
    }

    pub(super) fn at(&self, offset: u32) -> Target {
        (self.section, offset)
    }

    fn entry(&self, program: &Program, link: u8, place: Range<usize>, skipped: u32, labels: Labels) -> Replacement {
        let manner = Manner::Always(link);
        let (start, end) = (program.steps[place.start].offset, program.steps[place.end - 1].end());
        let is_compressible = program.code_of(place.start).is_compressed && manner.is_compressible(program.is_64);
        let jump = Jump { labels, ..Jump::new(start, end - start, self.at(skipped), manner, is_compressible) };
        Replacement { start: place.start, count: place.len(), jump }
    }

    pub(super) fn entry_of_repeat(&self, program: &Program, repeat: &Repeat, place: &Range<usize>) -> Replacement {
        let whole = &repeat.places[0];
        let skipped = program.steps[whole.end - place.len()].offset - program.steps[whole.start].offset;
        let is_prologue = |it: &Step| it.sets_frame_pointer() || matches!(it.framing(), Framing::Adjusts(..0));
        let labels = match repeat.way {
            Way::BeforeCall => Labels::Lead,
            _ if program.steps[place.clone()].iter().any(is_prologue) => Labels::Trail,
            _ => Labels::LinesLead,
        };
        self.entry(program, repeat.link, place.clone(), skipped, labels)
    }

    /// The other steps of a site come after its saves, or before its restores.
    pub(super) fn entries_of_chain(
        &self,
        work: &Work,
        program: &Program,
        chain: &Chain,
        site: &Site,
    ) -> Vec<Replacement> {
        let code = program.code_of(site.steps.start);
        let data: Bytes = work.section(code.id).data;
        let others = site.others.iter().map(|&index| &program.steps[index]);
        let others = others.map(|step| (step.offset, &data[step.offset as usize..step.end() as usize]));
        let (mut escort, labels) = match chain.way {
            Way::Tail => {
                (Escort { before: others.flat_map(|it| it.1).copied().collect(), after: Vec::new() }, Labels::LinesLead)
            }
            _ => (Escort { before: Vec::new(), after: others.collect() }, Labels::Trail),
        };
        encode::add(chain.base, SP, site.frame_size, code.is_compressed, &mut escort.before);
        let skipped = 4 * (chain.sites[0].slots.len() - site.slots.len()) as u32;
        let mut entry =
            self.entry(program, if chain.way == Way::Tail { 0 } else { T0 }, site.steps.clone(), skipped, labels);
        entry.jump.escort = Some(Box::leak(Box::new(escort)));
        let removal = |&start: &usize| {
            let jump = Jump::nothing(program.label(start), program.steps[start].length.into());
            Replacement { start, count: 1, jump }
        };
        site.later.iter().map(removal).chain([entry]).collect()
    }
}
