//! The ARM instructions that a loop may hold and still be [cut short](crate::loops).

use barelink_isa::arm::{ALWAYS, Instruction, NONE, Op, PC, SP};

use super::execute::holds;
use super::quick::{Kind, Quick, SINK, ZERO};
use super::{Arm, NZCV};
use crate::loops::Role;

fn bit(register: u8) -> u32 {
    if register == SINK { 0 } else { 1 << register }
}

impl Arm {
    pub(super) fn role_of(&self, quick: &Quick, it: &Instruction) -> Option<Role> {
        if it.condition < ALWAYS {
            if self.flags.undefined & NZCV != 0 {
                return None;
            } else if holds(it.condition, self.flags.bits >> 28) == 0 {
                return Some(Role::default());
            }
        }
        let role = if quick.kind == Kind::General { block_role(it) } else { self.quick_role(quick) }?;
        (0..ZERO).all(|number| role.reads >> number & 1 == 0 || self.get(number).is_defined()).then_some(role)
    }

    fn quick_role(&self, it: &Quick) -> Option<Role> {
        // Of the ways to shift and mask the last operand, only a shift to the left keeps its top bit.
        if it.mask >> 31 == 0 {
            return None;
        }
        let (a, b) = (self.r[usize::from(it.rn)].bits, it.operand(self.r[usize::from(it.rm)].bits));
        let sum = Role { reads: bit(it.rn) | bit(it.rm), writes: bit(it.rd), ..Role::default() };
        // The flags of a sum follow from the signs of its parts.
        let guarded = |guards: [u32; 3]| Role { guards: guards.map(|it| u64::from(it) << 32), ..sum };
        let transfer = Role { writes: bit(it.written_back), ..sum };
        Some(match it.kind {
            Kind::Add | Kind::Subtract | Kind::Branch => sum,
            Kind::AddWithFlags => guarded([a, b, a.wrapping_add(b)]),
            Kind::SubtractWithFlags => guarded([a, b, a.wrapping_sub(b)]),
            Kind::Or if it.rn == ZERO && it.selection == 0 => sum,
            Kind::Or if it.rn == ZERO && it.carry_bit == 0 => guarded([b, 0, 0]),
            Kind::BranchIfZero | Kind::BranchUnlessZero => guarded([a, 0, 0]),
            _ if it.rd == it.written_back => return None,
            Kind::LoadWord | Kind::LoadHalf | Kind::LoadByte => Role { loads: bit(it.rd), ..transfer },
            Kind::StoreWord | Kind::StoreHalf | Kind::StoreByte => Role { stores: bit(it.rd), ..transfer },
            _ => return None,
        })
    }
}

/// Transfers of several registers.
fn block_role(it: &Instruction) -> Option<Role> {
    let list = match it.op {
        Op::Ldm | Op::Stm if it.variant == 0 => it.imm,
        Op::Ldrd | Op::Strd if it.rd < it.ra && it.rm == NONE => bit(it.rd) | bit(it.ra),
        _ => return None,
    };
    let base = Role { reads: bit(it.rn), writes: if it.writeback { bit(it.rn) } else { 0 }, ..Role::default() };
    let is_special = (list | base.reads) & (bit(SP) | bit(PC)) != 0 || list & base.reads != 0;
    let is_load = matches!(it.op, Op::Ldm | Op::Ldrd);
    (!is_special).then_some(if is_load { Role { loads: list, ..base } } else { Role { stores: list, ..base } })
}
