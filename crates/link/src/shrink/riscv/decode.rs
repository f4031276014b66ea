//! Turns the bytes and relocations of a section into steps.

use barelink_image::elf::abi;
use barelink_isa::attributes::{Attributes, Vendor};
use barelink_isa::riscv::{Instruction, Isa, Op, decode, size_of, tag};

use super::is_compressed;
use super::program::{Code, Function, Program};
use super::step::{Flow, Form, Index, Step};
use crate::bytes::{Bytes, Map};
use crate::ids::SectionId;
use crate::input::Relocation;
use crate::shrink::survey::Survey;
use crate::shrink::work::Work;
use crate::target::riscv_types as types;

pub struct Decoder<'d, 'w> {
    work: &'d Work<'w>,
    facts: &'d Survey,
    /// By its bits, each instruction met so far. Most occur many times.
    known: Map<u64, &'static Form>,
    is_64: bool,
    /// By a file's build attributes.
    has_extension: Map<(Bytes, &'static str), bool>,
}

impl<'d, 'w> Decoder<'d, 'w> {
    pub fn new(work: &'d Work<'w>, facts: &'d Survey) -> Self {
        Self {
            work,
            facts,
            known: Map::default(),
            is_64: work.loaded.format.encoding().is_64,
            has_extension: Map::default(),
        }
    }

    /// `make` is given the number of a new form.
    fn intern(&mut self, bits: u64, make: impl FnOnce(u32) -> Form) -> &'static Form {
        let number = self.known.len() as u32;
        self.known.entry(bits).or_insert_with(|| Box::leak(Box::new(make(number))))
    }

    /// The instruction at an offset.
    fn form(&mut self, id: SectionId, offset: usize) -> Option<&'static Form> {
        let (rest, is_64) = (&self.work.section(id).data[offset..], self.is_64);
        let first = u16::from_le_bytes(*rest.first_chunk()?);
        let bits = if size_of(first) == 4 { u32::from_le_bytes(*rest.first_chunk()?) } else { first.into() };
        let form =
            self.intern(bits.into(), |number| Form::lone(decode(bits, if is_64 { 64 } else { 32 }), is_64, number));
        // Without their extension these bits mean something else, such as Zcmp's `cm.push`.
        let extension = match form.instruction.op {
            Op::Flw | Op::Fsw if form.length == 2 => "zcf",
            Op::Fld | Op::Fsd if form.length == 2 => "zcd",
            _ => return Some(form),
        };
        let attributes = self.work.loaded.inputs.file_of(id).attributes;
        let has_it = || isa_of(attributes).is_some_and(|isa| isa.has(extension));
        let has_it = *self.has_extension.entry((attributes, extension)).or_insert_with(has_it);
        let unknown = |number| Form::lone(Instruction { op: Op::Unknown, ..form.instruction }, is_64, number);
        Some(if has_it { form } else { self.intern(u64::from(bits) | 1 << 16, unknown) })
    }

    pub fn add(&mut self, program: &mut Program, id: SectionId) {
        let (work, facts) = (self.work, &self.facts[id]);
        let (section, first) = (work.section(id), program.steps.len());
        let mut is_rewritable = facts.is_open() && !facts.is_laid_out_by_hand && !facts.leads_next;
        let mut marks = Vec::with_capacity(section.relocations().bytes.len() / 12);
        marks.extend((0_u32..).zip(section.relocations().iter()).filter(|it| it.1.kind != types::RELAX));
        marks.sort_by_key(|mark| mark.1.offset);
        let sole_users = sole_lower_parts(work, id, &marks);
        let has_padding = marks.iter().any(|mark| mark.1.kind == types::ALIGN);
        let (mut marks, mut starts) = (marks.into_iter().peekable(), facts.symbols.iter().peekable());
        let (mut offset, mut padded_to, mut has_aligned_code) = (0, 0, false);
        while let Some(mut form) = self.form(id, offset) {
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
            if form.instruction.op == Op::Auipc {
                let is_pair = |second: &Form| match relocation.map(|mark| (mark.0, mark.1.kind)) {
                    Some((_, types::CALL | types::CALL_PLT)) | None => {
                        second.instruction.op == Op::Jalr && second.instruction.rs1 == form.instruction.rd
                    }
                    Some((index, types::PCREL_HI20)) => {
                        let follows = |&(next, at): &(u32, u64)| at == here + 4 && (index..=index + 2).contains(&next);
                        second.flow == Flow::Next && sole_users.get(&here).and_then(Option::as_ref).is_some_and(follows)
                    }
                    _ => false,
                };
                if let Some(second) = self.form(id, offset + 4).filter(|second| second.length == 4 && is_pair(second)) {
                    marks.next_if(|mark| mark.1.offset == here + 4 && work.is_remark(mark.1.kind));
                    let (upper, bits) = (form, u64::from(second.instruction.encoding) << 32);
                    form = self.intern(bits | u64::from(upper.instruction.encoding), |number| {
                        Form::pair(upper, second, number)
                    });
                } else {
                    is_rewritable &= relocation.is_some_and(|mark| !work.is_transfer(mark.1.kind));
                }
            }
            is_rewritable &= form.instruction.op != Op::Unknown;
            // The semihosting sequence is aligned so as not to cross a page, perhaps with no padding to show for it.
            has_aligned_code |= (form.is_nop() || form.instruction.op == Op::Ebreak) && here >= padded_to;
            let mut is_start = offset == 0;
            while let Some(symbol) = starts.next_if(|symbol| symbol.offset <= here) {
                is_rewritable &= symbol.offset == here;
                is_start |= symbol.kind == abi::STT_FUNC;
            }
            if is_start {
                let steps = program.steps.len()..program.steps.len();
                program.functions.push(Function { steps, code: program.codes.len(), is_pointed_at: false });
            }
            let function = program.functions.len() - 1;
            program.functions[function].steps.end += 1;
            program.steps.push(Step {
                form,
                offset: offset as u32,
                address: 0,
                size: form.length,
                destination: Index::new(None),
                function: function as u32,
                relocation: Index::new(relocation.map(|mark| mark.0 as usize)),
                is_entered: is_start || here <= padded_to,
                is_listed: false,
                is_jump: false,
            });
            offset += usize::from(form.length);
        }
        // Without a relocation to say where alignment matters, it may matter wherever a function starts or nops end.
        let is_compressed = is_compressed(work, id);
        let is_single = facts.symbols.iter().all(|symbol| symbol.offset == 0) && !has_aligned_code;
        let may_hide_alignment =
            !(has_padding || is_single || section.alignment() <= if is_compressed { 2 } else { 4 });
        // Clang asks for four bytes unbidden. They matter only where an address is seen, which is found out later.
        is_rewritable &= !may_hide_alignment || (section.alignment() == 4 && !has_aligned_code && !facts.is_exported);
        is_rewritable &= offset == section.data.len() && marks.all(|mark| mark.1.kind == types::ALIGN);
        let (steps, relocations) = (first..program.steps.len(), section.relocations());
        program.codes.push(Code { id, steps, relocations, is_rewritable, is_compressed, may_hide_alignment });
    }
}

fn isa_of(attributes: Bytes) -> Option<Isa> {
    Attributes::parse(Vendor::RiscV, attributes, false).ok()?.text(tag::ARCH)?.parse().ok()
}

/// By the offset of an `auipc`: the index and offset of the relocation that completes it, unless there are several.
fn sole_lower_parts(work: &Work, id: SectionId, marks: &[(u32, Relocation)]) -> Map<u64, Option<(u32, u64)>> {
    let mut found = Map::default();
    for (index, lower) in marks.iter().filter(|it| matches!(it.1.kind, types::PCREL_LO12_I | types::PCREL_LO12_S)) {
        let label = work.referent(id, lower).map_or(0, |(label, _)| label.value);
        found
            .entry(label)
            .and_modify(|sole| *sole = None)
            .or_insert((lower.addend == 0).then_some((*index, lower.offset)));
    }
    found
}

/// Whether a relocation of this type belongs to one instruction.
fn is_known(kind: u32) -> bool {
    (types::BRANCH..=types::TPREL_ADD).contains(&kind) || matches!(kind, types::RVC_BRANCH | types::RVC_JUMP)
}
