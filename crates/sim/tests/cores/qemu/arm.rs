//! The ARM and Thumb cases. `sp` points to the record and `lr` links the cases, so no case names them or `pc`.

use std::collections::{BTreeSet, HashMap};

use barelink_isa::InstructionSet;
use barelink_isa::arm::Op::*;
use barelink_isa::arm::{self, Architecture, Features, Fpu, Instruction, ItState, NONE, Operand, Profile, SP, Shift};
use barelink_sim::Core;

use super::{Case, Random, Trial};

// A record's layout, in words: r0 to r12, then these.
const FLAGS: usize = 13;
const FPSCR: usize = 14;
const FLOATS: usize = 16;
const MEMORY: usize = 48;
const WORDS: usize = 84;

const CASES_OF_A_FORM: usize = 24;

/// Whether the architecture defines the outcome, and the instruction stays inside its record.
fn is_testable(it: &Instruction) -> bool {
    let core_registers = match it.op {
        Vldr | Vstr | Vldm | Vstm => [it.rn, NONE, NONE, NONE],
        op if op >= Vmov => [NONE; 4],
        op if op.is_float() => [it.rd, it.ra, NONE, NONE],
        _ => [it.rd, it.rn, it.rm, it.ra],
    };
    let is_pair = it.is_long_multiply() || matches!(it.op, Ldrd | VmovPairToCore);
    let distinct = |registers: &[u8]| registers.iter().collect::<BTreeSet<_>>().len() == registers.len();
    core_registers.iter().all(|&register| register < SP || register == NONE)
        && (!is_pair || it.rd != it.ra)
        && match it.op {
            Unknown => false,
            Clz | Rbit | Rev | Rev16 | Revsh => !it.thumb || it.size == 2 || it.encoding >> 16 & 15 == it.encoding & 15,
            Sbfx | Ubfx => it.imm + u32::from(it.variant) <= 32,
            // Fields that should be zero.
            Mov | Mvn if !it.thumb => it.encoding >> 16 & 15 == 0,
            Tst | Teq | Cmp | Cmn | Mul if !it.thumb => it.encoding >> 12 & 15 == 0,
            op if op <= Pkhtb => !(it.thumb && it.operand == Operand::Immediate && it.size == 4 && it.imm == 0),
            op if op <= Strd => {
                let scaled =
                    matches!(it.operand, Operand::Plain | Operand::Immediate | Operand::Shifted(Shift::Lsl, ..8));
                let is_dual = matches!(op, Ldrd | Strd);
                let registers = [it.rd, it.rn, it.rm.min(20), it.ra.min(21)];
                scaled && distinct(&registers) && !(is_dual && !it.thumb && it.rd % 2 == 1)
            }
            Ldm | Stm => it.imm >> SP == 0 && it.imm.count_ones() > 1 && it.variant == 0 && it.imm >> it.rn & 1 == 0,
            Lda | Stl | Swp | Ldrex | Ldaex => it.variant < 8 && distinct(&[it.rd, it.rn, it.rm]),
            Vldm | Vstm => it.block_size() <= 64 && !(it.double && it.encoding & 1 == 1),
            Vmrs | Vmsr => false,
            VmovPairToCore | VmovPairFromCore => it.rm < if it.double { 16 } else { 31 },
            op => op.is_float(),
        }
}

/// Points the base register, less its offset, at the middle of the record's memory.
fn aim(it: &Instruction, words: &mut [u32], address: u32, unaligned: bool, random: &mut Random) {
    if it.rm != NONE && it.op != Swp {
        words[usize::from(it.rm)] = random.bits() as u32;
    }
    let offset = match it.operand {
        _ if matches!(it.op, Ldm | Stm | Vldm | Vstm | Swp) || !it.pre_index => 0,
        Operand::Shifted(_, amount) => words[usize::from(it.rm)] << amount,
        _ if it.rm != NONE => words[usize::from(it.rm)],
        _ => it.imm,
    };
    let excess = if unaligned && it.op <= Strh && it.op != Ldrd { random.below(4) as u32 } else { 0 };
    let target = address + 4 * (MEMORY as u32 + 16) + excess;
    words[usize::from(it.rn)] = if it.subtract { target.wrapping_add(offset) } else { target.wrapping_sub(offset) };
}

fn record(it: &Instruction, core: &Features, address: u32, random: &mut Random) -> Vec<u8> {
    let mut words = [(); WORDS].map(|()| random.integer() as u32);
    words[FLAGS] = random.bits() as u32 & if core.dsp { 0xf00f_0000 } else { 0xf000_0000 };
    words[FPSCR] = random.bits() as u32 & 0xf3c0_0000;
    for pair in words[FLOATS..MEMORY].chunks_mut(2) {
        let bits = match it.op {
            VcvtFromInteger | VcvtFromFixed | VcvtFromHalf => random.integer(),
            _ if it.double => random.float(true),
            _ => random.float(false) << 32 | random.float(false),
        };
        pair.copy_from_slice(&[bits as u32, (bits >> 32) as u32]);
    }
    if (Ldr..=Swp).contains(&it.op) || (Vldr..=Vstm).contains(&it.op) {
        aim(it, &mut words, address, core.architecture.version() >= 7, random);
    }
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Also returns how many operations the cases cover.
fn cases(core: &Features, thumb: bool, records_address: u32) -> (Vec<Case>, usize) {
    let (mut random, mut cases, mut counts) = (Random::new(), Vec::new(), HashMap::new());
    // The record has room for sixteen double registers.
    let core = &Features { fpu: core.fpu.map(|fpu| Fpu { double_registers: 16, ..fpu }), ..*core };
    for round in 0..3_000_000 {
        let mut bits = random.encoding();
        let condition = if round % 4 == 0 { random.below(14) as u32 } else { 14 };
        if round % 3 == 0 {
            bits = bits & 0x10ff_f1ff | 0xee00_0a00;
        } else if !thumb {
            bits = bits & 0x0fff_ffff | condition << 28;
        } else if round % 50 != 1 {
            bits |= if bits >> 28 & 1 == 0 { 0xe800_0000 } else { 0xe000_0000 };
        }
        let in_block =
            thumb && condition != 14 && core.thumb == arm::Thumb::Two && bits >> 24 != 0xfe && bits >> 22 != 0;
        let it_state = ItState(if in_block { (condition << 4 | 8) as u8 } else { 0 });
        let it =
            if thumb { arm::decode_thumb((bits >> 16) as u16, bits as u16, it_state) } else { arm::decode_arm(bits) };
        if it.lack(core).is_some() || !is_testable(&it) {
            continue;
        }
        let count = counts.entry((it.op, it.size, it.double, std::mem::discriminant(&it.operand))).or_insert(0);
        *count += 1;
        if *count > CASES_OF_A_FORM * if it.op >= Vsqrt { 2 } else { 1 } {
            continue;
        }
        let mut code = if in_block { vec![it_state.0, 0xbf] } else { Vec::new() };
        code.extend(&if thumb { bits.rotate_left(16) } else { bits }.to_le_bytes()[..it.size.into()]);
        let address = records_address + (4 * WORDS * cases.len()) as u32;
        cases.push(Case { code, record: record(&it, core, address, &mut random) });
    }
    (cases, counts.keys().map(|key| key.0).collect::<BTreeSet<_>>().len())
}

fn run(core: Features, thumb: bool, flags: &str, code_address: u64, qemu: &str, operations: usize) {
    let only = |wanted: bool, text: &'static str| if wanted { text } else { "" };
    let (cortex_m, fpu) = (core.is_microcontroller(), core.fpu.is_some());
    let start = match cortex_m {
        true => {
            ".thumb; .word 0, _start, 0, finish + 1; .thumb_func; _start: ldr r0, =0xe000ed88; mov r1, 0xf00000; str r1, [r0]; isb"
        }
        false if fpu => "_start: mov r1, 0xf00000; mcr p15, 0, r1, c1, c0, 2; isb; mov r1, 1 << 30; vmsr fpexc, r1",
        false => "_start:",
    };
    let (status, call) = if cortex_m { ("apsr_nzcvqg", "bkpt 0xab") } else { ("cpsr_fs", "svc 0x123456") };
    let store_floats = only(fpu, "vmrs r0, fpscr; str r0, [sp, 56]; add r0, sp, 64; vstm r0, {s0-s31}");
    let load_floats = only(fpu, "ldr r0, [sp, 56]; vmsr fpscr, r0; add r0, sp, 64; vldm r0, {s0-s31}");
    let switches = thumb && !cortex_m;
    let (to_arm, to_thumb) = (only(switches, ".thumb; .align 2; bx pc; nop; .arm"), only(switches, ".thumb"));
    let prologue = format!(
        ".syntax unified; .global _start; {start}
        ldr sp, =records; ldr lr, =first + {}; b load; .ltorg
        {to_thumb}; .align 2; next: {to_arm}
        stm sp, {{r0-r12}}; mrs r0, apsr; lsr r0, 16; str r0, [sp, 52]; {store_floats}; add sp, {}
        load: {load_floats}; ldr r0, [sp, 52]; msr {status}, r0; ldm sp, {{r0-r12}}; bx lr
        {to_thumb}; first:",
        u32::from(thumb),
        4 * WORDS
    );
    let epilogue = format!(
        "{to_arm}; finish: mov r0, 1; ldr r1, =open; {call}; ldr r1, =output; str r0, [r1]; mov r0, 5; {call}
        mov r0, 0x18; ldr r1, =0x20026; {call}; .ltorg
        open: .word name, 5, 5; output: .word 0, records, records_end - records; name: .asciz \"after\""
    );
    let records_address = code_address + 0x4_0000;
    let (cases, covered) = cases(&core, thumb, records_address as u32);
    assert!(covered >= operations, "only {covered} operations");
    let set = if thumb { InstructionSet::Thumb } else { InstructionSet::Arm };
    let (core, assembler_flags, between) = (Core::Arm(core), flags, "bl next");
    Trial { core, set, assembler_flags, prologue, between, epilogue, code_address, records_address, qemu }.run(&cases);
}

#[test]
fn cortex_m7() {
    let core = Features { fpu: Some(Fpu::FPV5_DP), ..Features::of(Architecture::V7EM, Profile::Microcontroller) };
    run(core, true, "-mcpu=cortex-m7 -mfloat-abi=hard", 0, "qemu-system-arm -M mps2-an500 -kernel a.out", 125);
}

#[test]
fn cortex_m33() {
    let base = Features::of(Architecture::V8MMain, Profile::Microcontroller);
    let core = Features { fpu: Some(Fpu::FPV5_SP), dsp: true, ..base };
    let qemu = "qemu-system-arm -M mps2-an505 -kernel a.out";
    run(core, true, "-mcpu=cortex-m33 -mfloat-abi=hard", 0x1000_0000, qemu, 125);
}

#[test]
fn cortex_a7_in_arm_state() {
    let core = Features { fpu: Some(Fpu::VFPV4), divide: true, ..Features::of(Architecture::V7, Profile::Application) };
    let qemu = "qemu-system-arm -M none -cpu cortex-a7 -m 8M -device loader,cpu-num=0,file=a.out";
    run(core, false, "-mcpu=cortex-a7 -mfloat-abi=hard", 0x1000, qemu, 120);
}

#[test]
fn arm7_in_both_states() {
    let core = Features::of(Architecture::V4T, Profile::Classic);
    let qemu = "qemu-system-arm -M none -cpu ti925t -m 8M -device loader,cpu-num=0,file=a.out";
    run(core, false, "-mcpu=arm7tdmi", 0x1000, qemu, 33);
    run(core, true, "-mcpu=arm7tdmi", 0x1000, qemu, 25);
}
