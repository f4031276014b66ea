//! The code that the linker adds, and the stack frame at each of its instructions.

use std::ops::Range;

use barelink_isa::riscv::{RA, T0};

use super::install::Replacement;
use super::jump::{Jump, Labels, Manner};
use super::program::{Code, Flow, Program, Step};
use super::repeats::Repeat;
use super::tokens::{Framing, Way, framing, sets_frame_pointer};
use crate::bytes::{Bytes, join};
use crate::ids::SectionId;
use crate::input::{Flags, Relocation, SymbolKind};
use crate::shrink::Label;
use crate::shrink::survey::{self, Survey};
use crate::shrink::work::{Work, made};
use crate::symbols::{Definition, Site};
use crate::target::riscv_types as types;
use crate::view::View;

/// How to get back to the caller's registers.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Frame {
    /// The caller's `sp`, less the present one.
    pub size: i32,
    /// Registers by their DWARF numbers, each with its offset from the caller's `sp`.
    pub saved: Vec<(u8, i32)>,
}

pub struct Body {
    pub section: SectionId,
    /// The register that holds its return address.
    pub link: u8,
    /// From each input offset on.
    pub frames: Vec<(u32, Frame)>,
}

impl Frame {
    /// The frame before a step of a function's last ones: the caller's registers are what those steps will leave.
    fn before(mut self, step: &Step, is_64: bool) -> Self {
        match framing(step, is_64) {
            Framing::Adjusts(by) => self.size += by,
            Framing::Restores(register, offset) if self.saved.iter().all(|saved| saved.0 != register) => {
                self.saved.push((register, offset - self.size));
            }
            _ => {}
        }
        self
    }

    /// The frame on arriving at a step by a jump. It is empty, unless that is a shared epilogue such as libgcc's.
    pub(super) fn on_arriving(program: &Program, step: usize) -> Self {
        let is_epilogue =
            |it: &&Step| matches!(framing(it, program.is_64), Framing::Restores(..) | Framing::Adjusts(1..));
        let steps: Vec<_> = program.steps[step..].iter().take_while(is_epilogue).collect();
        steps.into_iter().rev().fold(Self::default(), |frame, step| frame.before(step, program.is_64))
    }
}

fn start_of(section: SectionId) -> Definition {
    Definition { site: Site::Section(section), ..Definition::default() }
}

fn ending_jump(offset: usize, target: Definition, is_compressible: bool) -> Jump {
    let (offset, manner) = (offset as u32, Manner::Always(0));
    Jump { offset, length: 4, target, manner, is_compressible, shortest: 2, labels: Labels::None }
}

/// A step's first relocation, with the marks and the lower part that follow it.
fn relocations_of(code: &Code, step: &Step) -> impl Iterator<Item = Relocation> {
    let bytes = u64::from(step.offset)..u64::from(step.offset + u32::from(step.length));
    let following = step.relocation.into_iter().flat_map(|first| first as usize..first as usize + 4);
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
    let symbol = survey::Named { name, offset: 0, size: 0, kind: SymbolKind::FUNCTION, thumb: false, global: None };
    facts[id].symbols.push(symbol);
    id
}

impl Body {
    pub(super) fn outline(
        work: &mut Work,
        facts: &mut Survey,
        program: &Program,
        repeat: &Repeat,
        number: usize,
    ) -> Self {
        let (first, link) = (repeat.places[0].start, if repeat.way == Way::ThroughT0 { T0 } else { RA });
        let (code, steps) = (program.code_of(first), &program.steps[repeat.places[0].clone()]);
        let (base, last) = (steps[0].offset, &steps[steps.len() - 1]);
        let destination = last.destination.map(|to| to as usize);
        let end = last.offset + if destination.is_some() { 0 } else { last.length.into() };
        let mut bytes = work.section(code.id).data[base as usize..end as usize].to_vec();
        let jump = destination.map(|to| ending_jump(bytes.len(), program.label(to), code.is_compressed));
        match last.flow {
            Flow::Next if code.is_compressed => bytes.extend((0x8002 | u16::from(link) << 7).to_le_bytes()),
            Flow::Next => bytes.extend((0x67 | u32::from(link) << 15).to_le_bytes()),
            // Without the bits that make it link, the call is a jump.
            Flow::IndirectCall if last.length == 2 => bytes[(last.offset - base) as usize + 1] &= !0x10,
            Flow::IndirectCall => bytes[(last.offset - base) as usize] &= !0x80,
            _ => bytes.extend(jump.map_or(&[][..], |_| &[0; 4])),
        }
        let name = format!("__{}_{number}", if repeat.way == Way::Tail { "tail" } else { "outlined" });
        let section = add_code(work, facts, name.leak().as_bytes(), bytes, [code.id, repeat.anchor.1]);
        work.loaded.shrunk.jumps.extend(jump.map(|jump| (section, vec![jump])));

        let own = steps.iter().filter(|step| step.destination.is_none());
        let mut relocations: Vec<_> = own.flat_map(|step| relocations_of(code, step)).collect();
        for relocation in &mut relocations {
            relocation.offset -= u64::from(base);
            if matches!(relocation.kind, types::PCREL_LO12_I | types::PCREL_LO12_S) {
                let upper_part = Definition { value: relocation.offset - 4, ..start_of(section) };
                relocation.symbol = work.add_symbol(work.section(section).file, upper_part);
            }
        }
        work.set_relocations(section, relocations);
        let frames = match repeat.way {
            Way::Tail => frames_of_tail(program, steps),
            _ => frames_of_call(program, steps),
        };
        Self { section, link, frames: frames.into_iter().map(|(offset, frame)| (offset - base, frame)).collect() }
    }

    /// One jump to `target`, where the frame is `frame`.
    pub(super) fn springboard(
        work: &mut Work,
        facts: &mut Survey,
        target: Definition,
        frame: Frame,
        place: [SectionId; 2],
    ) -> Self {
        let symbols = target.section().map_or(&[][..], |id| &facts[id].symbols);
        let name =
            symbols.iter().rfind(|symbol| symbol.offset <= target.value).map_or(&b"code"[..], |symbol| symbol.name);
        // Not a suffix, which gdb drops from a Rust name: the springboard would pass for the function.
        let section = add_code(work, facts, join(&[b"__springboard_", name]), vec![0; 4], place);
        work.loaded.shrunk.jumps.insert(section, vec![ending_jump(0, target, true)]);
        Self { section, link: RA, frames: vec![(0, frame)] }
    }

    pub(super) fn start(&self) -> Definition {
        start_of(self.section)
    }

    /// The bytes that the repeat's places had when the program was last measured, less what stands for them in `view`.
    pub(super) fn saving(&self, view: &View, program: &Program, repeat: &Repeat) -> i64 {
        let gain = |place: &Range<usize>| {
            let (id, steps) = (program.code_of(place.start).id, &program.steps[place.clone()]);
            let (old, length) =
                steps.iter().fold((0, 0), |sum, it| (sum.0 + i64::from(it.size), sum.1 + u64::from(it.length)));
            old - view.span((id, steps[0].offset.into()), length) as i64
        };
        repeat.places.iter().map(gain).sum::<i64>() - view.size(self.section) as i64
    }

    pub(super) fn entry(&self, program: &Program, repeat: &Repeat, place: &Range<usize>) -> Replacement {
        let (steps, manner, whole) = (&program.steps[place.clone()], repeat.way.manner(), &repeat.places[0]);
        let skipped = program.steps[whole.end - place.len()].offset - program.steps[whole.start].offset;
        let is_prologue =
            |it: &Step| sets_frame_pointer(it) || matches!(framing(it, program.is_64), Framing::Adjusts(..0));
        let jump = Jump {
            offset: steps[0].offset,
            length: steps.iter().map(|step| u32::from(step.length)).sum(),
            target: Definition { value: skipped.into(), ..self.start() },
            manner,
            is_compressible: program.code_of(place.start).is_compressed && manner.is_compressible(program.is_64),
            shortest: 2,
            labels: match repeat.way {
                Way::BeforeCall => Labels::Lead,
                _ if steps.iter().any(is_prologue) => Labels::Trail,
                _ => Labels::LinesLead,
            },
        };
        Replacement { start: place.start, count: place.len(), jump }
    }
}

fn frames_of_tail(program: &Program, steps: &[Step]) -> Vec<(u32, Frame)> {
    let destination = steps.last().and_then(|last| last.destination);
    let mut frame = destination.map_or_else(Frame::default, |to| Frame::on_arriving(program, to as usize));
    let mut frames = Vec::new();
    for step in steps.iter().rev() {
        frame = frame.before(step, program.is_64);
        frames.push((step.offset, frame.clone()));
    }
    frames.reverse();
    frames
}

/// The caller is taken to stand at the start of the run, so the frame undoes what the run has done so far.
fn frames_of_call(program: &Program, steps: &[Step]) -> Vec<(u32, Frame)> {
    let (mut frame, mut written) = (Frame::default(), 0_u64);
    let mut frames = vec![(steps[0].offset, frame.clone())];
    for step in steps.iter().filter(|step| step.flow == Flow::Next) {
        match framing(step, program.is_64) {
            Framing::Adjusts(by) => frame.size -= by,
            Framing::Saves(register, offset) if written >> register & 1 == 0 => {
                frame.saved.push((register, offset - frame.size));
                written |= 1 << register;
            }
            _ => written |= u64::from(step.writes),
        }
        frames.push((step.offset + u32::from(step.length), frame.clone()));
    }
    frames
}
