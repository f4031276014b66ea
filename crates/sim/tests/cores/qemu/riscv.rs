//! The RISC-V cases. `gp` points to the record and `tp` links the cases, so no case names them.

use std::collections::{HashMap, HashSet};

use barelink_isa::InstructionSet;
use barelink_isa::riscv::Op::*;
use barelink_isa::riscv::{self, Instruction};
use barelink_sim::Core;

use super::{Case, Random, Trial};

// A record's layout, in doublewords: `fcsr` in the place of `zero`, the integer registers, then these.
const FLOATS: usize = 32;
const MEMORY: usize = 64;
const DOUBLEWORDS: usize = 66;

const CODE: u64 = 0x8000_0000;
const RECORDS: u64 = 0x8010_0000;
/// `addi t0, t0, 1`, for a branch to skip.
const MARK: u32 = 0x0012_8293;

fn accesses_memory(it: &Instruction) -> bool {
    matches!(it.op, Lb | Lbu | Lh | Lhu | Lw | Lwu | Ld | Sb | Sh | Sw | Sd | Flw | Fld | Fsw | Fsd) || is_atomic(it)
}

fn is_atomic(it: &Instruction) -> bool {
    matches!(it.extension(), "zaamo" | "zalrsc")
}

fn computes_floats(it: &Instruction) -> bool {
    matches!(it.extension(), "f" | "d") && !accesses_memory(it)
}

fn is_testable(it: &Instruction) -> bool {
    (it.reads() | it.writes()) & 0b11000 == 0
        && match it.op {
            Unknown | Unimp | Jal | Jalr | Ecall | Ebreak | Mret | Sret | Wfi | SfenceVma | Fence | FenceI | Sc => {
                false
            }
            // The float flags alone: other values would make the rounding mode invalid or change the machine.
            _ if it.extension() == "zicsr" => it.imm == 1,
            _ if it.is_conditional_branch() => it.size == 4,
            _ if accesses_memory(it) => it.rs1 != 0,
            _ => !computes_floats(it) || !matches!(it.rounding_mode(), 5 | 6),
        }
}

fn record(it: &Instruction, address: u64, random: &mut Random) -> Vec<u8> {
    let mut values = [(); DOUBLEWORDS].map(|()| random.integer());
    let double = matches!(it.op, FcvtSD) || it.extension() == "d" && it.op != FcvtDS;
    for value in &mut values[FLOATS..MEMORY] {
        // Now and then a single that lacks its box of ones.
        *value = if double || random.below(40) == 0 { random.float(true) } else { random.float(false) | !0 << 32 };
    }
    if random.below(4) == 0 {
        values[usize::from(it.rs2)] = values[usize::from(it.rs1)];
    }
    if accesses_memory(it) {
        let target = address + 8 * MEMORY as u64 + if is_atomic(it) { 0 } else { random.below(8) };
        values[usize::from(it.rs1)] = target.wrapping_sub(i64::from(it.imm) as u64);
    }
    values[0] = random.below(5) << 5;
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

/// Also returns how many operations the cases cover.
fn cases(xlen: u32) -> (Vec<Case>, usize) {
    let (mut random, mut cases, mut counts) = (Random::new(), Vec::new(), HashMap::new());
    for round in 0..3_000_000 {
        let mut bits = random.encoding() | if round % 50 == 0 { 0 } else { 3 };
        if bits & 0x7f == 0x63 {
            bits = bits & 0x01ff_f07f | 8 << 7;
        } else if round % 8 == 1 {
            bits = bits & !0x7f | random.pick(&[0x13, 0x1b, 0x33, 0x3b, 0x53, 0x53]);
        } else if round % 1000 == 2 {
            bits = bits & 0x000f_ff80 | 1 << 20 | 0x73;
        }
        let it = riscv::decode(bits, xlen);
        if !is_testable(&it) {
            continue;
        }
        let count = counts.entry((it.op, it.size, it.extension(), is_atomic(&it) && it.is_double())).or_insert(0);
        *count += 1;
        if *count <= if computes_floats(&it) { 80 } else { 20 } {
            let mut code = bits.to_le_bytes()[..it.size.into()].to_vec();
            code.extend(it.is_conditional_branch().then_some(MARK.to_le_bytes()).iter().flatten());
            cases.push(Case {
                code,
                record: record(&it, RECORDS + (8 * DOUBLEWORDS * cases.len()) as u64, &mut random),
            });
        }
    }
    (cases, counts.keys().map(|key| key.0).collect::<HashSet<_>>().len())
}

fn run(xlen: u32, operations: usize) {
    let (suffix, word, abi) = if xlen == 32 { ('w', ".word", "ilp32") } else { ('d', ".dword", "lp64") };
    let integers =
        |op| (1..32).filter(|x| !matches!(x, 3 | 4)).map(move |x| format!("{op}{suffix} x{x}, {}(gp);", 8 * x));
    let floats = |op| (0..32).map(move |f| format!("f{op}d f{f}, {}(gp);", 8 * (FLOATS + f)));
    let [stores, loads] = ['s', 'l'].map(|op| integers(op).chain(floats(op)).collect::<String>());
    let prologue = format!(
        ".global _start; _start: li t0, 1 << 13; csrs mstatus, t0; lla gp, records; lla tp, first; j load
        next: {stores} frcsr t0; sw t0, (gp); addi gp, gp, {}
        load: lw t0, (gp); fscsr t0; {loads} jr tp
        first:",
        8 * DOUBLEWORDS
    );
    let call = ".balign 16; slli zero, zero, 31; ebreak; srai zero, zero, 7";
    let epilogue = format!(
        "li a0, 1; lla a1, open; jal host; lla a1, output; s{suffix} a0, (a1); li a0, 5; jal host
        li a0, 0x20; lla a1, exit; j host
        .balign 16; .option norvc; host: {call}; ret; .balign 8
        open: {word} name, 5, 5; output: {word} 0, records, records_end - records; exit: {word} 0x20026, 0
        name: .asciz \"after\""
    );
    let (cases, covered) = cases(xlen);
    assert!(covered >= operations, "only {covered} operations");
    let isa = format!("rv{xlen}gc_zba_zbb_zbs");
    Trial {
        core: Core::RiscV(isa.parse().unwrap()),
        set: if xlen == 32 { InstructionSet::RiscV32 } else { InstructionSet::RiscV64 },
        assembler_flags: &format!("-march={isa} -mabi={abi} -mno-relax"),
        prologue,
        between: "jal tp, next",
        epilogue,
        code_address: CODE,
        records_address: RECORDS,
        qemu: &format!("qemu-system-riscv{xlen} -M virt -bios none -kernel a.out"),
    }
    .run(&cases);
}

#[test]
fn rv32() {
    run(32, 117);
}

#[test]
fn rv64() {
    run(64, 152);
}
