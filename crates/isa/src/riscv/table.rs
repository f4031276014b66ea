//! Every 32-bit RISC-V instruction: its bits, name, operands and extension. The commonest come first.
//!
//! In a name, `?` stands for the float format (`s`, `d`) and `~` for an atomic's width and ordering.
//! The operand letters say how to print an instruction, which registers it uses and where its immediate is:
//!
//! | Letters | Meaning |
//! |---|---|
//! | `d` `s` `t` | integer rd, rs1, rs2 |
//! | `D` `S` `T` `R` | float rd, rs1, rs2, rs3 |
//! | `i` `o` `u` `x` | I-type, S-type and U-type immediates; a shift amount |
//! | `b` `j` | a branch or jump offset |
//! | `c` `z` `m` `f` | a CSR; rs1 as a number; the rounding mode; a fence's sets |

use crate::bits::{Text, pattern};

/// The register widths at which an encoding exists.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Widths {
    Any,
    Rv32,
    Rv64,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Needs {
    I,
    M,
    F,
    D,
    /// F or D, by the instruction's format bit.
    Float,
    Zmmul,
    Zalrsc,
    Zaamo,
    Zicsr,
    Zifencei,
    Zba,
    Zbb,
    Zbs,
}

pub(super) struct Row {
    pub mask: u32,
    pub value: u32,
    pub op: Op,
    pub name: Text<10>,
    pub operands: Text<8>,
    pub widths: Widths,
    pub needs: Needs,
}

macro_rules! instructions {
    ($($pattern:literal $op:ident $name:literal $operands:literal $widths:ident $needs:ident;)*) => {
        /// A compressed instruction has the `Op` of the instruction that it expands to.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op {
            $($op),*
        }

        /// In the order of [`Op`].
        pub(super) static ROWS: &[Row] = &[$(Row {
            mask: pattern($pattern).0,
            value: pattern($pattern).1,
            op: Op::$op,
            name: Text::new($name),
            operands: Text::new($operands),
            widths: Widths::$widths,
            needs: Needs::$needs,
        }),*];
    };
}

instructions! {
    "xxxxxxx xxxxx xxxxx 000 xxxxx 0010011" Addi       "addi"       "d,s,i"    Any  I;
    "xxxxxxx xxxxx xxxxx 010 xxxxx 0000011" Lw         "lw"         "d,i(s)"   Any  I;
    "xxxxxxx xxxxx xxxxx 011 xxxxx 0000011" Ld         "ld"         "d,i(s)"   Rv64 I;
    "xxxxxxx xxxxx xxxxx 100 xxxxx 0000011" Lbu        "lbu"        "d,i(s)"   Any  I;
    "xxxxxxx xxxxx xxxxx 101 xxxxx 0000011" Lhu        "lhu"        "d,i(s)"   Any  I;
    "xxxxxxx xxxxx xxxxx 000 xxxxx 0000011" Lb         "lb"         "d,i(s)"   Any  I;
    "xxxxxxx xxxxx xxxxx 001 xxxxx 0000011" Lh         "lh"         "d,i(s)"   Any  I;
    "xxxxxxx xxxxx xxxxx 110 xxxxx 0000011" Lwu        "lwu"        "d,i(s)"   Rv64 I;
    "xxxxxxx xxxxx xxxxx 010 xxxxx 0100011" Sw         "sw"         "t,o(s)"   Any  I;
    "xxxxxxx xxxxx xxxxx 011 xxxxx 0100011" Sd         "sd"         "t,o(s)"   Rv64 I;
    "xxxxxxx xxxxx xxxxx 000 xxxxx 0100011" Sb         "sb"         "t,o(s)"   Any  I;
    "xxxxxxx xxxxx xxxxx 001 xxxxx 0100011" Sh         "sh"         "t,o(s)"   Any  I;
    "xxxxxxx xxxxx xxxxx xxx xxxxx 1101111" Jal        "jal"        "d,j"      Any  I;
    "xxxxxxx xxxxx xxxxx 000 xxxxx 1100111" Jalr       "jalr"       "d,i(s)"   Any  I;
    "xxxxxxx xxxxx xxxxx xxx xxxxx 0110111" Lui        "lui"        "d,u"      Any  I;
    "xxxxxxx xxxxx xxxxx xxx xxxxx 0010111" Auipc      "auipc"      "d,u"      Any  I;
    "xxxxxxx xxxxx xxxxx 000 xxxxx 1100011" Beq        "beq"        "s,t,b"    Any  I;
    "xxxxxxx xxxxx xxxxx 001 xxxxx 1100011" Bne        "bne"        "s,t,b"    Any  I;
    "xxxxxxx xxxxx xxxxx 100 xxxxx 1100011" Blt        "blt"        "s,t,b"    Any  I;
    "xxxxxxx xxxxx xxxxx 101 xxxxx 1100011" Bge        "bge"        "s,t,b"    Any  I;
    "xxxxxxx xxxxx xxxxx 110 xxxxx 1100011" Bltu       "bltu"       "s,t,b"    Any  I;
    "xxxxxxx xxxxx xxxxx 111 xxxxx 1100011" Bgeu       "bgeu"       "s,t,b"    Any  I;
    "xxxxxxx xxxxx xxxxx 010 xxxxx 0010011" Slti       "slti"       "d,s,i"    Any  I;
    "xxxxxxx xxxxx xxxxx 011 xxxxx 0010011" Sltiu      "sltiu"      "d,s,i"    Any  I;
    "xxxxxxx xxxxx xxxxx 100 xxxxx 0010011" Xori       "xori"       "d,s,i"    Any  I;
    "xxxxxxx xxxxx xxxxx 110 xxxxx 0010011" Ori        "ori"        "d,s,i"    Any  I;
    "xxxxxxx xxxxx xxxxx 111 xxxxx 0010011" Andi       "andi"       "d,s,i"    Any  I;
    "000000x xxxxx xxxxx 001 xxxxx 0010011" Slli       "slli"       "d,s,x"    Any  I;
    "000000x xxxxx xxxxx 101 xxxxx 0010011" Srli       "srli"       "d,s,x"    Any  I;
    "010000x xxxxx xxxxx 101 xxxxx 0010011" Srai       "srai"       "d,s,x"    Any  I;
    "0000000 xxxxx xxxxx 000 xxxxx 0110011" Add        "add"        "d,s,t"    Any  I;
    "0000000 xxxxx xxxxx 001 xxxxx 0110011" Sll        "sll"        "d,s,t"    Any  I;
    "0000000 xxxxx xxxxx 010 xxxxx 0110011" Slt        "slt"        "d,s,t"    Any  I;
    "0000000 xxxxx xxxxx 011 xxxxx 0110011" Sltu       "sltu"       "d,s,t"    Any  I;
    "0000000 xxxxx xxxxx 100 xxxxx 0110011" Xor        "xor"        "d,s,t"    Any  I;
    "0000000 xxxxx xxxxx 101 xxxxx 0110011" Srl        "srl"        "d,s,t"    Any  I;
    "0000000 xxxxx xxxxx 110 xxxxx 0110011" Or         "or"         "d,s,t"    Any  I;
    "0000000 xxxxx xxxxx 111 xxxxx 0110011" And        "and"        "d,s,t"    Any  I;
    "0100000 xxxxx xxxxx 000 xxxxx 0110011" Sub        "sub"        "d,s,t"    Any  I;
    "0100000 xxxxx xxxxx 101 xxxxx 0110011" Sra        "sra"        "d,s,t"    Any  I;
    "xxxxxxx xxxxx xxxxx 000 xxxxx 0011011" Addiw      "addiw"      "d,s,i"    Rv64 I;
    "0000000 xxxxx xxxxx 001 xxxxx 0011011" Slliw      "slliw"      "d,s,x"    Rv64 I;
    "0000000 xxxxx xxxxx 101 xxxxx 0011011" Srliw      "srliw"      "d,s,x"    Rv64 I;
    "0100000 xxxxx xxxxx 101 xxxxx 0011011" Sraiw      "sraiw"      "d,s,x"    Rv64 I;
    "0000000 xxxxx xxxxx 000 xxxxx 0111011" Addw       "addw"       "d,s,t"    Rv64 I;
    "0100000 xxxxx xxxxx 000 xxxxx 0111011" Subw       "subw"       "d,s,t"    Rv64 I;
    "0000000 xxxxx xxxxx 001 xxxxx 0111011" Sllw       "sllw"       "d,s,t"    Rv64 I;
    "0000000 xxxxx xxxxx 101 xxxxx 0111011" Srlw       "srlw"       "d,s,t"    Rv64 I;
    "0100000 xxxxx xxxxx 101 xxxxx 0111011" Sraw       "sraw"       "d,s,t"    Rv64 I;

    "0000001 xxxxx xxxxx 000 xxxxx 0110011" Mul        "mul"        "d,s,t"    Any  Zmmul;
    "0000001 xxxxx xxxxx 001 xxxxx 0110011" Mulh       "mulh"       "d,s,t"    Any  Zmmul;
    "0000001 xxxxx xxxxx 010 xxxxx 0110011" Mulhsu     "mulhsu"     "d,s,t"    Any  Zmmul;
    "0000001 xxxxx xxxxx 011 xxxxx 0110011" Mulhu      "mulhu"      "d,s,t"    Any  Zmmul;
    "0000001 xxxxx xxxxx 100 xxxxx 0110011" Div        "div"        "d,s,t"    Any  M;
    "0000001 xxxxx xxxxx 101 xxxxx 0110011" Divu       "divu"       "d,s,t"    Any  M;
    "0000001 xxxxx xxxxx 110 xxxxx 0110011" Rem        "rem"        "d,s,t"    Any  M;
    "0000001 xxxxx xxxxx 111 xxxxx 0110011" Remu       "remu"       "d,s,t"    Any  M;
    "0000001 xxxxx xxxxx 000 xxxxx 0111011" Mulw       "mulw"       "d,s,t"    Rv64 Zmmul;
    "0000001 xxxxx xxxxx 100 xxxxx 0111011" Divw       "divw"       "d,s,t"    Rv64 M;
    "0000001 xxxxx xxxxx 101 xxxxx 0111011" Divuw      "divuw"      "d,s,t"    Rv64 M;
    "0000001 xxxxx xxxxx 110 xxxxx 0111011" Remw       "remw"       "d,s,t"    Rv64 M;
    "0000001 xxxxx xxxxx 111 xxxxx 0111011" Remuw      "remuw"      "d,s,t"    Rv64 M;

    "xxxxxxx xxxxx xxxxx 000 xxxxx 0001111" Fence      "fence"      "f"        Any  I;
    "xxxxxxx xxxxx xxxxx 001 xxxxx 0001111" FenceI     "fence.i"    ""         Any  Zifencei;
    "0000000 00000 00000 000 00000 1110011" Ecall      "ecall"      ""         Any  I;
    "0000000 00001 00000 000 00000 1110011" Ebreak     "ebreak"     ""         Any  I;
    "0011000 00010 00000 000 00000 1110011" Mret       "mret"       ""         Any  I;
    "0001000 00010 00000 000 00000 1110011" Sret       "sret"       ""         Any  I;
    "0001000 00101 00000 000 00000 1110011" Wfi        "wfi"        ""         Any  I;
    "1100000 00000 00000 001 00000 1110011" Unimp      "unimp"      ""         Any  I;
    "0001001 xxxxx xxxxx 000 00000 1110011" SfenceVma  "sfence.vma" "s,t"      Any  I;
    "xxxxxxx xxxxx xxxxx 001 xxxxx 1110011" Csrrw      "csrrw"      "d,c,s"    Any  Zicsr;
    "xxxxxxx xxxxx xxxxx 010 xxxxx 1110011" Csrrs      "csrrs"      "d,c,s"    Any  Zicsr;
    "xxxxxxx xxxxx xxxxx 011 xxxxx 1110011" Csrrc      "csrrc"      "d,c,s"    Any  Zicsr;
    "xxxxxxx xxxxx xxxxx 101 xxxxx 1110011" Csrrwi     "csrrwi"     "d,c,z"    Any  Zicsr;
    "xxxxxxx xxxxx xxxxx 110 xxxxx 1110011" Csrrsi     "csrrsi"     "d,c,z"    Any  Zicsr;
    "xxxxxxx xxxxx xxxxx 111 xxxxx 1110011" Csrrci     "csrrci"     "d,c,z"    Any  Zicsr;

    "00010xx 00000 xxxxx 01x xxxxx 0101111" Lr         "lr.~"       "d,(s)"    Any  Zalrsc;
    "00011xx xxxxx xxxxx 01x xxxxx 0101111" Sc         "sc.~"       "d,t,(s)"  Any  Zalrsc;
    "00001xx xxxxx xxxxx 01x xxxxx 0101111" Amoswap    "amoswap.~"  "d,t,(s)"  Any  Zaamo;
    "00000xx xxxxx xxxxx 01x xxxxx 0101111" Amoadd     "amoadd.~"   "d,t,(s)"  Any  Zaamo;
    "00100xx xxxxx xxxxx 01x xxxxx 0101111" Amoxor     "amoxor.~"   "d,t,(s)"  Any  Zaamo;
    "01100xx xxxxx xxxxx 01x xxxxx 0101111" Amoand     "amoand.~"   "d,t,(s)"  Any  Zaamo;
    "01000xx xxxxx xxxxx 01x xxxxx 0101111" Amoor      "amoor.~"    "d,t,(s)"  Any  Zaamo;
    "10000xx xxxxx xxxxx 01x xxxxx 0101111" Amomin     "amomin.~"   "d,t,(s)"  Any  Zaamo;
    "10100xx xxxxx xxxxx 01x xxxxx 0101111" Amomax     "amomax.~"   "d,t,(s)"  Any  Zaamo;
    "11000xx xxxxx xxxxx 01x xxxxx 0101111" Amominu    "amominu.~"  "d,t,(s)"  Any  Zaamo;
    "11100xx xxxxx xxxxx 01x xxxxx 0101111" Amomaxu    "amomaxu.~"  "d,t,(s)"  Any  Zaamo;

    "xxxxxxx xxxxx xxxxx 010 xxxxx 0000111" Flw        "flw"        "D,i(s)"   Any  F;
    "xxxxxxx xxxxx xxxxx 011 xxxxx 0000111" Fld        "fld"        "D,i(s)"   Any  D;
    "xxxxxxx xxxxx xxxxx 010 xxxxx 0100111" Fsw        "fsw"        "T,o(s)"   Any  F;
    "xxxxxxx xxxxx xxxxx 011 xxxxx 0100111" Fsd        "fsd"        "T,o(s)"   Any  D;
    "xxxxx0x xxxxx xxxxx xxx xxxxx 1000011" Fmadd      "fmadd.?"    "D,S,T,Rm" Any  Float;
    "xxxxx0x xxxxx xxxxx xxx xxxxx 1000111" Fmsub      "fmsub.?"    "D,S,T,Rm" Any  Float;
    "xxxxx0x xxxxx xxxxx xxx xxxxx 1001011" Fnmsub     "fnmsub.?"   "D,S,T,Rm" Any  Float;
    "xxxxx0x xxxxx xxxxx xxx xxxxx 1001111" Fnmadd     "fnmadd.?"   "D,S,T,Rm" Any  Float;
    "000000x xxxxx xxxxx xxx xxxxx 1010011" Fadd       "fadd.?"     "D,S,Tm"   Any  Float;
    "000010x xxxxx xxxxx xxx xxxxx 1010011" Fsub       "fsub.?"     "D,S,Tm"   Any  Float;
    "000100x xxxxx xxxxx xxx xxxxx 1010011" Fmul       "fmul.?"     "D,S,Tm"   Any  Float;
    "000110x xxxxx xxxxx xxx xxxxx 1010011" Fdiv       "fdiv.?"     "D,S,Tm"   Any  Float;
    "010110x 00000 xxxxx xxx xxxxx 1010011" Fsqrt      "fsqrt.?"    "D,Sm"     Any  Float;
    "001000x xxxxx xxxxx 000 xxxxx 1010011" Fsgnj      "fsgnj.?"    "D,S,T"    Any  Float;
    "001000x xxxxx xxxxx 001 xxxxx 1010011" Fsgnjn     "fsgnjn.?"   "D,S,T"    Any  Float;
    "001000x xxxxx xxxxx 010 xxxxx 1010011" Fsgnjx     "fsgnjx.?"   "D,S,T"    Any  Float;
    "001010x xxxxx xxxxx 000 xxxxx 1010011" Fmin       "fmin.?"     "D,S,T"    Any  Float;
    "001010x xxxxx xxxxx 001 xxxxx 1010011" Fmax       "fmax.?"     "D,S,T"    Any  Float;
    "101000x xxxxx xxxxx 000 xxxxx 1010011" Fle        "fle.?"      "d,S,T"    Any  Float;
    "101000x xxxxx xxxxx 001 xxxxx 1010011" Flt        "flt.?"      "d,S,T"    Any  Float;
    "101000x xxxxx xxxxx 010 xxxxx 1010011" Feq        "feq.?"      "d,S,T"    Any  Float;
    "111000x 00000 xxxxx 001 xxxxx 1010011" Fclass     "fclass.?"   "d,S"      Any  Float;
    "110000x 00000 xxxxx xxx xxxxx 1010011" FcvtToW    "fcvt.w.?"   "d,Sm"     Any  Float;
    "110000x 00001 xxxxx xxx xxxxx 1010011" FcvtToWu   "fcvt.wu.?"  "d,Sm"     Any  Float;
    "110000x 00010 xxxxx xxx xxxxx 1010011" FcvtToL    "fcvt.l.?"   "d,Sm"     Rv64 Float;
    "110000x 00011 xxxxx xxx xxxxx 1010011" FcvtToLu   "fcvt.lu.?"  "d,Sm"     Rv64 Float;
    "110100x 00000 xxxxx xxx xxxxx 1010011" FcvtFromW  "fcvt.?.w"   "D,sm"     Any  Float;
    "110100x 00001 xxxxx xxx xxxxx 1010011" FcvtFromWu "fcvt.?.wu"  "D,sm"     Any  Float;
    "110100x 00010 xxxxx xxx xxxxx 1010011" FcvtFromL  "fcvt.?.l"   "D,sm"     Rv64 Float;
    "110100x 00011 xxxxx xxx xxxxx 1010011" FcvtFromLu "fcvt.?.lu"  "D,sm"     Rv64 Float;
    "0100000 00001 xxxxx xxx xxxxx 1010011" FcvtSD     "fcvt.s.d"   "D,Sm"     Any  D;
    "0100001 00000 xxxxx xxx xxxxx 1010011" FcvtDS     "fcvt.d.s"   "D,S"      Any  D;
    "1110000 00000 xxxxx 000 xxxxx 1010011" FmvXW      "fmv.x.w"    "d,S"      Any  F;
    "1111000 00000 xxxxx 000 xxxxx 1010011" FmvWX      "fmv.w.x"    "D,s"      Any  F;
    "1110001 00000 xxxxx 000 xxxxx 1010011" FmvXD      "fmv.x.d"    "d,S"      Rv64 D;
    "1111001 00000 xxxxx 000 xxxxx 1010011" FmvDX      "fmv.d.x"    "D,s"      Rv64 D;

    "0010000 xxxxx xxxxx 010 xxxxx 0110011" Sh1add     "sh1add"     "d,s,t"    Any  Zba;
    "0010000 xxxxx xxxxx 100 xxxxx 0110011" Sh2add     "sh2add"     "d,s,t"    Any  Zba;
    "0010000 xxxxx xxxxx 110 xxxxx 0110011" Sh3add     "sh3add"     "d,s,t"    Any  Zba;
    "0010000 xxxxx xxxxx 010 xxxxx 0111011" Sh1addUw   "sh1add.uw"  "d,s,t"    Rv64 Zba;
    "0010000 xxxxx xxxxx 100 xxxxx 0111011" Sh2addUw   "sh2add.uw"  "d,s,t"    Rv64 Zba;
    "0010000 xxxxx xxxxx 110 xxxxx 0111011" Sh3addUw   "sh3add.uw"  "d,s,t"    Rv64 Zba;
    "0000100 xxxxx xxxxx 000 xxxxx 0111011" AddUw      "add.uw"     "d,s,t"    Rv64 Zba;
    "000010x xxxxx xxxxx 001 xxxxx 0011011" SlliUw     "slli.uw"    "d,s,x"    Rv64 Zba;
    "0100000 xxxxx xxxxx 111 xxxxx 0110011" Andn       "andn"       "d,s,t"    Any  Zbb;
    "0100000 xxxxx xxxxx 110 xxxxx 0110011" Orn        "orn"        "d,s,t"    Any  Zbb;
    "0100000 xxxxx xxxxx 100 xxxxx 0110011" Xnor       "xnor"       "d,s,t"    Any  Zbb;
    "0000101 xxxxx xxxxx 100 xxxxx 0110011" Min        "min"        "d,s,t"    Any  Zbb;
    "0000101 xxxxx xxxxx 101 xxxxx 0110011" Minu       "minu"       "d,s,t"    Any  Zbb;
    "0000101 xxxxx xxxxx 110 xxxxx 0110011" Max        "max"        "d,s,t"    Any  Zbb;
    "0000101 xxxxx xxxxx 111 xxxxx 0110011" Maxu       "maxu"       "d,s,t"    Any  Zbb;
    "0110000 xxxxx xxxxx 001 xxxxx 0110011" Rol        "rol"        "d,s,t"    Any  Zbb;
    "0110000 xxxxx xxxxx 101 xxxxx 0110011" Ror        "ror"        "d,s,t"    Any  Zbb;
    "011000x xxxxx xxxxx 101 xxxxx 0010011" Rori       "rori"       "d,s,x"    Any  Zbb;
    "0110000 xxxxx xxxxx 001 xxxxx 0111011" Rolw       "rolw"       "d,s,t"    Rv64 Zbb;
    "0110000 xxxxx xxxxx 101 xxxxx 0111011" Rorw       "rorw"       "d,s,t"    Rv64 Zbb;
    "0110000 xxxxx xxxxx 101 xxxxx 0011011" Roriw      "roriw"      "d,s,x"    Rv64 Zbb;
    "0110000 00000 xxxxx 001 xxxxx 0010011" Clz        "clz"        "d,s"      Any  Zbb;
    "0110000 00001 xxxxx 001 xxxxx 0010011" Ctz        "ctz"        "d,s"      Any  Zbb;
    "0110000 00010 xxxxx 001 xxxxx 0010011" Cpop       "cpop"       "d,s"      Any  Zbb;
    "0110000 00100 xxxxx 001 xxxxx 0010011" SextB      "sext.b"     "d,s"      Any  Zbb;
    "0110000 00101 xxxxx 001 xxxxx 0010011" SextH      "sext.h"     "d,s"      Any  Zbb;
    "0110000 00000 xxxxx 001 xxxxx 0011011" Clzw       "clzw"       "d,s"      Rv64 Zbb;
    "0110000 00001 xxxxx 001 xxxxx 0011011" Ctzw       "ctzw"       "d,s"      Rv64 Zbb;
    "0110000 00010 xxxxx 001 xxxxx 0011011" Cpopw      "cpopw"      "d,s"      Rv64 Zbb;
    "0000100 00000 xxxxx 100 xxxxx 0110011" ZextH32    "zext.h"     "d,s"      Rv32 Zbb;
    "0000100 00000 xxxxx 100 xxxxx 0111011" ZextH64    "zext.h"     "d,s"      Rv64 Zbb;
    "0110100 11000 xxxxx 101 xxxxx 0010011" Rev8In32   "rev8"       "d,s"      Rv32 Zbb;
    "0110101 11000 xxxxx 101 xxxxx 0010011" Rev8In64   "rev8"       "d,s"      Rv64 Zbb;
    "0010100 00111 xxxxx 101 xxxxx 0010011" OrcB       "orc.b"      "d,s"      Any  Zbb;
    "0100100 xxxxx xxxxx 001 xxxxx 0110011" Bclr       "bclr"       "d,s,t"    Any  Zbs;
    "010010x xxxxx xxxxx 001 xxxxx 0010011" Bclri      "bclri"      "d,s,x"    Any  Zbs;
    "0100100 xxxxx xxxxx 101 xxxxx 0110011" Bext       "bext"       "d,s,t"    Any  Zbs;
    "010010x xxxxx xxxxx 101 xxxxx 0010011" Bexti      "bexti"      "d,s,x"    Any  Zbs;
    "0110100 xxxxx xxxxx 001 xxxxx 0110011" Binv       "binv"       "d,s,t"    Any  Zbs;
    "011010x xxxxx xxxxx 001 xxxxx 0010011" Binvi      "binvi"      "d,s,x"    Any  Zbs;
    "0010100 xxxxx xxxxx 001 xxxxx 0110011" Bset       "bset"       "d,s,t"    Any  Zbs;
    "001010x xxxxx xxxxx 001 xxxxx 0010011" Bseti      "bseti"      "d,s,x"    Any  Zbs;

    "xxxxxxx xxxxx xxxxx xxx xxxxx xxxxxxx" Unknown    ""           ""         Any  I;
}
