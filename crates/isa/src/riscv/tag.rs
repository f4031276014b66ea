//! Tags of `.riscv.attributes`, from the RISC-V ELF psABI.

pub const STACK_ALIGN: u32 = 4;
pub const ARCH: u32 = 5;
pub const UNALIGNED_ACCESS: u32 = 6;
pub const PRIV_SPEC: u32 = 8;
pub const PRIV_SPEC_MINOR: u32 = 10;
pub const PRIV_SPEC_REVISION: u32 = 12;
pub const ATOMIC_ABI: u32 = 14;
pub const X3_REG_USAGE: u32 = 16;
