//! RISC-V, 32-bit and 64-bit: IMAFDC, Zicsr, Zifencei, Zba, Zbb, Zbs and the privileged instructions.

mod compressed;
mod csr_names;
mod instruction;
mod isa_string;
mod print;
mod table;
pub mod tag;

pub use instruction::{Instruction, decode, decode_bytes, size_of};
pub use isa_string::{Extension, Isa, IsaError};
pub(crate) use print::Printer;
pub use print::register_name;
pub use table::Op;

pub const RA: u8 = 1;
pub const SP: u8 = 2;
pub const GP: u8 = 3;
/// The second link register, used by `-msave-restore` and outlined code.
pub const T0: u8 = 5;
pub const A0: u8 = 10;
