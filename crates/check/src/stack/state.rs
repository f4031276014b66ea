//! What is known about the registers at one point of a routine, and what an instruction does to the flow.

use super::image::{Extent, Image};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Known {
    Nothing,
    Number(u64),
    /// This many bytes below the stack pointer at the routine's entry.
    Stack(i64),
    /// The same, moved by an amount that only the running program knows.
    MovedStack(i64),
    ReturnAddress,
    /// Something that the routine itself put on the stack, and so no return address.
    Stored,
    /// This address plus an index.
    Indexed(u64),
    /// An entry of the table at this address.
    Entry(u64),
    /// An entry of the table at this address, plus that address.
    RelativeEntry(u64),
    /// A pointer that steps through the list of constructors that holds this address.
    InList(u64),
    /// An entry of a list of constructors at or next to this address.
    Constructor(u64),
}

use Known::*;

/// Where an instruction goes on.
#[derive(Clone, Copy, PartialEq)]
pub enum Flow {
    Next,
    /// The instruction has not run: it needs blocks that assume its condition, or (`ALWAYS`) one that assumes none.
    Fork(u8),
    /// Either on, or to this place.
    Branch(u64),
    Jump(Known),
    Call(Known),
    /// A call that shares the caller's frame and registers: RISC-V's prologue helpers and outlined code.
    Subroutine(u64),
    /// `tbb` or `tbh`: a jump by twice an entry of this many bytes, from a table that follows the instruction.
    ShortTable(u8),
    Return,
    InterruptReturn,
    /// It tells the core where traps go.
    SetsTrapVector(u64),
    /// Padding.
    Nop,
    Trap,
    NotUnderstood,
}

#[derive(Clone)]
pub struct State {
    pub registers: [Known; 32],
    /// How many values the last branch let through, if it was a range check.
    pub checked_range: Option<u64>,
    /// The ARM processor mode that the routine has switched to.
    pub mode: Option<u8>,
    /// Where the return address was stored, as a depth.
    return_slot: Option<i64>,
    /// The last thing stored on the stack: some code jumps by storing a target and popping it.
    last_stored: Option<(i64, Known)>,
}

impl State {
    pub fn at_entry(sp: u8, link: u8) -> Self {
        let mut state =
            Self { registers: [Nothing; 32], checked_range: None, mode: None, return_slot: None, last_stored: None };
        state.set(sp, Stack(0));
        state.set(link, ReturnAddress);
        state
    }

    pub fn get(&self, register: u8) -> Known {
        self.registers.get(usize::from(register)).copied().unwrap_or(Nothing)
    }

    pub fn set(&mut self, register: u8, value: Known) {
        if let Some(register) = self.registers.get_mut(usize::from(register)) {
            *register = value;
        }
    }

    pub fn forget(&mut self, mut mask: u32) {
        while mask != 0 {
            self.set(mask.trailing_zeros() as u8, Nothing);
            mask &= mask - 1;
        }
    }

    /// Forgets the registers in `mask`, but for those that lead back to the stack or the caller. Code that keeps
    /// those across a call knows that they are safe.
    pub fn forget_data(&mut self, mask: u32) {
        for (number, value) in self.registers.iter_mut().enumerate() {
            if mask >> number & 1 != 0 && !matches!(value, Stack(_) | MovedStack(_) | ReturnAddress) {
                *value = Nothing;
            }
        }
        self.last_stored = None;
    }

    pub fn store(&mut self, address: Known, value: Known) {
        let Stack(depth) = address else { return self.last_stored = None };
        self.return_slot =
            if value == ReturnAddress { Some(depth) } else { self.return_slot.filter(|&it| it != depth) };
        self.last_stored = Some((depth, if let Number(_) = value { value } else { Stored }));
    }

    /// Loads a whole register, or one of the 4-byte entries that switch tables have even on RV64.
    pub fn load(&self, address: Known, size: u8, image: &Image, extent: &Extent) -> Known {
        let is_pointer = size == image.word_size;
        match address {
            Stack(depth) if self.return_slot == Some(depth) => ReturnAddress,
            Stack(depth) => self.last_stored.filter(|it| it.0 == depth && is_pointer).map_or(Nothing, |it| it.1),
            Number(at) | Indexed(at) | InList(at) if is_pointer && image.is_list_entry(at) => Constructor(at),
            Number(at) if is_pointer => image.constant(at, size, extent).map_or(Nothing, Number),
            Indexed(table) => Entry(table),
            _ => Nothing,
        }
    }

    /// Keeps what also holds in `other`, apart from the stack pointer `sp`. Returns whether anything was lost.
    pub fn meet(&mut self, other: &Self, sp: u8, image: &Image) -> bool {
        let details = |it: &Self| (it.return_slot, it.last_stored, it.checked_range, it.mode);
        let count = if image.is_riscv { 32 } else { 16 };
        let (before, mut is_changed) = (details(self), false);
        for (number, (ours, &theirs)) in (0..).zip(self.registers[..count].iter_mut().zip(&other.registers)) {
            let kept = match (*ours, theirs) {
                (ours, theirs) if ours == theirs || number == sp => continue,
                (InList(at), Number(other)) | (Number(other), InList(at)) if image.is_in_list(other) => InList(at),
                _ => Nothing,
            };
            is_changed |= std::mem::replace(ours, kept) != kept;
        }
        self.return_slot = self.return_slot.filter(|_| self.return_slot == other.return_slot);
        self.last_stored = self.last_stored.filter(|_| self.last_stored == other.last_stored);
        self.checked_range = self.checked_range.zip(other.checked_range).map(|(ours, theirs)| ours.max(theirs));
        self.mode = self.mode.filter(|_| self.mode == other.mode);
        is_changed || details(self) != before
    }
}

impl Known {
    /// Plus a number that is part of the instruction.
    pub fn offset(self, by: i64, image: &Image) -> Self {
        match self {
            _ if by == 0 => self,
            Number(at) | InList(at) if by.unsigned_abs() == image.word_size.into() && image.is_list_entry(at) => {
                InList(at)
            }
            Number(number) => Number(image.wrap(number.wrapping_add_signed(by))),
            Indexed(table) => Indexed(image.wrap(table.wrapping_add_signed(by))),
            Stack(depth) => Stack(depth.saturating_sub(by)),
            MovedStack(depth) => MovedStack(depth.saturating_sub(by)),
            _ => Nothing,
        }
    }

    fn signed(number: u64, image: &Image) -> i64 {
        if image.word_size == 4 { (number as i32).into() } else { number as i64 }
    }

    pub fn plus(self, other: Self, image: &Image) -> Self {
        match (self, other) {
            (Number(number), value @ (Number(_) | Stack(_) | MovedStack(_)))
            | (value @ (Stack(_) | MovedStack(_)), Number(number)) => value.offset(Self::signed(number, image), image),
            (Stack(depth) | MovedStack(depth), _) | (_, Stack(depth) | MovedStack(depth)) => MovedStack(depth),
            (Number(base), Entry(table)) | (Entry(table), Number(base)) if base & !1 == table => RelativeEntry(table),
            (Number(base), _) | (_, Number(base)) => Indexed(base),
            _ => Nothing,
        }
    }

    pub fn minus(self, other: Self, image: &Image) -> Self {
        match (self, other) {
            (_, Number(number)) => self.offset(Self::signed(number, image).wrapping_neg(), image),
            (Stack(depth) | MovedStack(depth), _) => MovedStack(depth),
            _ => Nothing,
        }
    }

    pub fn and(self, other: Self, image: &Image) -> Self {
        match (self, other) {
            (Number(a), Number(b)) => Number(a & b),
            // Aligning a stack address lowers it by no more than this.
            (Stack(_) | MovedStack(_), Number(mask))
                if (4..=4096).contains(&Self::signed(mask, image).wrapping_neg()) =>
            {
                self.offset(Self::signed(mask, image) + 4, image)
            }
            _ => Nothing,
        }
    }

    pub fn map(self, operation: impl FnOnce(u64) -> u64, image: &Image) -> Self {
        if let Number(number) = self { Number(image.wrap(operation(number))) } else { Nothing }
    }
}
