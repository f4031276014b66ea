//! Turns a stream of code into text, in GNU objdump's spelling.

use crate::{arm, riscv};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InstructionSet {
    Arm,
    Thumb,
    RiscV32,
    RiscV64,
}

/// Appends an address with its symbol, as in `80001a4 <main+0x10>`.
pub(crate) type Namer<'a> = &'a mut dyn FnMut(u64, &mut String);

/// It remembers what one instruction tells about the next: an IT block, or the upper half of an address.
pub struct Disassembler {
    set: InstructionSet,
    /// The value of `__global_pointer$`, to resolve accesses through `gp`.
    pub global_pointer: Option<u64>,
    it_state: arm::ItState,
    upper_halves: [Option<u64>; 32],
}

impl Disassembler {
    pub fn new(set: InstructionSet) -> Self {
        Self { set, global_pointer: None, it_state: arm::ItState::default(), upper_halves: [None; 32] }
    }

    /// Appends the first instruction of `bytes` and returns its size, or `None` if `bytes` ends inside it.
    pub fn write(&mut self, bytes: &[u8], address: u64, out: &mut String, name: Namer) -> Option<usize> {
        let size = match self.set {
            InstructionSet::Arm | InstructionSet::Thumb => {
                let instruction = arm::decode_bytes(bytes, self.set == InstructionSet::Thumb, self.it_state)?;
                arm::print(&instruction, address as u32, self.it_state, out, name);
                self.it_state = self.it_state.after(&instruction);
                instruction.size
            }
            InstructionSet::RiscV32 | InstructionSet::RiscV64 => {
                let xlen = if self.set == InstructionSet::RiscV32 { 32 } else { 64 };
                let instruction = riscv::decode_bytes(bytes, xlen)?;
                let (upper_halves, global_pointer) = (&mut self.upper_halves, self.global_pointer);
                riscv::Printer { xlen, upper_halves, global_pointer, out, name }.print(&instruction, address);
                instruction.size
            }
        };
        Some(size.into())
    }
}
