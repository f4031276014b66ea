//! The tags that code names in `.riscv.attributes`, from the RISC-V ELF psABI.

pub const STACK_ALIGN: u32 = 4;
pub const ARCH: u32 = 5;
