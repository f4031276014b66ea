//! One instruction of the program, and what its bits alone say about it.

use std::num::NonZero;

use barelink_isa::riscv::{Instruction, Op, RA, SP};

pub const FRAME_POINTER: u8 = 8;
/// `ra`, and `s0` to `s11`. The float registers that calls preserve have the numbers of the latter.
pub const PRESERVED: u32 = 1 << RA | 0b11 << 8 | 0x3ff << 18;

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

impl Flow {
    fn of(instruction: &Instruction) -> Self {
        match (instruction.op, instruction.rd) {
            _ if instruction.is_conditional_branch() => Self::Branch,
            (Op::Jal, 0) => Self::Jump,
            (Op::Jal, link) => Self::Call(link),
            (Op::Jalr, 0) if instruction.rs1 == RA && instruction.imm == 0 => Self::Return,
            (Op::Jalr, 0) => Self::IndirectJump,
            (Op::Jalr, RA) => Self::IndirectCall,
            (Op::Jalr | Op::Ecall | Op::Ebreak | Op::Mret | Op::Sret | Op::Unimp | Op::Unknown, _) => Self::Opaque,
            _ => Self::Next,
        }
    }

    pub fn is_call(self) -> bool {
        matches!(self, Self::Call(_) | Self::IndirectCall)
    }

    /// Whether control may get to the step that follows.
    pub fn goes_on(self) -> bool {
        !matches!(self, Self::Jump | Self::Return | Self::IndirectJump)
    }
}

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

impl Framing {
    fn of(it: &Instruction, is_64: bool) -> Self {
        let is_preserved = |register: u8| PRESERVED >> register & 1 != 0;
        let (load, store) = if is_64 { (Op::Ld, Op::Sd) } else { (Op::Lw, Op::Sw) };
        match it.op {
            _ if it.rs1 != SP => Self::Nothing,
            Op::Addi if it.rd == SP => Self::Adjusts(it.imm),
            op if op == store && is_preserved(it.rs2) => Self::Saves(it.rs2, it.imm),
            op if op == load && is_preserved(it.rd) => Self::Restores(it.rd, it.imm),
            Op::Fsw | Op::Fsd if it.rs2 != RA && is_preserved(it.rs2) => Self::Saves(32 + it.rs2, it.imm),
            Op::Flw | Op::Fld if it.rd != RA && is_preserved(it.rd) => Self::Restores(32 + it.rd, it.imm),
            _ => Self::Nothing,
        }
    }
}

/// An instruction, or an `auipc` with the one that completes it. All the steps with the same bits share one.
pub struct Form {
    /// The second of a pair.
    pub instruction: Instruction,
    pub reads: u32,
    pub writes: u32,
    /// No other form has it.
    pub number: u32,
    /// In the input.
    pub length: u8,
    pub flow: Flow,
    framing: Framing,
}

impl Form {
    pub fn lone(instruction: Instruction, is_64: bool, number: u32) -> Self {
        let (flow, framing) = (Flow::of(&instruction), Framing::of(&instruction, is_64));
        let (reads, writes) = (instruction.reads(), instruction.writes());
        Self { instruction, reads, writes, number, length: instruction.size, flow, framing }
    }

    pub fn pair(upper: &Self, lower: &Self, number: u32) -> Self {
        let imm = upper.instruction.imm.wrapping_add(lower.instruction.imm);
        Self {
            instruction: Instruction { imm, ..lower.instruction },
            reads: lower.reads & !upper.writes,
            writes: upper.writes | lower.writes,
            number,
            length: 8,
            flow: match (lower.instruction.op, lower.instruction.rd) {
                (Op::Jalr, 0) => Flow::Jump,
                (Op::Jalr, link) => Flow::Call(link),
                _ => Flow::Next,
            },
            framing: Framing::Nothing,
        }
    }

    pub fn is_nop(&self) -> bool {
        self.instruction.op == Op::Addi && self.instruction.rd == 0
    }

    pub fn is_store(&self) -> bool {
        matches!(self.instruction.op, Op::Sb | Op::Sh | Op::Sw | Op::Sd | Op::Fsw | Op::Fsd)
    }

    pub fn ends_trap(&self) -> bool {
        matches!(self.instruction.op, Op::Mret | Op::Sret)
    }

    pub fn sets_frame_pointer(&self) -> bool {
        (self.instruction.op, self.instruction.rd, self.instruction.rs1) == (Op::Addi, FRAME_POINTER, SP)
    }
}

/// An index or none, in four bytes: a program has millions of steps.
#[derive(Clone, Copy)]
pub struct Index(Option<NonZero<u32>>);

impl Index {
    pub fn new(index: Option<usize>) -> Self {
        Self(index.and_then(|index| NonZero::new(index as u32 + 1)))
    }

    pub fn get(self) -> Option<usize> {
        self.0.map(|index| index.get() as usize - 1)
    }
}

/// A form at its place in the program.
#[derive(Clone, Copy)]
pub struct Step {
    pub form: &'static Form,
    pub offset: u32,
    /// In the latest layout. The low half is enough, since only distances within the reach of `auipc` are taken.
    pub address: u32,
    pub size: u8,
    /// The step that a direct transfer goes to.
    pub destination: Index,
    pub function: u32,
    /// Its first relocation.
    pub relocation: Index,
    /// Control can come here from somewhere other than the step before.
    pub is_entered: bool,
    /// A table holds its address.
    pub is_listed: bool,
    /// It is a transfer that becomes a [`Jump`](super::Jump).
    pub is_jump: bool,
}

impl std::ops::Deref for Step {
    type Target = Form;

    fn deref(&self) -> &Form {
        self.form
    }
}

impl Step {
    pub fn framing(&self) -> Framing {
        if self.relocation.get().is_some() { Framing::Nothing } else { self.form.framing }
    }

    /// The input offset after it.
    pub fn end(&self) -> u32 {
        self.offset + u32::from(self.length)
    }
}
