//! Gives equal numbers to steps that can stand in for each other, and says in which ways each may be moved.

use barelink_isa::riscv::{A0, GP, Op, RA, SP, T0};

use super::program::{Flow, Function, Program, Step};
use super::{GLOBAL_POINTER, NEARBY};
use crate::bytes::Map;
use crate::ids::{SectionId, SymbolId};
use crate::input::SymbolKind;
use crate::shrink::survey::Survey;
use crate::shrink::work::{Trial, Work};
use crate::symbols::Site;
use crate::target::riscv_types as types;

/// How a run of steps is replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    /// By a call through `ra`, which may take 16 bits.
    ThroughRa = 1,
    /// By a call through `t0`, where `ra` is taken.
    ThroughT0 = 2,
    /// The run ends in a call. It is called instead, and ends in a jump.
    BeforeCall = 4,
    /// The run ends the function, and is jumped to.
    Tail = 8,
}

#[derive(Clone, Copy, Default)]
pub struct Token {
    pub number: u32,
    /// A set of [`Way`]s; empty if the step stays.
    pub ways: u8,
    /// No run continues from the step before into this one.
    pub is_first: bool,
}

const FRAME_POINTER: u8 = 8;
/// `ra`, and `s0` to `s11`. The float registers that calls preserve have the numbers of the latter.
const PRESERVED: u32 = 1 << RA | 0b11 << 8 | 0x3ff << 18;

/// What an instruction does to the stack frame.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Framing {
    Nothing,
    /// Adds to `sp`.
    Adjusts(i32),
    /// A preserved register by its DWARF number, and an offset from `sp`.
    Saves(u8, i32),
    Restores(u8, i32),
}

pub fn framing(step: &Step, is_64: bool) -> Framing {
    let (it, is_preserved) = (step.instruction, |register: u8| PRESERVED >> register & 1 != 0);
    let (load, store) = if is_64 { (Op::Ld, Op::Sd) } else { (Op::Lw, Op::Sw) };
    match it.op {
        _ if it.rs1 != SP || step.relocation.is_some() => Framing::Nothing,
        Op::Addi if it.rd == SP => Framing::Adjusts(it.imm),
        op if op == store && is_preserved(it.rs2) => Framing::Saves(it.rs2, it.imm),
        op if op == load && is_preserved(it.rd) => Framing::Restores(it.rd, it.imm),
        Op::Fsw | Op::Fsd if it.rs2 != RA && is_preserved(it.rs2) => Framing::Saves(32 + it.rs2, it.imm),
        Op::Flw | Op::Fld if it.rd != RA && is_preserved(it.rd) => Framing::Restores(32 + it.rd, it.imm),
        _ => Framing::Nothing,
    }
}

pub fn sets_frame_pointer(step: &Step) -> bool {
    (step.instruction.op, step.instruction.rd, step.instruction.rs1) == (Op::Addi, FRAME_POINTER, SP)
}

fn is_store(op: Op) -> bool {
    matches!(op, Op::Sb | Op::Sh | Op::Sw | Op::Sd | Op::Fsw | Op::Fsd)
}

/// Instructions whose timing or neighbours matter, or that change how the next ones run.
fn is_delicate(step: &Step) -> bool {
    use Op::*;
    let op = step.instruction.op;
    let is_hint = step.instruction.rd == 0 && matches!(op, Addi | Slli | Srai | Srli | Add | Lui | Ori);
    is_hint || matches!(op, Fence | FenceI | Wfi | SfenceVma | Csrrw | Csrrs | Csrrc | Csrrwi | Csrrsi | Csrrci)
}

/// Trap handlers, reservations, which no jump may interrupt, and the start-up code that sets gp.
fn must_stay_whole(steps: &[Step]) -> bool {
    steps
        .iter()
        .any(|it| matches!(it.instruction.op, Op::Mret | Op::Sret | Op::Lr | Op::Sc) || it.writes >> GP & 1 != 0)
}

/// Code that calls nothing works anywhere, so a program that takes its address may copy it to RAM.
fn may_be_copied(function: &Function, steps: &[Step]) -> bool {
    let leaves = |step: &Step| {
        matches!(step.flow, Flow::Call(_) | Flow::Jump)
            && step.destination.is_none_or(|to| !function.steps.contains(&(to as usize)))
    };
    function.is_pointed_at && !steps.iter().any(leaves)
}

/// A relocation's type, whether it may be relaxed, and its target.
type Reference = (u32, bool, Site, Option<SymbolId>, u64);

/// The tokens of a run of functions, from its first step on.
pub fn tokens(work: &Work, facts: &Survey, trial: &Trial, program: &Program, functions: &[Function]) -> Vec<Token> {
    // So far from gp and from zero that no `lui` for it will ever go.
    let gp = work.view(trial).address_of(GLOBAL_POINTER).unwrap_or(0);
    let is_remote = |id: SectionId| {
        let Some(output) = work.plan.output_of[id].map(|output| &trial.layout.outputs[output]) else { return false };
        [0, gp, 1 << 32].into_iter().all(|base| output.address.0.abs_diff(base) > trial.flash + output.size + NEARBY)
    };
    let first = functions[0].steps.start;
    let mut tokens = vec![Token::default(); functions[functions.len() - 1].steps.end - first];
    let (mut numbers, mut references) = (Map::default(), Map::default());
    let mut lone_addends = (usize::MAX, Map::default());
    for function in functions {
        let (code, steps) = (&program.codes[function.code], &program.steps[function.steps.clone()]);
        if !code.is_rewritable || must_stay_whole(steps) || may_be_copied(function, steps) {
            continue;
        }
        if lone_addends.0 != function.code {
            lone_addends = (function.code, find_lone_addends(program, function.code));
        }
        let (data, zone) = (work.section(code.id).data, facts[code.id].zone.unwrap_or(0));
        for (index, mut ways, is_first) in ways_of(program, function).into_iter().filter(|entry| entry.1 != 0) {
            let step = &program.steps[index];
            let (mut bytes, mut reference) = ([0; 8], None::<Reference>);
            if let Some(destination) = step.destination {
                reference = Some((types::CALL, false, Site::Absolute, None, destination.into()));
            } else {
                bytes[..step.length.into()].copy_from_slice(&data[step.offset as usize..][..step.length.into()]);
            }
            if let Some(relocation) =
                step.relocation.filter(|_| step.destination.is_none()).and_then(|it| code.relocations.get(it as usize))
            {
                let (target, addend) = work.referent(code.id, &relocation).unwrap_or_default();
                let is_movable = match relocation.kind {
                    types::HI20 | types::LO12_I | types::LO12_S => {
                        lone_addends.1[&relocation.symbol].is_some() || target.section().is_some_and(is_remote)
                    }
                    types::PCREL_HI20 => step.length == 8,
                    _ => false,
                };
                let (site, offset) = match target.site {
                    Site::Section(id) if target.kind != SymbolKind::SECTION || addend == 0 => {
                        let (home, offset) = work.shapes.locate(id, target.value);
                        (Site::Section(home), offset)
                    }
                    site => (site, target.value),
                };
                let file = work.loaded.inputs.file_of(code.id);
                let absent = file.global(relocation.symbol).filter(|_| site == Site::Undefined);
                let is_marked = is_marked(program, function.code, step.relocation.unwrap_or(0) as usize);
                ways *= u8::from(is_movable);
                reference = Some((relocation.kind, is_marked, site, absent, offset.wrapping_add_signed(addend)));
            }
            let next = references.len() as u32 + 1;
            let reference = reference.map_or(0, |reference| *references.entry(reference).or_insert(next));
            let key = (u64::from_le_bytes(bytes), reference, zone, code.is_compressed, ways);
            let next = numbers.len() as u32;
            tokens[index - first] = Token { number: *numbers.entry(key).or_insert(next), ways, is_first };
        }
    }
    tokens
}

fn is_marked(program: &Program, code: usize, relocation: usize) -> bool {
    program.codes[code].relocations.get(relocation + 1).is_some_and(|next| next.kind == types::RELAX)
}

/// Relaxation judges a `lui` together with the users that it finds in its section. They may be parted only if they
/// all name the same address in the same way, so that each comes to the same decision alone.
fn find_lone_addends(program: &Program, code: usize) -> Map<u32, Option<(i64, bool)>> {
    let mut lone = Map::default();
    for (index, relocation) in program.codes[code].relocations.iter().enumerate() {
        if matches!(relocation.kind, types::HI20 | types::LO12_I | types::LO12_S) {
            let manner = Some((relocation.addend, is_marked(program, code, index)));
            let known = lone.entry(relocation.symbol).or_insert(manner);
            *known = known.filter(|_| *known == manner);
        }
    }
    lone
}

/// For each step of a function: its index, the ways in which it may move, and whether a run must start afresh there.
fn ways_of(program: &Program, function: &Function) -> Vec<(usize, u8, bool)> {
    let steps = &program.steps[function.steps.clone()];
    let has_frame_pointer = steps.iter().take(20).any(sets_frame_pointer);
    let is_indirect = |step: &Step| matches!(step.flow, Flow::IndirectCall | Flow::IndirectJump);
    // It might hand `t0` to code that cannot be seen.
    let may_pass_t0 =
        steps.iter().any(is_indirect) && steps.iter().any(|it| it.flow == Flow::Next && it.writes >> T0 & 1 != 0);
    // Unoptimised code keeps its variables in the frame, and ends a statement by storing one. Runs end there too, so
    // that a debugger still stops between any two lines.
    let uses_frame = |step: &&Step| {
        let base = if has_frame_pointer { FRAME_POINTER } else { SP };
        let is_access = is_store(step.instruction.op) || matches!(step.instruction.op, Op::Lw | Op::Ld);
        is_access && step.instruction.rs1 == base && framing(step, program.is_64) == Framing::Nothing
    };
    let saves_variables = steps.iter().any(|step| step.writes >> 19 & 0x1ff != 0);
    let is_unoptimised = !saves_variables && steps.iter().filter(uses_frame).count() * 6 >= steps.len();

    // An optimising compiler emits a `nop` only as padding, or where it is told to: for a delay that is counted in cycles.
    if !is_unoptimised && steps.iter().any(|step| step.is_nop() && !step.is_entered) {
        return Vec::new();
    }

    let mut all = Vec::<(usize, u8, bool)>::with_capacity(steps.len());
    let (mut ends_statement, mut was_closing, mut follows_transfer, mut block) = (false, false, false, 0);
    let restores = |index: usize| {
        program.steps.get(index).is_some_and(|it| matches!(framing(it, program.is_64), Framing::Restores(..)))
    };
    for (index, step) in function.steps.clone().zip(steps) {
        let frame = framing(step, program.is_64);
        let is_local = step.destination.is_some_and(|to| function.steps.contains(&(to as usize)));
        let is_near = |to: u32| step.is_jump && program.steps[to as usize].address.abs_diff(step.address) < NEARBY;
        let mut ways = match step.flow {
            Flow::Return => Way::Tail as u8,
            Flow::Jump if !is_local && step.destination.is_some_and(is_near) => Way::Tail as u8,
            Flow::Call(RA) if step.destination.is_some_and(is_near) => Way::BeforeCall as u8,
            Flow::IndirectCall if step.reads >> RA & 1 == 0 => Way::BeforeCall as u8,
            Flow::Next if !is_delicate(step) && (step.instruction.op != Op::Auipc) => {
                plain_ways(step, frame, has_frame_pointer)
            }
            _ => 0,
        };
        ways &= !(Way::ThroughT0 as u8 * u8::from(may_pass_t0));
        if step.is_entered {
            block = all.len();
        }
        // The closing brace is a line too. Its code moves the result into place, and restores registers.
        let is_closing = is_unoptimised && (restores(index) || (step.writes == 1 << A0 && restores(index + 1)));
        all.push((index, ways, step.is_entered || follows_transfer || ends_statement || (is_closing && !was_closing)));
        (was_closing, follows_transfer) = (is_closing, step.flow != Flow::Next);
        // A loop of one block is where a call would cost the most, and may be a timed delay.
        if step.flow != Flow::Next {
            if step.destination == Some(all[block].0 as u32) && !matches!(step.flow, Flow::Call(_)) {
                all[block..].iter_mut().for_each(|entry| entry.1 = 0);
            }
            block = if matches!(step.flow, Flow::Call(_) | Flow::IndirectCall) { all.len() - 1 } else { block };
        }
        ends_statement = is_unoptimised && is_store(step.instruction.op) && frame == Framing::Nothing;
    }
    all
}

/// The ways for a step that goes on to the next. Besides what is safe, they keep the frame easy to describe.
fn plain_ways(step: &Step, frame: Framing, has_frame_pointer: bool) -> u8 {
    let (touched, when) = (step.reads | step.writes, |way: Way, holds: bool| way as u8 * u8::from(holds));
    if step.writes >> SP & 1 != 0 && !matches!(frame, Framing::Adjusts(_)) {
        return 0;
    }
    let moves_frame = has_frame_pointer && step.writes >> FRAME_POINTER & 1 != 0;
    let is_linkable = !matches!(frame, Framing::Adjusts(0..)) && (!moves_frame || sets_frame_pointer(step));
    let is_frame_still = !moves_frame && !matches!(frame, Framing::Adjusts(_) | Framing::Saves(..));
    let is_undone = step.writes & PRESERVED == 0 || matches!(frame, Framing::Restores(..));
    when(Way::ThroughRa, is_linkable && touched >> RA & 1 == 0)
        | when(Way::ThroughT0, is_linkable && touched >> T0 & 1 == 0)
        | when(Way::BeforeCall, is_frame_still && touched >> RA & 1 == 0)
        | when(Way::Tail, is_undone && !matches!(frame, Framing::Adjusts(..0)))
}
