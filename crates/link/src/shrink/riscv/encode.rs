//! The few instructions that the linker writes of its own accord, besides jumps. Each is appended to `out`.

use barelink_isa::riscv::{Op, SP};

use crate::target::bits;
use crate::target::riscv_types::{i_type, s_type};

/// `jr`.
pub fn jump_to(register: u8, may_be_short: bool, out: &mut Vec<u8>) {
    match may_be_short {
        true => out.extend((0x8002 | u16::from(register) << 7).to_le_bytes()),
        false => out.extend((0x67 | u32::from(register) << 15).to_le_bytes()),
    }
}

/// The 16-bit form of `addi`, if it is `c.mv` or `c.addi4spn`.
pub fn short_add(to: u8, from: u8, number: i32) -> Option<u16> {
    let (to, take) = (u32::from(to), |high, low, at| bits(number as u32, high, low, at));
    match (from, number) {
        (1.., 0) => Some(0x8002 | to << 7 | u32::from(from) << 2),
        (SP, 4..1024) if number % 4 == 0 && (8..16).contains(&to) => {
            Some(take(5, 4, 11) | take(9, 6, 7) | take(2, 2, 6) | take(3, 3, 5) | (to - 8) << 2)
        }
        _ => None,
    }
    .map(|bits| bits as u16)
}

/// `addi`.
pub fn add(to: u8, from: u8, number: i32, may_be_short: bool, out: &mut Vec<u8>) {
    match short_add(to, from, number).filter(|_| may_be_short) {
        Some(short) => out.extend(short.to_le_bytes()),
        None => out.extend(i_type(0x13 | u32::from(to) << 7 | u32::from(from) << 15, number as u32).to_le_bytes()),
    }
}

/// `slli`, `srli` or `srai`, in 16 bits if it has that form.
pub fn shift(op: Op, to: u8, from: u8, by: i32, out: &mut Vec<u8>) {
    let (to, from, by, is_signed) = (u32::from(to), u32::from(from), by as u32, u32::from(op == Op::Srai));
    let short = |opcode: u32| ((opcode | bits(by, 5, 5, 12) | bits(by, 4, 0, 2)) as u16).to_le_bytes();
    match (op, to) {
        (Op::Slli, _) if to == from && by != 0 => out.extend(short(0x0002 | to << 7)),
        (_, 8..16) if to == from && by != 0 => out.extend(short(0x8001 | is_signed << 10 | (to - 8) << 7)),
        _ => {
            let opcode = if op == Op::Slli { 0x1013 } else { 0x5013 };
            out.extend(i_type(opcode | to << 7 | from << 15, by | is_signed << 10).to_le_bytes());
        }
    }
}

/// The fields that give an access its base, and the width of a register.
fn whole_register_at(base: u8, is_64: bool) -> u32 {
    u32::from(base) << 15 | (2 + u32::from(is_64)) << 12
}

pub fn load(register: u8, base: u8, offset: i32, is_64: bool, out: &mut Vec<u8>) {
    out.extend(i_type(0x03 | u32::from(register) << 7 | whole_register_at(base, is_64), offset as u32).to_le_bytes());
}

pub fn store(register: u8, base: u8, offset: i32, is_64: bool, out: &mut Vec<u8>) {
    out.extend(s_type(0x23 | u32::from(register) << 20 | whole_register_at(base, is_64), offset as u32).to_le_bytes());
}

#[cfg(test)]
mod tests {
    use barelink_isa::riscv::decode_bytes;

    use super::*;

    #[test]
    fn every_shift_decodes_as_it_was_written() {
        for op in [Op::Slli, Op::Srli, Op::Srai] {
            for (to, by) in (1..32).flat_map(|to| (0..64).map(move |by| (to, by))) {
                for from in [to, 12] {
                    let mut out = Vec::new();
                    shift(op, to, from, by, &mut out);
                    let found = decode_bytes(&out, 64).unwrap();
                    assert_eq!((found.op, found.rd, found.rs1, found.imm), (op, to, from, by));
                    assert_eq!(usize::from(found.size), out.len());
                }
            }
        }
    }

    #[test]
    fn every_frame_size_decodes_as_it_was_written() {
        for (to, size) in [6, 15].into_iter().flat_map(|to| (1..2048).map(move |size| (to, size))) {
            let mut out = Vec::new();
            add(to, SP, size, true, &mut out);
            let found = decode_bytes(&out, 32).unwrap();
            assert_eq!((found.op, found.rd, found.rs1, found.imm), (Op::Addi, to, SP, size));
            assert_eq!(out.len() == 2, to == 15 && size < 1024 && size % 4 == 0);
        }
    }
}
