//! What a relocation's type says about the use that is made of its target.

use super::work::Work;
use crate::target::{arm_types as arm, riscv_types as riscv};

impl Work<'_> {
    /// Control goes to the target, and its address is seen by nobody.
    pub fn is_transfer(&self, kind: u32) -> bool {
        if self.is_arm() {
            use arm::*;
            matches!(kind, PC24 | PLT32 | CALL | JUMP24 | THM_CALL | THM_JUMP24 | THM_JUMP19 | THM_JUMP11 | THM_JUMP8)
        } else {
            use riscv::*;
            matches!(kind, CALL | CALL_PLT | JAL | BRANCH | RVC_JUMP | RVC_BRANCH)
        }
    }

    /// It does not reach across an image of `flash` bytes, and no veneer extends it.
    pub fn is_short(&self, kind: u32, flash: u64) -> bool {
        if self.is_arm() {
            use arm::*;
            matches!(kind, THM_JUMP11 | THM_JUMP8 | THM_JUMP6 | THM_PC8 | THM_PC12 | THM_ALU_PREL_11_0 | LDR_PC_G0)
                || (ALU_PC_G0_NC..=LDC_PC_G2).contains(&kind)
        } else {
            matches!(kind, riscv::BRANCH | riscv::RVC_JUMP | riscv::RVC_BRANCH)
                || (kind == riscv::JAL && flash >= 1 << 20)
        }
    }

    /// It names a symbol without using its address.
    pub fn is_remark(&self, kind: u32) -> bool {
        if self.is_arm() {
            matches!(kind, arm::NONE | arm::V4BX)
        } else {
            matches!(kind, riscv::NONE | riscv::RELAX | riscv::ALIGN | riscv::PCREL_LO12_I | riscv::PCREL_LO12_S)
        }
    }
}
