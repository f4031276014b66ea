//! All the code of the link, decoded into steps, with where each one may go next.
//!
//! A section is rewritten only if every byte of it is a known instruction, and every way into and out of it is
//! accounted for. The others are decoded too, because what they do with registers matters to their callees.

use std::ops::Range;

use barelink_isa::attributes::{Attributes, Vendor};
use barelink_isa::riscv::{Instruction, Isa, Op, RA, decode_bytes, tag};

use super::jump::{Jump, Labels, Manner};
use super::{NEARBY, is_compressed};
use crate::bytes::{Bytes, Map, Set};
use crate::ids::SectionId;
use crate::input::{Object, Relocation, Relocations, Role, SymbolKind};
use crate::shrink::Technique;
use crate::shrink::relocation::{is_remark, is_transfer};
use crate::shrink::survey::Survey;
use crate::shrink::work::{Trial, Work};
use crate::symbols::{Definition, Site};
use crate::target::riscv_types as types;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Next,
    Branch,
    Jump,
    /// With the link register.
    Call(u8),
    Return,
    IndirectJump,
    IndirectCall,
    /// A trap, a return from one, or an unknown instruction: any register may be read.
    Opaque,
}

/// An instruction, or an `auipc` with the one that completes it.
#[derive(Clone, Copy)]
pub struct Step {
    /// The second of a pair.
    pub instruction: Instruction,
    pub reads: u32,
    pub writes: u32,
    pub offset: u32,
    /// In the input, and in the latest layout.
    pub length: u8,
    pub size: u8,
    pub address: u64,
    pub flow: Flow,
    /// The step that a direct transfer goes to.
    pub destination: Option<u32>,
    pub function: u32,
    /// The index of its first relocation.
    pub relocation: Option<u32>,
    /// Control can come here from somewhere other than the step before.
    pub is_entered: bool,
    /// A table holds its address.
    pub is_listed: bool,
    /// It is a transfer that becomes a [`Jump`].
    pub is_jump: bool,
}

impl Step {
    pub fn is_nop(&self) -> bool {
        self.instruction.op == Op::Addi && self.instruction.rd == 0
    }
}

/// A function, or a whole section that has none.
pub struct Function {
    pub steps: Range<usize>,
    pub code: usize,
    /// Code takes its address.
    pub is_pointed_at: bool,
}

pub struct Code {
    pub id: SectionId,
    pub steps: Range<usize>,
    /// As the input has them.
    pub relocations: Relocations,
    pub is_rewritable: bool,
    pub is_compressed: bool,
}

pub struct Program {
    pub codes: Vec<Code>,
    pub functions: Vec<Function>,
    pub steps: Vec<Step>,
    pub is_64: bool,
    position_of: Map<SectionId, usize>,
    /// By a file's build attributes.
    has_extension: Map<(Bytes, &'static str), bool>,
    is_relaxing: bool,
}

impl Program {
    pub fn decode(work: &Work, facts: &Survey, trial: &Trial) -> Self {
        let (is_64, is_relaxing) = (work.loaded.format.encoding().is_64, work.options.shrink.allows(Technique::Relax));
        let (codes, functions, steps, position_of, has_extension) = Default::default();
        let mut program = Self { codes, functions, steps, is_64, position_of, has_extension, is_relaxing };
        // The offsets in an exception table may be plain numbers, which nothing would correct.
        let has_handlers: Set<_> = work.frames.companions(work.loaded).map(|pair| pair.0).collect();
        let is_code =
            |&id: &SectionId| work.section(id).is_code() && (1..1 << 30).contains(&work.section(id).data.len());
        for id in work.allocated().filter(is_code) {
            let is_plain = facts[id].is_open() && !facts[id].holds_data && !facts[id].leads_next;
            let is_allowed = is_plain && !has_handlers.contains(&id) && work.section(id).size < NEARBY;
            program.add(work, facts, id, is_allowed);
        }
        program.measure(work, trial);
        let mut relaxable = Map::default();
        for position in 0..program.codes.len() {
            let file = work.section(program.codes[position].id).file;
            let has_marks = *relaxable.entry(file).or_insert_with(|| {
                let code = work.loaded.inputs.files[file].sections().filter(|&id| work.section(id).is_code());
                code.flat_map(|id| work.section(id).relocations().iter()).any(|it| it.kind == types::RELAX)
            });
            program.connect(work, position, has_marks);
        }
        for user in work.plan.inputs.iter().filter(|&&id| !matches!(work.section(id).role, Role::Debug | Role::EhFrame))
        {
            program.note_addresses(work, *user);
        }
        for code in &mut program.codes {
            code.is_rewritable &= !has_hidden_entry(&program.steps[code.steps.clone()]);
        }
        program
    }

    pub fn code_of(&self, step: usize) -> &Code {
        &self.codes[self.functions[self.steps[step].function as usize].code]
    }

    pub fn relocation_of(&self, step: usize) -> Option<Relocation> {
        self.code_of(step).relocations.get(self.steps[step].relocation? as usize)
    }

    /// The step that starts at an input offset, in the section or in what it was folded into.
    pub fn find(&self, work: &Work, id: SectionId, offset: u64) -> Option<usize> {
        let id = work.shapes.edit(id).and_then(|edit| edit.same_as).unwrap_or(id);
        let range = self.codes[*self.position_of.get(&id)?].steps.clone();
        Some(range.start + self.steps[range].binary_search_by_key(&offset, |step| step.offset.into()).ok()?)
    }

    /// Takes the addresses and sizes from a layout.
    pub fn measure(&mut self, work: &Work, trial: &Trial) {
        for code in &self.codes {
            let pieces = trial.shapes.edit(code.id).map_or(&[][..], |edit| &edit.pieces);
            let (base, mut index) = (work.view(trial).layout.addresses[code.id], 0);
            let mut place = |offset: u32| {
                index += pieces.iter().skip(index + 1).take_while(|piece| piece.input <= offset).count();
                pieces.get(index).map_or(offset, |it| it.output + if it.is_kept() { offset - it.input } else { 0 })
            };
            for step in &mut self.steps[code.steps.clone()] {
                let start = place(step.offset);
                step.size = (place(step.offset + u32::from(step.length)) - start) as u8;
                step.address = base.wrapping_add(start.into());
            }
        }
    }

    fn add(&mut self, work: &Work, facts: &Survey, id: SectionId, mut is_rewritable: bool) {
        let (section, first) = (work.section(id), self.steps.len());
        let xlen = if self.is_64 { 64 } else { 32 };
        let mut marks: Vec<_> =
            (0_u32..).zip(section.relocations().iter()).filter(|it| it.1.kind != types::RELAX).collect();
        marks.sort_by_key(|mark| mark.1.offset);
        // A lower part names its upper part by a label.
        let mut lower_parts = Map::default();
        for (_, relocation) in marks.iter().filter(|it| matches!(it.1.kind, types::PCREL_LO12_I | types::PCREL_LO12_S))
        {
            let label = work.referent(id, relocation).map_or(0, |(label, _)| label.value);
            lower_parts
                .entry(label)
                .and_modify(|only| *only = None)
                .or_insert(Some(*relocation).filter(|it| it.addend == 0));
        }
        let has_padding = marks.iter().any(|mark| mark.1.kind == types::ALIGN);
        let (mut marks, mut starts) = (marks.into_iter().peekable(), facts[id].symbols.iter().peekable());
        let (mut offset, mut padded_to, mut has_nops) = (0, 0, false);
        while let Some(mut instruction) = decode_bytes(&section.data[offset..], xlen) {
            if let Some(extension) = compressed_float_extension(&instruction) {
                let file = work.loaded.inputs.file_of(id);
                let has_it = || isa_of(file).is_some_and(|isa| isa.has(extension));
                if !*self.has_extension.entry((file.attributes, extension)).or_insert_with(has_it) {
                    instruction = Instruction { op: Op::Unknown, rd: 0, rs1: 0, rs2: 0, ..instruction };
                }
            }
            let (here, mut relocation) = (offset as u64, None::<(u32, Relocation)>);
            while let Some(mark) = marks.next_if(|mark| mark.1.offset <= here) {
                match mark.1.kind {
                    types::NONE => {}
                    types::ALIGN => padded_to = mark.1.offset.saturating_add_signed(mark.1.addend),
                    kind => {
                        is_rewritable &= relocation.replace(mark).is_none() && mark.1.offset == here && is_known(kind)
                    }
                }
            }
            let (mut reads, mut writes, mut length) = (instruction.reads(), instruction.writes(), instruction.size);
            let mut flow = flow_of(&instruction);
            if instruction.op == Op::Auipc {
                let second = decode_bytes(&section.data[offset + 4..], xlen).filter(|second| second.size == 4);
                let is_only_use = |lower: &Option<Relocation>| lower.is_some_and(|lower| lower.offset == here + 4);
                let is_pair = |second: &Instruction| match relocation.map(|mark| mark.1.kind) {
                    Some(types::CALL | types::CALL_PLT) | None => second.op == Op::Jalr && second.rs1 == instruction.rd,
                    Some(types::PCREL_HI20) => second.op != Op::Jalr && lower_parts.get(&here).is_some_and(is_only_use),
                    _ => false,
                };
                if let Some(second) = second.filter(is_pair) {
                    marks.next_if(|mark| mark.1.offset == here + 4 && is_remark(false, mark.1.kind));
                    (reads, writes, length) = (second.reads() & !writes, writes | second.writes(), 8);
                    instruction = Instruction { imm: instruction.imm.wrapping_add(second.imm), ..second };
                    if second.op == Op::Jalr {
                        flow = if second.rd == 0 { Flow::Jump } else { Flow::Call(second.rd) };
                    }
                } else {
                    is_rewritable &= relocation.is_some_and(|mark| !is_transfer(false, mark.1.kind));
                }
            }
            is_rewritable &= instruction.op != Op::Unknown;
            has_nops |= instruction.op == Op::Addi && instruction.rd == 0 && here >= padded_to;
            let mut is_start = offset == 0;
            while let Some(symbol) = starts.next_if(|symbol| symbol.offset <= here) {
                is_rewritable &= symbol.offset == here;
                is_start |= symbol.kind == SymbolKind::FUNCTION;
            }
            if is_start {
                self.functions.push(Function {
                    steps: self.steps.len()..self.steps.len(),
                    code: self.codes.len(),
                    is_pointed_at: false,
                });
            }
            let function = self.functions.len() - 1;
            self.functions[function].steps.end += 1;
            self.steps.push(Step {
                instruction,
                reads,
                writes,
                offset: offset as u32,
                length,
                size: length,
                address: 0,
                flow,
                destination: None,
                function: function as u32,
                relocation: relocation.map(|mark| mark.0),
                is_entered: is_start || here <= padded_to,
                is_listed: false,
                is_jump: false,
            });
            offset += usize::from(length);
        }
        // Without a relocation to say where alignment matters, it may matter wherever a function starts or nops end.
        let is_compressed = is_compressed(work, id);
        let is_single = facts[id].symbols.iter().all(|symbol| symbol.offset == 0) && !has_nops;
        is_rewritable &= has_padding || is_single || section.alignment() <= if is_compressed { 2 } else { 4 };
        is_rewritable &= offset == section.data.len() && marks.all(|mark| mark.1.kind == types::ALIGN);
        self.position_of.insert(id, self.codes.len());
        let (steps, relocations) = (first..self.steps.len(), section.relocations());
        self.codes.push(Code { id, steps, relocations, is_rewritable, is_compressed });
    }

    /// Finds where the direct transfers of a section go. `has_marks` is whether its file was made for relaxation.
    fn connect(&mut self, work: &Work, position: usize, has_marks: bool) {
        let (id, relocations) = (self.codes[position].id, self.codes[position].relocations);
        let mut is_sound = has_marks || self.is_relaxing;
        for index in self.codes[position].steps.clone() {
            let (step, relocation) = (self.steps[index], self.relocation_of(index));
            if !matches!(step.flow, Flow::Branch | Flow::Jump | Flow::Call(_)) {
                is_sound &= relocation.is_none_or(|relocation| !is_transfer(false, relocation.kind));
                continue;
            }
            let place = match relocation {
                None => Some((id, u64::from(step.offset).wrapping_add_signed(step.instruction.imm.into()))),
                Some(relocation) => work
                    .referent(id, &relocation)
                    .and_then(|(target, addend)| Some((target.section()?, target.value.wrapping_add_signed(addend)))),
            };
            let destination = place.and_then(|(section, offset)| self.find(work, section, offset));
            let is_inside = place.is_some_and(|place| place.0 == id);
            let next = step.relocation.and_then(|index| relocations.get(index as usize + 1));
            let is_pinned = step.length == 8 && has_marks && next.is_none_or(|next| next.kind != types::RELAX);
            let is_jump = !is_pinned
                && relocation.is_none_or(|relocation| is_transfer(false, relocation.kind))
                && destination.is_some_and(|to| is_inside || (step.length > 2 && self.is_nearby(work, index, to)));
            // Code that calls into its own middle is after its address, or keeps data there.
            let is_into_middle = |to: usize| self.functions[self.steps[to].function as usize].steps.start != to;
            is_sound &= (is_jump || (relocation.is_some() && !is_inside))
                && !(is_inside && matches!(step.flow, Flow::Call(_)) && destination.is_some_and(is_into_middle));
            (self.steps[index].destination, self.steps[index].is_jump) = (destination.map(|to| to as u32), is_jump);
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
        for relocation in work.section(user).relocations().iter().filter(|it| !is_remark(false, it.kind)) {
            let Some((target, addend)) = work.referent(user, &relocation) else { continue };
            let Some(id) = target.section().filter(|&id| work.section(id).is_code()) else { continue };
            let home = work.shapes.edit(id).and_then(|edit| edit.same_as).unwrap_or(id);
            let Some(&position) = self.position_of.get(&home) else { continue };
            let step = self.find(work, id, target.value.wrapping_add_signed(addend));
            // A symbol plus a distance would keep that distance.
            let mut is_sound = addend == 0 || target.kind == SymbolKind::SECTION;
            match step {
                Some(index) if is_code && is_transfer(false, relocation.kind) => self.steps[index].is_entered = true,
                Some(index) => {
                    let function = &self.functions[self.steps[index].function as usize];
                    let has_computed_jump =
                        || self.steps[function.steps.clone()].iter().any(|it| it.flow == Flow::IndirectJump);
                    // Code that holds the address of its own label may compute others from it.
                    is_sound &= !is_code || (function.steps.start == index && !(user == home && has_computed_jump()));
                    (self.steps[index].is_entered, self.steps[index].is_listed) = (true, true);
                    self.functions[self.steps[index].function as usize].is_pointed_at |= is_code;
                }
                // The end of the section is no step.
                None => is_sound &= !is_code && target.value.wrapping_add_signed(addend) == work.section(id).size,
            }
            self.codes[position].is_rewritable &= is_sound;
        }
    }

    /// The place of a step, as a symbol.
    pub fn label(&self, step: usize) -> Definition {
        let (site, value) = (Site::Section(self.code_of(step).id), self.steps[step].offset.into());
        Definition { site, value, ..Definition::default() }
    }

    /// The jump for the transfer at `index`, and the number of steps that it replaces.
    fn own_jump(&self, index: usize, replaced: &Map<usize, (Jump, usize)>) -> Option<(Jump, usize)> {
        let (step, code) = (Some(&self.steps[index]).filter(|step| step.is_jump)?, self.code_of(index));
        let Instruction { op, rs1, rs2, .. } = step.instruction;
        let (mut destination, mut count) = (step.destination? as usize, 1);
        let manner = match step.flow {
            Flow::Call(link) => Manner::Always(link),
            Flow::Branch => {
                let order = [Op::Beq, Op::Bne, Op::Unknown, Op::Unknown, Op::Blt, Op::Bge, Op::Bltu, Op::Bgeu];
                let mut condition = order.iter().position(|&known| known == op)? as u8;
                // An assembler that could not be sure of the distance made it the opposite branch over a jump.
                let next = self.steps.get(index + 1).filter(|_| self.is_relaxing && destination == index + 2);
                let next = next.filter(|it| it.flow == Flow::Jump && it.is_jump && it.length == 4 && !it.is_entered);
                if let Some(far) = next.and_then(|next| next.destination).map(|far| far as usize)
                    && code.steps.contains(&far)
                    && !replaced.contains_key(&(index + 1))
                {
                    (condition, destination, count) = (condition ^ 1, far, 2);
                }
                Manner::If(condition, rs1, rs2)
            }
            _ => Manner::Always(0),
        };
        let length = self.steps[index..index + count].iter().map(|step| u32::from(step.length)).sum();
        let jump = Jump {
            offset: step.offset,
            length,
            target: self.label(destination),
            manner,
            is_compressible: step.length == 2 || (code.is_compressed && manner.is_compressible(self.is_64)),
            shortest: if self.is_relaxing || length == 8 { 2 } else { length },
            labels: if count > 1 { Labels::LinesLead } else { Labels::None },
        };
        Some((jump, count))
    }

    /// Hands the jumps of the rewritable sections to relaxation. `replaced` has those that stand for runs of steps.
    pub fn install(&self, work: &mut Work, replaced: &Map<usize, (Jump, usize)>) {
        for code in self.codes.iter().filter(|code| code.is_rewritable) {
            let (mut jumps, mut index) = (Vec::new(), code.steps.start);
            while index < code.steps.end {
                let found = replaced.get(&index).copied().or_else(|| self.own_jump(index, replaced));
                jumps.extend(found.map(|found| found.0));
                index += found.map_or(1, |found| found.1);
            }
            let is_outside = |relocation: &Relocation| {
                let next = jumps.partition_point(|jump| u64::from(jump.offset + jump.length) <= relocation.offset);
                relocation.kind == types::ALIGN || jumps.get(next).is_none_or(|it| relocation.offset < it.offset.into())
            };
            work.set_relocations(code.id, &code.relocations.iter().filter(is_outside).collect::<Vec<_>>());
            work.loaded.shrunk.jumps.insert(code.id, jumps);
        }
    }
}

/// Whether there is code that nothing leads to. It is entered by counting bytes, as the jumps of a vector table are.
fn has_hidden_entry(steps: &[Step]) -> bool {
    let mut is_reached = true;
    steps.iter().any(|step| {
        is_reached |= step.is_entered;
        let is_hidden = !is_reached && !step.is_nop() && step.instruction.op != Op::Unimp;
        is_reached &= !matches!(step.flow, Flow::Jump | Flow::Return | Flow::IndirectJump);
        is_hidden
    })
}

/// The extension whose 16-bit load or store this is. Without it the bits mean something else, such as Zcmp's `cm.pop`.
fn compressed_float_extension(instruction: &Instruction) -> Option<&'static str> {
    match instruction.op {
        Op::Flw | Op::Fsw if instruction.size == 2 => Some("zcf"),
        Op::Fld | Op::Fsd if instruction.size == 2 => Some("zcd"),
        _ => None,
    }
}

fn isa_of(file: &Object) -> Option<Isa> {
    Attributes::parse(Vendor::RiscV, file.attributes, false).ok()?.text(tag::ARCH)?.parse().ok()
}

/// Whether a relocation of this type belongs to one instruction.
fn is_known(kind: u32) -> bool {
    (types::BRANCH..=types::TPREL_ADD).contains(&kind) || matches!(kind, types::RVC_BRANCH | types::RVC_JUMP)
}

fn flow_of(instruction: &Instruction) -> Flow {
    match (instruction.op, instruction.rd) {
        _ if instruction.is_conditional_branch() => Flow::Branch,
        (Op::Jal, 0) => Flow::Jump,
        (Op::Jal, link) => Flow::Call(link),
        (Op::Jalr, 0) if instruction.rs1 == RA && instruction.imm == 0 => Flow::Return,
        (Op::Jalr, 0) => Flow::IndirectJump,
        (Op::Jalr, RA) => Flow::IndirectCall,
        (Op::Jalr | Op::Ecall | Op::Ebreak | Op::Mret | Op::Sret | Op::Unimp | Op::Unknown, _) => Flow::Opaque,
        _ => Flow::Next,
    }
}
