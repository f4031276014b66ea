//! What RISC-V instructions do to the known registers and to the flow.

use barelink_isa::riscv::Op::*;
use barelink_isa::riscv::{Instruction, RA};

use super::image::{Extent, Image};
use super::state::Known::*;
use super::state::{Flow, State};

pub const CALLER_SAVED: u32 = 0xf003_fce2;

const TRAP_VECTORS: [i32; 2] = [0x105, 0x305];

pub fn step(it: &Instruction, address: u64, state: &mut State, image: &Image, extent: &Extent) -> Flow {
    let get = |register| if register == 0 { Number(0) } else { state.get(register) };
    let (a, b, imm) = (get(it.rs1), get(it.rs2), i64::from(it.imm));
    let (indexed, relative) = (a.offset(imm, image), image.wrap(address.wrapping_add_signed(imm)));
    let scaled = |by: u32| a.map(|bits| bits << by, image).plus(b, image);
    let mut flow = Flow::Next;
    let result = match it.op {
        Jal | Jalr => {
            return match (it.rd, if it.op == Jal { Number(relative) } else { indexed }) {
                (0, Nothing | Stored) if it.rs1 == RA => Flow::Return,
                (0, target) => Flow::Jump(target),
                (RA, target) => Flow::Call(target),
                (link, Number(target)) => {
                    state.set(link, Number(address + u64::from(it.size)));
                    Flow::Subroutine(target)
                }
                (_, target) => Flow::Call(target),
            };
        }
        _ if it.is_conditional_branch() => {
            state.checked_range = match (it.op, a, b) {
                (Bltu | Bgeu, Number(last), Nothing | Stored | Indexed(_)) => last.checked_add(1),
                (Bltu | Bgeu, Nothing | Stored | Indexed(_), Number(count)) => Some(count),
                _ => None,
            };
            return Flow::Branch(relative);
        }
        Mret | Sret => return Flow::InterruptReturn,
        Unimp => return Flow::Trap,
        Unknown => return Flow::NotUnderstood,
        Addi if it.rd == 0 => return Flow::Nop,
        Sb | Sh | Sw | Sd | Fsw | Fsd => {
            state.store(indexed, if matches!(it.op, Sw | Sd) { b } else { Nothing });
            return Flow::Next;
        }
        Lui => Number(image.wrap(imm as u64)),
        Auipc => Number(relative),
        Addi => indexed,
        Addiw if matches!(indexed, Entry(_)) => indexed,
        Addiw => indexed.map(|bits| bits as i32 as u64, image),
        Add if it.rs1 == 0 => b,
        Add => a.plus(b, image),
        Sub => a.minus(b, image),
        Andi => a.and(Number(image.wrap(imm as u64)), image),
        And => a.and(b, image),
        Ori => a.map(|bits| bits | imm as u64, image),
        Slli => a.map(|bits| bits << imm, image),
        Sh2add | Sh2addUw => scaled(2),
        Sh3add | Sh3addUw => scaled(3),
        Lw | Lwu => state.load(indexed, 4, image, extent),
        Ld => state.load(indexed, 8, image, extent),
        Csrrw if TRAP_VECTORS.contains(&it.imm) => {
            if let Number(vector) = a {
                flow = Flow::SetsTrapVector(vector);
            }
            Nothing
        }
        Ecall | Ebreak => {
            state.forget(0b11 << 10);
            Nothing
        }
        _ => Nothing,
    };
    if it.writes() != 0 {
        state.set(it.rd, result);
    }
    flow
}
