//! A short cut for the commonest ARM instructions, taken when the registers that they read are wholly defined.
//!
//! The cache is keyed by address and IT state, so much can be settled once: `pc` becomes a number, and every kind of
//! last operand becomes "rotate `rm`, mask it, add a number", with a register that is always zero standing in for an
//! absent one. What is left is a single dispatch. Everything else takes the general way in `execute`.

use barelink_isa::arm::{ALWAYS, Instruction, ItState, NONE, Op, Operand, PC, SP, Shift};

use super::execute::holds;
use super::{Arm, CARRY, NZ, NZCV, system_space};
use crate::Stop;
use crate::engine::Port;

/// Registers past the architecture's: one that stays zero, and one for results that are thrown away.
pub(super) const ZERO: u8 = 16;
pub(super) const SINK: u8 = 17;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    General,
    Add,
    Subtract,
    AddWithFlags,
    SubtractWithFlags,
    And,
    Or,
    Xor,
    Clear,
    Multiply,
    Branch,
    BranchIfZero,
    BranchUnlessZero,
    Call,
    Exchange,
    LoadWord,
    LoadHalf,
    LoadByte,
    StoreWord,
    StoreHalf,
    StoreByte,
}

#[derive(Clone, Copy)]
pub(crate) struct Quick {
    pub(super) kind: Kind,
    condition: u8,
    next_it_state: ItState,
    pub(super) rd: u8,
    pub(super) rn: u8,
    pub(super) rm: u8,
    rotation: u8,
    /// Receives a transfer's base plus offset.
    pub(super) written_back: u8,
    pub(super) mask: u32,
    number: u32,
    /// For logic, the flags that it sets. For a transfer, all ones if the offset applies before the access.
    pub(super) selection: u32,
    /// The bit of `rm` that is shifted out last.
    pub(super) carry_bit: u32,
    next: u32,
}

impl Quick {
    pub const GENERAL: Self = Self {
        kind: Kind::General,
        condition: ALWAYS,
        next_it_state: ItState(0),
        rd: SINK,
        rn: ZERO,
        rm: ZERO,
        rotation: 0,
        written_back: SINK,
        mask: u32::MAX,
        number: 0,
        selection: 0,
        carry_bit: 0,
        next: 0,
    };

    /// The last operand, for this value of `rm`.
    #[inline(always)]
    pub(super) fn operand(&self, m: u32) -> u32 {
        (m.rotate_right(self.rotation.into()) & self.mask).wrapping_add(self.number)
    }

    /// `None` if the instruction has no short cut.
    pub fn of(it: &Instruction, pc: u32, it_state: ItState) -> Option<Self> {
        let or = |register: u8, absent: u8| if register == NONE { absent } else { register };
        let (rd, rn, rm) = (or(it.rd, SINK), or(it.rn, ZERO), or(it.rm, ZERO));
        let (condition, next_it_state, next) = (it.condition, it_state.after(it), pc.wrapping_add(it.size.into()));
        let mut quick = Self { condition, next_it_state, next, rd, rn, rm, ..Self::GENERAL };
        let literal = it.literal(pc).filter(|_| it.pre_index && !it.writeback);
        // Writing `sp` has rules of its own.
        if rd == PC || rd == SP || rm == PC || rn == PC && literal.is_none() || it.writeback && rn == SP {
            return None;
        }
        match it.operand {
            Operand::Plain => {}
            Operand::Immediate | Operand::Rotated => quick.number = it.offset() as u32,
            Operand::Shifted(Shift::Lsl, by) => {
                (quick.rotation, quick.mask, quick.carry_bit) = (32 - by, !0 << by, 1 << (32 - by))
            }
            Operand::Shifted(Shift::Lsr, by @ ..32) => {
                (quick.rotation, quick.mask, quick.carry_bit) = (by, !0 >> by, 1 << (by - 1))
            }
            _ => return None,
        }
        if let Some(address) = literal {
            (quick.rn, quick.number) = (ZERO, address);
        }
        let logic = |kind| {
            let selection = if it.sets_flags { NZ | if quick.carry_bit == 0 { 0 } else { CARRY } } else { 0 };
            (!it.sets_flags || it.operand != Operand::Rotated).then_some(Self { kind, selection, ..quick })
        };
        let transfer = |kind| {
            let (written_back, selection) = (if it.writeback { rn } else { SINK }, if it.pre_index { !0 } else { 0 });
            (!it.subtract || it.rm == NONE).then_some(Self { kind, written_back, selection, ..quick })
        };
        let extract = |rn, rm, rotation, mask| Some(Self { kind: Kind::Add, rn, rm, rotation, mask, ..quick });
        let branch = |kind| (it.imm != 0).then_some(Self { kind, number: pc.wrapping_add(it.imm), ..quick });
        let plain = |kind| Some(Self { kind, ..quick });
        match it.op {
            Op::Add | Op::Cmn if it.sets_flags => plain(Kind::AddWithFlags),
            Op::Sub | Op::Cmp if it.sets_flags => plain(Kind::SubtractWithFlags),
            Op::Add | Op::Addw | Op::Movw | Op::It | Op::Nop => plain(Kind::Add),
            Op::Sub | Op::Subw => plain(Kind::Subtract),
            Op::Mov | Op::Orr => logic(Kind::Or),
            Op::And | Op::Tst => logic(Kind::And),
            Op::Eor | Op::Teq => logic(Kind::Xor),
            Op::Bic => logic(Kind::Clear),
            Op::Mvn if rm == ZERO && !it.sets_flags => Some(Self { kind: Kind::Add, number: !quick.number, ..quick }),
            Op::Mul => logic(Kind::Multiply),
            Op::Uxtb if it.operand == Operand::Plain => extract(rn, rm, 0, 0xff),
            Op::Uxth if it.operand == Operand::Plain => extract(rn, rm, 0, 0xffff),
            Op::Ubfx => extract(ZERO, rn, it.imm as u8, !0 >> (32 - it.variant) & !0 >> it.imm),
            Op::B => branch(Kind::Branch),
            Op::Cbz => branch(Kind::BranchIfZero),
            Op::Cbnz => branch(Kind::BranchUnlessZero),
            Op::Bl => Some(Self { kind: Kind::Call, number: pc.wrapping_add(it.imm) | u32::from(it.thumb), ..quick }),
            Op::Bx => plain(Kind::Exchange),
            Op::Ldr => transfer(Kind::LoadWord),
            Op::Ldrh => transfer(Kind::LoadHalf),
            Op::Ldrb => transfer(Kind::LoadByte),
            Op::Str => transfer(Kind::StoreWord),
            Op::Strh => transfer(Kind::StoreHalf),
            Op::Strb => transfer(Kind::StoreByte),
            _ => None,
        }
    }
}

impl Arm {
    /// Returns false, having done nothing, if the instruction must take the general way.
    #[inline(always)]
    pub(super) fn step_quickly(&mut self, it: &Quick, port: &mut Port) -> Result<bool, Stop> {
        let (n, m) = (&self.r[usize::from(it.rn & 31)], &self.r[usize::from(it.rm & 31)]);
        if n.undefined | m.undefined != 0 {
            return Ok(false);
        }
        if it.condition != ALWAYS {
            if self.flags.undefined & NZCV != 0 {
                return Ok(false);
            } else if holds(it.condition, self.flags.bits >> 28) == 0 {
                (self.pc, self.it_state) = (it.next, it.next_it_state);
                return Ok(true);
            }
        }
        let (a, m) = (n.bits, m.bits);
        let b = it.operand(m);
        let mut next = it.next;
        let address = a.wrapping_add(b & it.selection);
        let is_microcontroller = self.microcontroller;
        let is_plain =
            |size: u32| address.is_multiple_of(size) && !(system_space::contains(address) && is_microcontroller);
        match it.kind {
            Kind::Add => self.put(it.rd, a.wrapping_add(b)),
            Kind::Subtract => self.put(it.rd, a.wrapping_sub(b)),
            Kind::AddWithFlags => self.put_sum(it, a.overflowing_add(b), (a as i32).overflowing_add(b as i32).1),
            Kind::SubtractWithFlags => {
                self.put_sum(it, (a.wrapping_sub(b), a >= b), (a as i32).overflowing_sub(b as i32).1)
            }
            Kind::And => self.put_logic(it, a & b, m),
            Kind::Or => self.put_logic(it, a | b, m),
            Kind::Xor => self.put_logic(it, a ^ b, m),
            Kind::Clear => self.put_logic(it, a & !b, m),
            Kind::Multiply => self.put_logic(it, a.wrapping_mul(b), m),
            Kind::Branch => next = b,
            Kind::BranchIfZero => next = if a == 0 { b } else { next },
            Kind::BranchUnlessZero => next = if a != 0 { b } else { next },
            Kind::Call => {
                self.next = next;
                self.call(port, it.number.into())?;
                next = self.next;
            }
            Kind::Exchange => {
                self.next = next;
                self.branch(port, m.into(), true)?;
                next = self.next;
            }
            Kind::LoadWord if is_plain(4) => self.load_quickly(it, port, address, a.wrapping_add(b), 4)?,
            Kind::LoadHalf if is_plain(2) => self.load_quickly(it, port, address, a.wrapping_add(b), 2)?,
            Kind::LoadByte if is_plain(1) => self.load_quickly(it, port, address, a.wrapping_add(b), 1)?,
            Kind::StoreWord if is_plain(4) => self.store_quickly(it, port, address, a.wrapping_add(b), 4)?,
            Kind::StoreHalf if is_plain(2) => self.store_quickly(it, port, address, a.wrapping_add(b), 2)?,
            Kind::StoreByte if is_plain(1) => self.store_quickly(it, port, address, a.wrapping_add(b), 1)?,
            _ => return Ok(false),
        }
        (self.pc, self.it_state) = (next, it.next_it_state);
        Ok(true)
    }

    #[inline(always)]
    fn put(&mut self, register: u8, bits: u32) {
        self.r[usize::from(register & 31)].assign(bits.into());
    }

    /// Writes a result, and those of its flags and of `others` that `selection` names.
    #[inline(always)]
    fn put_with_flags(&mut self, register: u8, result: u32, others: u32, selection: u32) {
        let flags = result & 1 << 31 | u32::from(result == 0) << 30 | others;
        self.flags.bits = self.flags.bits & !selection | flags & selection;
        self.flags.undefined &= !selection;
        self.put(register, result);
    }

    #[inline(always)]
    fn put_sum(&mut self, it: &Quick, (sum, carry): (u32, bool), overflow: bool) {
        self.put_with_flags(it.rd, sum, u32::from(carry) << 29 | u32::from(overflow) << 28, NZCV);
    }

    #[inline(always)]
    fn put_logic(&mut self, it: &Quick, result: u32, unshifted: u32) {
        self.put_with_flags(it.rd, result, u32::from(unshifted & it.carry_bit != 0) << 29, it.selection);
    }

    #[inline(always)]
    fn load_quickly(&mut self, it: &Quick, port: &mut Port, address: u32, indexed: u32, size: u8) -> Result<(), Stop> {
        let value = port.load(address.into(), size)?;
        self.put(it.written_back, indexed);
        self.r[usize::from(it.rd & 31)].assign(value.low());
        Ok(())
    }

    #[inline(always)]
    fn store_quickly(&mut self, it: &Quick, port: &mut Port, address: u32, indexed: u32, size: u8) -> Result<(), Stop> {
        port.store(address.into(), size, self.r[usize::from(it.rd & 31)].wide())?;
        self.put(it.written_back, indexed);
        Ok(())
    }
}
