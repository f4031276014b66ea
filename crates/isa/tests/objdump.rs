//! The disassembler against GNU objdump, over whole C libraries and over the instructions that compilers seldom use.
//!
//! objdump's listing gives both the bytes and the expected text, so no ELF is read here.

use std::fmt::Write;
use std::path::Path;

use barelink_isa::{Disassembler, InstructionSet};
use barelink_testkit::{Arch, Run, Target, scratch, write};

/// Without the address and its symbol, which in an object file objdump takes from a relocation.
fn without_address(text: &str) -> String {
    let text = text.trim_end_matches("\t@ <UNPREDICTABLE>");
    let Some((before, after)) = text.split_once(" <") else { return text.to_owned() };
    format!("{}{}", before.trim_end_matches(|c: char| c.is_ascii_hexdigit()), after.rsplit('>').next().unwrap())
}

/// Returns how many instructions were compared. With `Thumb`, ARM code is told apart by how its bytes are shown.
fn compare(file: &Path, set: InstructionSet, with_addresses: bool) -> usize {
    let arch = if set == InstructionSet::Thumb { Arch::Arm } else { Arch::RiscV };
    let mut disassembler = Disassembler::new(set);
    let mut count = 0;
    for line in arch.tool("objdump").arg("-d").arg(file).run().lines() {
        if line.contains("file format") {
            disassembler = Disassembler::new(set);
        }
        let Some((address, rest)) = line.split_once(":\t") else { continue };
        let Some((encoding, expected)) = rest.split_once('\t').filter(|it| !it.1.starts_with('.')) else { continue };
        let little_endian =
            |unit: &str| u64::from_str_radix(unit, 16).unwrap().to_le_bytes()[..unit.len() / 2].to_vec();
        let bytes: Vec<u8> = encoding.split_whitespace().flat_map(little_endian).collect();
        let address = u64::from_str_radix(address.trim(), 16).unwrap();

        let is_arm_state = arch == Arch::Arm && encoding.find(' ') == Some(8);
        let current = if is_arm_state { &mut Disassembler::new(InstructionSet::Arm) } else { &mut disassembler };
        let mut text = String::new();
        let size = current.write(&bytes, address, &mut text, &mut |at, out| write!(out, "{at:x} <>").unwrap());
        assert_eq!((size, without_address(&text)), (Some(bytes.len()), without_address(expected)), "{line}");
        assert!(!with_addresses || text.split(" <").next() == expected.split(" <").next(), "{text} for {line}");
        count += 1;
    }
    count
}

fn compare_library(target: &str, library: &str, set: InstructionSet) {
    let target = Target::named(target);
    let mut gcc = target.gcc();
    let path = match target.arch {
        Arch::Arm => gcc.arg(format!("-print-file-name={library}")).run(),
        Arch::RiscV => {
            let folder = gcc.arg("-print-multi-directory").run();
            format!("/usr/lib/picolibc/riscv64-unknown-elf/lib/{}/{library}", folder.trim())
        }
    };
    assert!(compare(Path::new(path.trim()), set, false) > 20_000);
}

/// `source` has its instructions separated by semicolons or line ends.
fn compare_source(arch: Arch, flags: &str, source: &str, set: InstructionSet) {
    let folder = scratch();
    write(&folder.path().join("in.s"), format!("start: {source}\n"));
    arch.tool("as").current_dir(folder.path()).args(flags.split(' ')).arg("in.s").run();
    let instructions = source.split([';', '\n']).filter(|line| !line.trim().is_empty() && !line.starts_with('.'));
    assert_eq!(compare(&folder.path().join("a.out"), set, true), instructions.count());
}

#[test]
fn newlib_in_arm_and_thumb() {
    for (target, library) in [("arm7", "libc.a"), ("m0", "libc.a"), ("m4f", "libc.a"), ("m4f", "libm.a")] {
        compare_library(target, library, InstructionSet::Thumb);
    }
}

#[test]
fn picolibc_in_both_widths() {
    compare_library("rv32", "libc.a", InstructionSet::RiscV32);
    compare_library("rv64gc", "libc.a", InstructionSet::RiscV64);
}

const ARM_AND_THUMB: &str = "
    b start; bl start; blx start; blx r3; ldr r0, start; ldrd r0, r1, start; vldr d0, start; pld [r0, #-4]; pli [r1]
    qadd r0, r1, r2; qdsub r0, r1, r2; smlabt r0, r1, r2, r3; smulwt r0, r1, r2; smlaltb r0, r1, r2, r3
    smuadx r0, r1, r2; smlsld r0, r1, r2, r3; smmlar r0, r1, r2, r3; umaal r0, r1, r2, r3; usada8 r0, r1, r2, r3
    uqsub8 r0, r1, r2; shasx r0, r1, r2; sxtab16 r0, r1, r2, ror #8; ssat r0, #5, r1, asr #3; usat16 r0, #7, r1
    pkhtb r0, r1, r2, asr #16; bfc r0, #3, #4; sbfx r0, r1, #2, #9; rbit r0, r1; revsh r8, r1; movt r0, #0x1234
    ldrex r0, [r1]; strexb r0, r1, [r2]; ldrexd r0, r1, [r2]; lda r0, [r1]; stlexh r0, r1, [r2]; ldrbt r0, [r1]; clrex
    dmb ish; dsb; isb; wfi; sev; svc 3; bkpt 1; udf 7; cpsid if; cps 19; cpsie i, 31; mrs r0, spsr; msr cpsr_fc, r1
    mcr p15, 0, r0, c1, c0, 2; mrrc p15, 1, r0, r1, c14; srsdb sp!, 19; rfeia sp!; subs pc, lr, #4
    vmrs r0, fpexc; vmsr fpscr, r1; vmov.32 d3[1], r0; vmov s0, s1, r2, r3; vmov.f32 s0, #-0.375; vnmla.f64 d0, d17, d2
    vcvtr.u32.f64 s0, d1; vcvtt.f16.f32 s0, s1; vcvt.s16.f32 s3, s3, #4; vcvt.f64.f32 d0, s3; vrintz.f32 s0, s1
    vcvtm.u32.f32 s0, s1; vselvs.f64 d0, d1, d2; vminnm.f32 s0, s1, s2; vldmia r0, {s1-s4}";

#[test]
fn rare_arm_instructions() {
    let compare = |flags, source: &str| compare_source(Arch::Arm, flags, source, InstructionSet::Thumb);
    let arm_only = "msr cpsr_c, #0xd3; swpb r0, r1, [r2]; ldm sp!, {r0, pc}^; stmib r0, {r1, lr}^; rsc r0, r1, r2, rrx";
    compare("-march=armv8-a+simd", &format!(".syntax unified; {ARM_AND_THUMB}"));
    compare("-march=armv8-a+simd -mthumb", &format!(".syntax unified; {ARM_AND_THUMB}"));
    compare("-march=armv4t", arm_only);
    let cortex_m = ".syntax unified; mrs r0, primask; msr basepri_max, r1; msr psplim, r2; mrs r3, msp_ns; mrs r0, ipsr
        sg; tta r0, r1; bxns lr; blxns r2; vlstm sp; tbh [pc, r0, lsl #1]; itet lt; addlt r0, #1; movge r1, r2; blt start";
    compare("-march=armv8-m.main+fp", cortex_m);
}

#[test]
fn rare_riscv_instructions() {
    let source = "j start; bgeu a0, a1, start; c.beqz a0, start; csrr a0, mhartid; csrwi 0x7c0, 3; csrrc a0, pmpaddr9, a1
        rdcycle a0; mret; wfi; ecall; fence rw, w; fence.i; sfence.vma; unimp; lr.d.aq a0, (a1); amomaxu.w.aqrl a0, a1, (a2)
        sh2add.uw a0, a1, a2; zext.w a0, a1; slli.uw a0, a1, 35; orc.b a0, a1; rev8 a0, a1; roriw a0, a1, 3; zext.h a0, a1
        bexti a0, a1, 40; cpopw a0, a1; fnmsub.d fa0, fa1, fa2, fa3, rtz; fclass.s a0, fa1; fcvt.d.lu fa0, a1; fsrm a0";
    compare_source(Arch::RiscV, "-march=rv64gc_zba_zbb_zbs -mno-relax", source, InstructionSet::RiscV64);
}
