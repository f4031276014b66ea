//! RISC-V instructions as text, with the aliases that GNU objdump 2.40 chooses.

use super::Op::*;
use super::{GP, Instruction, RA, csr_names};
use crate::bits::{Text, field, word};
use crate::disassembler::Namer;

const TP: u8 = 4;

static REGISTERS: [Text<4>; 32] = texts! {
    "zero" "ra" "sp" "gp" "tp" "t0" "t1" "t2" "s0" "s1" "a0" "a1" "a2" "a3" "a4" "a5"
    "a6" "a7" "s2" "s3" "s4" "s5" "s6" "s7" "s8" "s9" "s10" "s11" "t3" "t4" "t5" "t6"
};
static FLOAT_REGISTERS: [Text<4>; 32] = texts! {
    "ft0" "ft1" "ft2" "ft3" "ft4" "ft5" "ft6" "ft7" "fs0" "fs1" "fa0" "fa1" "fa2" "fa3" "fa4" "fa5"
    "fa6" "fa7" "fs2" "fs3" "fs4" "fs5" "fs6" "fs7" "fs8" "fs9" "fs10" "fs11" "ft8" "ft9" "ft10" "ft11"
};

/// The ABI's name for an integer register.
pub fn register_name(number: u8) -> &'static str {
    REGISTERS[usize::from(number & 31)].as_str()
}

pub(crate) struct Printer<'a, 'n> {
    pub xlen: u32,
    /// What `lui` or `auipc` last put in each register.
    pub upper_halves: &'a mut [Option<u64>; 32],
    pub global_pointer: Option<u64>,
    pub out: &'a mut String,
    pub name: Namer<'n>,
}

impl Printer<'_, '_> {
    pub fn print(&mut self, it: &Instruction, address: u64) {
        if it.op == Unknown {
            return put!(self.out, ".{}byte\t{:#x}", it.size, it.encoding);
        }
        let row = it.row();
        let (name, operands) = alias(it).unwrap_or((row.name.as_str(), row.operands.as_str()));
        for letter in name.chars() {
            match letter {
                '?' => self.out.push(if it.is_double() { 'd' } else { 's' }),
                '~' => {
                    self.out.push(if it.is_double() { 'd' } else { 'w' });
                    self.out.push_str(word(" .rl .aq .aqrl", field(it.encoding, 26, 25)));
                }
                _ => self.out.push(letter),
            }
        }
        if !operands.is_empty() {
            self.out.push('\t');
        }
        operands.chars().for_each(|letter| self.operand(it, letter, address));
        self.resolve_address(it, operands, address);
    }

    fn operand(&mut self, it: &Instruction, letter: char, address: u64) {
        let float = |number: u8| FLOAT_REGISTERS[usize::from(number)].as_str();
        let out = &mut *self.out;
        match letter {
            'd' => out.push_str(register_name(it.rd)),
            's' => out.push_str(register_name(it.rs1)),
            't' => out.push_str(register_name(it.rs2)),
            'D' => out.push_str(float(it.rd)),
            'S' => out.push_str(float(it.rs1)),
            'T' => out.push_str(float(it.rs2)),
            'R' => out.push_str(float(it.rs3())),
            'i' | 'o' => put!(out, "{}", it.imm),
            'x' => put!(out, "{:#x}", it.imm),
            'u' => put!(out, "{:#x}", it.imm as u32 >> 12),
            'z' => put!(out, "{}", it.rs1),
            'c' => csr_names::write(it.imm as u32, out),
            'm' => out.push_str(word(",rne ,rtz ,rdn ,rup ,rmm ,unknown ,unknown", it.rounding_mode())),
            'f' => {
                for (set, after) in [(it.imm >> 4 & 15, ","), (it.imm & 15, "")] {
                    out.extend("iorw".char_indices().filter(|(at, _)| set & 8 >> at != 0).map(|(_, kind)| kind));
                    out.extend([if set == 0 { "unknown" } else { "" }, after]);
                }
            }
            'b' | 'j' => self.address(address.wrapping_add_signed(it.imm.into())),
            _ => out.push(letter),
        }
    }

    fn address(&mut self, address: u64) {
        (self.name)(address & u64::MAX >> (64 - self.xlen), self.out);
    }

    /// Comments on the address that an offset completes.
    fn resolve_address(&mut self, it: &Instruction, operands: &str, address: u64) {
        let offset = i64::from(it.imm);
        let completes = match it.op {
            Lui | Auipc => {
                let base = if it.op == Auipc { address } else { 0 };
                self.upper_halves[usize::from(it.rd)] = Some(base.wrapping_add_signed(offset));
                false
            }
            // Of the compressed additions, only `c.addi` and `c.addiw` count.
            Addi | Addiw if it.size == 2 && it.encoding & 0xc003 != 1 => false,
            Addi | Addiw => operands.ends_with('i') && it.rs1 != 0,
            Jalr => it.size == 4 && !operands.is_empty(),
            _ => it.size == 4 && (operands.ends_with("i(s)") || operands.ends_with("o(s)")),
        };
        if !completes {
            return;
        }
        let base = match (self.upper_halves[usize::from(it.rs1)].take(), it.rs1) {
            (_, 0) => Some(0),
            (Some(upper), _) => Some(upper),
            (None, GP) => self.global_pointer,
            (None, TP) => Some(0),
            _ => None,
        };
        if let Some(base) = base {
            let sum = base.wrapping_add_signed(offset);
            self.out.push_str(" # ");
            self.address(if it.op == Addiw { sum as i32 as u64 } else { sum });
        }
    }
}

/// The name and operands to print in place of the table's.
fn alias(it: &Instruction) -> Option<(&'static str, &'static str)> {
    let short = it.size == 2;
    Some(match (it.op, it.rd, it.rs1, it.rs2, it.imm) {
        (Addi, 0, 0, _, 0) => ("nop", ""),
        (Addi, _, 0, ..) => ("li", "d,i"),
        (Addi, .., 0) if !short => ("mv", "d,s"),
        (Add, _, 0, ..) if short => ("mv", "d,t"),
        (Addiw, .., 0) => ("sext.w", "d,s"),
        (Andi, .., 255) => ("zext.b", "d,s"),
        (Xori, .., -1) => ("not", "d,s"),
        (Sltiu, .., 1) => ("seqz", "d,s"),
        (Sub, _, 0, ..) => ("neg", "d,t"),
        (Subw, _, 0, ..) => ("negw", "d,t"),
        (Sltu, _, 0, ..) => ("snez", "d,t"),
        (Slt, _, _, 0, _) => ("sltz", "d,s"),
        (Slt, _, 0, ..) => ("sgtz", "d,t"),
        (AddUw, _, _, 0, _) => ("zext.w", "d,s"),

        (Addi, ..) => ("add", "d,s,i"),
        (Addiw, ..) => ("addw", "d,s,i"),
        (Andi, ..) => ("and", "d,s,i"),
        (Ori, ..) => ("or", "d,s,i"),
        (Xori, ..) => ("xor", "d,s,i"),
        (Slli, ..) => ("sll", "d,s,x"),
        (Srli, ..) => ("srl", "d,s,x"),
        (Srai, ..) => ("sra", "d,s,x"),
        (Slliw, ..) => ("sllw", "d,s,x"),
        (Srliw, ..) => ("srlw", "d,s,x"),
        (Sraiw, ..) => ("sraw", "d,s,x"),
        (Rori, ..) => ("ror", "d,s,x"),
        (Roriw, ..) => ("rorw", "d,s,x"),
        (Bclri, ..) => ("bclr", "d,s,x"),
        (Bseti, ..) => ("bset", "d,s,x"),
        (Binvi, ..) => ("binv", "d,s,x"),
        (Bexti, ..) => ("bext", "d,s,x"),

        (Jal, 0, ..) => ("j", "j"),
        (Jal, RA, ..) => ("jal", "j"),
        (Jalr, 0, RA, _, 0) => ("ret", ""),
        (Jalr, 0, .., 0) => ("jr", "s"),
        (Jalr, 0, ..) => ("jr", "i(s)"),
        (Jalr, RA, .., 0) => ("jalr", "s"),
        (Jalr, RA, ..) => ("jalr", "i(s)"),
        (Jalr, .., 0) => ("jalr", "d,s"),
        (Beq, _, _, 0, _) => ("beqz", "s,b"),
        (Bne, _, _, 0, _) => ("bnez", "s,b"),
        (Bge, _, 0, ..) => ("blez", "t,b"),
        (Bge, _, _, 0, _) => ("bgez", "s,b"),
        (Blt, _, _, 0, _) => ("bltz", "s,b"),
        (Blt, _, 0, ..) => ("bgtz", "t,b"),

        (Fence, .., 0xff) => ("fence", ""),
        (Fence, .., 0x833) => ("fence.tso", ""),
        (SfenceVma, _, 0, 0, _) => ("sfence.vma", ""),
        (SfenceVma, _, _, 0, _) => ("sfence.vma", "s"),
        (Fsgnj, ..) if it.rs1 == it.rs2 => ("fmv.?", "D,S"),
        (Fsgnjn, ..) if it.rs1 == it.rs2 => ("fneg.?", "D,S"),
        (Fsgnjx, ..) if it.rs1 == it.rs2 => ("fabs.?", "D,S"),
        (FcvtFromW, ..) if it.is_double() => ("fcvt.d.w", "D,s"),
        (FcvtFromWu, ..) if it.is_double() => ("fcvt.d.wu", "D,s"),

        (Csrrs, _, 0, _, csr @ 1..=3) => (word("frflags frrm frcsr", csr as u32 - 1), "d"),
        (Csrrw, rd, _, _, csr @ 1..=3) => {
            (word("fsflags fsrm fscsr", csr as u32 - 1), if rd == 0 { "s" } else { "d,s" })
        }
        (Csrrwi, _, _, _, csr @ 1..=2) => (word("fsflagsi fsrmi", csr as u32 - 1), "d,z"),
        (Csrrs, _, 0, _, csr @ 0xc00..=0xc02) => (word("rdcycle rdtime rdinstret", csr as u32 & 3), "d"),
        (Csrrs, _, 0, _, csr @ 0xc80..=0xc82) => (word("rdcycleh rdtimeh rdinstreth", csr as u32 & 3), "d"),
        (Csrrs, _, 0, ..) => ("csrr", "d,c"),
        (Csrrw, 0, ..) => ("csrw", "c,s"),
        (Csrrs, 0, ..) => ("csrs", "c,s"),
        (Csrrc, 0, ..) => ("csrc", "c,s"),
        (Csrrwi, 0, ..) => ("csrw", "c,z"),
        (Csrrsi, 0, ..) => ("csrs", "c,z"),
        (Csrrci, 0, ..) => ("csrc", "c,z"),
        (Csrrwi, ..) => ("csrrw", "d,c,z"),
        (Csrrsi, ..) => ("csrrs", "d,c,z"),
        (Csrrci, ..) => ("csrrc", "d,c,z"),
        _ => return None,
    })
}
