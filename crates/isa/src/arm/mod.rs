//! The 32-bit ARM architecture: ARM state from ARMv4 to ARMv7, Thumb from ARMv4T to ARMv8-M, and the FPU.
//!
//! Both states decode to one [`Instruction`]. NEON and MVE are not decoded.

mod arm_state;
mod availability;
mod features;
mod instruction;
mod op;
mod print;
mod print_float;
pub mod tag;
mod thumb16;
mod thumb32;
mod vfp;

pub use arm_state::decode_arm;
pub use features::{Architecture, Features, Fpu, Lack, Profile, Thumb};
pub use instruction::{ALWAYS, Instruction, ItState, LR, NONE, Operand, PC, SP, Shift, variant};
pub use op::Op;
pub(crate) use print::print;
pub use print::register_name;

/// The size of the Thumb instruction that starts with this halfword.
pub fn thumb_size_of(first: u16) -> u8 {
    if first >= 0xe800 { 4 } else { 2 }
}

/// `second` is ignored if `first` is a whole instruction.
pub fn decode_thumb(first: u16, second: u16, it_state: ItState) -> Instruction {
    let size = thumb_size_of(first);
    let encoding = if size == 4 { u32::from(first) << 16 | u32::from(second) } else { first.into() };
    let blank = Instruction { size, thumb: true, condition: it_state.condition(), ..Instruction::unknown(encoding) };
    if size == 4 { thumb32::decode(blank) } else { thumb16::decode(blank, it_state.is_active()) }
}

/// Decodes the first instruction of little-endian code. `None` if `bytes` ends inside it.
pub fn decode_bytes(bytes: &[u8], thumb: bool, it_state: ItState) -> Option<Instruction> {
    if !thumb {
        return Some(decode_arm(u32::from_le_bytes(*bytes.first_chunk()?)));
    }
    let halfword = |at: usize| Some(u16::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
    let first = halfword(0)?;
    Some(decode_thumb(first, if thumb_size_of(first) == 4 { halfword(2)? } else { 0 }, it_state))
}
