//! A decoded RISC-V instruction, and the decoder of the 32-bit encodings.

use super::table::{Needs, Op, ROWS, Row, Widths};
use super::{Isa, compressed};
use crate::bits::{bit, field, sign_extend};

/// A register field that the instruction does not have is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    pub op: Op,
    /// In bytes: 2 or 4.
    pub size: u8,
    pub rd: u8,
    pub rs1: u8,
    pub rs2: u8,
    /// The immediate as it is used: shifted for `lui`, an offset from the instruction for a branch, a CSR's number.
    pub imm: i32,
    pub encoding: u32,
}

/// The size of the instruction that starts with this halfword.
pub fn size_of(first: u16) -> u8 {
    if first & 3 == 3 { 4 } else { 2 }
}

/// Decodes the first instruction of `bytes`. `None` if `bytes` ends inside it.
pub fn decode_bytes(bytes: &[u8], xlen: u32) -> Option<Instruction> {
    let first = u16::from_le_bytes(*bytes.first_chunk()?);
    Some(decode(if size_of(first) == 4 { u32::from_le_bytes(*bytes.first_chunk()?) } else { first.into() }, xlen))
}

/// The upper half of `bits` is ignored if the lower half is a compressed instruction.
pub fn decode(bits: u32, xlen: u32) -> Instruction {
    if size_of(bits as u16) == 2 {
        return compressed::decode(bits & 0xffff, xlen);
    }
    let unknown = Instruction { op: Op::Unknown, size: 4, rd: 0, rs1: 0, rs2: 0, imm: 0, encoding: bits };
    let other_width = if xlen == 32 { Widths::Rv64 } else { Widths::Rv32 };
    let Some(row) = ROWS.iter().find(|row| bits & row.mask == row.value && row.widths != other_width) else {
        return unknown;
    };
    if xlen == 32 && matches!(row.needs, Needs::Zalrsc | Needs::Zaamo) && bit(bits, 12) {
        return unknown;
    }
    let part = |high, low, to: u32| field(bits, high, low) << to;
    let mut it = Instruction { op: row.op, ..unknown };
    for letter in row.operands.bytes() {
        match letter {
            b'd' | b'D' => it.rd = part(11, 7, 0) as u8,
            b's' | b'S' | b'z' => it.rs1 = part(19, 15, 0) as u8,
            b't' | b'T' => it.rs2 = part(24, 20, 0) as u8,
            b'i' => it.imm = bits as i32 >> 20,
            b'c' | b'f' => it.imm = part(31, 20, 0) as i32,
            b'u' => it.imm = part(31, 12, 12) as i32,
            b'o' => it.imm = sign_extend(part(31, 25, 5) | part(11, 7, 0), 12),
            b'b' => it.imm = sign_extend(part(31, 31, 12) | part(7, 7, 11) | part(30, 25, 5) | part(11, 8, 1), 13),
            b'j' => it.imm = sign_extend(part(31, 31, 20) | part(19, 12, 12) | part(20, 20, 11) | part(30, 21, 1), 21),
            b'x' if part(25, 20, 0) >= xlen => return unknown,
            b'x' => it.imm = part(25, 20, 0) as i32,
            _ => {}
        }
    }
    it
}

impl Instruction {
    pub(super) fn row(&self) -> &'static Row {
        &ROWS[self.op as usize]
    }

    fn register_if(&self, letter: u8, register: u8) -> u32 {
        u32::from(self.row().operands.bytes().contains(&letter)) << register & !1
    }

    /// The integer registers among the operands that are read, as a mask without `zero`.
    pub fn reads(&self) -> u32 {
        self.register_if(b's', self.rs1) | self.register_if(b't', self.rs2)
    }

    /// The integer register that is written, as a mask without `zero`.
    pub fn writes(&self) -> u32 {
        self.register_if(b'd', self.rd)
    }

    pub fn is_conditional_branch(&self) -> bool {
        matches!(self.op, Op::Beq | Op::Bne | Op::Blt | Op::Bge | Op::Bltu | Op::Bgeu)
    }

    /// Where a `jal` or a branch at `address` goes.
    pub fn target(&self, address: u64) -> Option<u64> {
        (self.op == Op::Jal || self.is_conditional_branch()).then(|| address.wrapping_add_signed(self.imm.into()))
    }

    /// The third source of a fused multiply-add.
    pub fn rs3(&self) -> u8 {
        (self.encoding >> 27) as u8
    }

    pub fn rounding_mode(&self) -> u8 {
        field(self.encoding, 14, 12) as u8
    }

    /// Whether float arithmetic is in double precision, or an atomic is on 64 bits.
    pub fn is_double(&self) -> bool {
        bit(self.encoding, if self.row().needs == Needs::Float { 25 } else { 12 })
    }

    /// The extension that brings the instruction's operation.
    pub fn extension(&self) -> &'static str {
        match self.row().needs {
            Needs::I => "e",
            Needs::M => "m",
            Needs::Float if self.is_double() => "d",
            Needs::F | Needs::Float => "f",
            Needs::D => "d",
            Needs::Zmmul => "zmmul",
            Needs::Zalrsc => "zalrsc",
            Needs::Zaamo => "zaamo",
            Needs::Zicsr => "zicsr",
            Needs::Zifencei => "zifencei",
            Needs::Zba => "zba",
            Needs::Zbb => "zbb",
            Needs::Zbs => "zbs",
        }
    }

    /// Whether a core without the D extension may have its own use for this encoding, as Zcmp and WCH's cores do.
    pub fn is_reused_by(&self, isa: &Isa) -> bool {
        self.size == 2 && self.lack(isa) == Some("d")
    }

    /// The extension that this instruction needs and `isa` lacks, by the name that `-march` knows best.
    pub fn lack(&self, isa: &Isa) -> Option<&'static str> {
        let extension = self.extension();
        if self.op == Op::Unknown {
            None
        } else if self.size == 2 && !isa.names("c") && !isa.has("zca") {
            Some("c")
        } else if (self.reads() | self.writes()) >> 16 != 0 && !isa.names("i") {
            Some("i")
        } else if self.row().needs == Needs::I || isa.has(extension) {
            None
        } else {
            Some(match self.row().needs {
                Needs::Zmmul => "m",
                Needs::Zalrsc | Needs::Zaamo => "a",
                _ => extension,
            })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn registers_and_extensions_are_reported() {
        let store = decode(0xfe112e23, 32); // sw ra,-4(sp)
        assert_eq!((store.op, store.imm, store.reads(), store.writes()), (Op::Sw, -4, 0b110, 0));
        let convert = decode(0xc2051553, 32); // fcvt.w.d a0,fa0,rtz
        assert_eq!((convert.reads(), convert.writes()), (0, 1 << 10));
        assert_eq!(convert.lack(&"rv32imafc".parse().unwrap()), Some("d"));
        assert_eq!(decode(0x8082, 32).lack(&"rv32im".parse().unwrap()), Some("c"));
        assert_eq!(decode(0x02b50533, 32).lack(&"rv32ec".parse().unwrap()), Some("m"));
    }
}
