//! The RISC-V instructions that a loop may hold and still be [cut short](crate::loops).

use barelink_isa::riscv::{Instruction, Op::*, SP};

use super::RiscV;
use crate::loops::Role;

impl RiscV {
    pub(super) fn role_of(&self, it: &Instruction) -> Option<Role> {
        let (a, b) = (self.get(it.rs1), self.get(it.rs2));
        if !a.is_defined() || !b.is_defined() || it.rd == SP {
            return None;
        }
        let (a, b) = (a.bits, b.bits);
        let sum = Role { reads: 1 << it.rs1 | 1 << it.rs2, writes: 1 << it.rd & !1, ..Role::default() };
        let word = |result: u64| Role { guards: [result << 32, 0, 0], ..sum };
        let transfer = Role { reads: 1 << it.rs1, ..Role::default() };
        Some(match it.op {
            Addi | Add | Sub | Lui | Auipc | Slli => sum,
            Addiw => word(a.wrapping_add_signed(it.imm.into())),
            Addw => word(a.wrapping_add(b)),
            Subw => word(a.wrapping_sub(b)),
            Lb | Lbu | Lh | Lhu | Lw | Lwu | Ld if it.rd != 0 => Role { loads: 1 << it.rd, ..transfer },
            Sb | Sh | Sw | Sd => Role { stores: 1 << it.rs2, ..transfer },
            // A branch to itself ends the run.
            _ if it.imm == 0 => return None,
            Jal if it.rd == 0 => sum,
            // Any comparison follows from these three signs.
            Beq | Bne | Blt | Bge | Bltu | Bgeu => {
                Role { guards: [a, b, a.wrapping_sub(b)].map(|it| it << (64 - self.xlen)), ..sum }
            }
            _ => return None,
        })
    }
}
