//! Why a core stops, what it reports on the way, and how it goes on.

use barelink_isa::arm::{Architecture, Features, Profile};
use barelink_sim::{AccessKind, Core, Decides, Fault, Origin, Register, Stop};
use barelink_testkit::{Target, scratch, write};

use crate::board::Board;

/// A board that is about to run `code`, which is at address 8 on a Cortex-M.
fn board_for(target: &str, code: &str, core: Option<Core>) -> Board {
    let folder = scratch();
    let start = match target {
        "m0" | "m3" | "m4f" | "m33" => ".syntax unified; .word 0x20001000, _start; .thumb_func;",
        _ => "",
    };
    let source = folder.path().join("code.s");
    write(&source, format!(".global _start; {start} _start: {code}\n"));
    let elf = Board::build(Target::named(target), &source, &[], folder.path());
    core.map_or_else(|| Board::load(&elf), |core| Board::load_for(&elf, &core))
}

pub fn board(target: &str, code: &str) -> Board {
    board_for(target, code, None)
}

fn register(board: &Board, number: u8) -> u64 {
    board.cpu.register(Register::General(number)).unwrap().bits
}

#[test]
fn each_core_stops_for_its_own_reasons() {
    let unaligned = Fault::Unaligned { address: 1, kind: AccessKind::Load }.into();
    for (target, code, stop) in [
        ("m0", "movs r0, 1; ldr r0, [r0]", unaligned),
        ("m3", "movs r0, 1; ldr r0, [r0]; b .", Stop::Spin),
        ("m3", "movs r0, 1; ldrd r0, r1, [r0]", unaligned),
        ("m3", "movs r0, 16; bx r0", Fault::ArmState.into()),
        (
            "m3",
            "ldr r0, =0xd0000000; str r0, [r0]",
            Fault::Bus { address: 0xd000_0000, kind: AccessKind::Store }.into(),
        ),
        ("m3", "cpsid i; svc 0", Fault::Escalated.into()),
        ("m3", "ldr r0, =0xe000ed0c; ldr r1, =0x05fa0004; str r1, [r0]; b .", Stop::ResetRequest),
        ("m3", "sev; wfe; wfi", Stop::Sleep),
        ("m0", ".inst.w 0xf04f0001", Fault::Lacks("Thumb-2").into()),
        ("m4f", "vmov s0, r0", Fault::FpuOff.into()),
        ("m33", "mov r0, sp; msr msplim, r0; push {r0}", Fault::StackLimit.into()),
        ("m33", "movs r0, 16; bxns r0", Stop::Unknown { encoding: 0x4704 }),
        ("arm7", ".inst 0xe16f0f10", Fault::Lacks("a later architecture version").into()),
        ("rv32", ".word 0", Fault::Undefined.into()),
        ("rv32", ".word 0x0000000b", Stop::Unknown { encoding: 0xb }),
        ("rv32", "li a0, 1; amoadd.w a0, a0, (a0)", Fault::Unaligned { address: 1, kind: AccessKind::Store }.into()),
        ("rv32i", ".word 0x02b50533", Fault::Lacks("m").into()),
        ("rv64gc", "csrwi 0x7c0, 3; fmv.d.x f0, zero", Fault::FpuOff.into()),
    ] {
        assert_eq!(board(target, code).run(), Err(stop), "{target}: {code}");
    }
    let m3 = Core::Arm(Features::of(Architecture::V7, Profile::Microcontroller));
    assert_eq!(board_for("m4f", "vmov s0, r0", Some(m3)).run(), Err(Fault::Lacks("an FPU").into()));
}

#[test]
fn an_arm7_rotates_an_unaligned_word() {
    let mut board = board("arm7", "adr r0, 1f + 1; ldr r0, [r0]; b .; 1: .word 0x44332211");
    assert_eq!((board.run(), register(&board, 0)), (Err(Stop::Spin), 0x1144_3322));
}

#[test]
fn undefined_bits_are_reported_when_they_decide_and_with_their_origin() {
    for (target, code, expected) in [
        ("m3", "adds r0, r5, 4; ldr r0, [r0]", Some((Decides::Address, Origin::Register(5)))),
        ("m3", "ldr r0, [sp]; cmp r0, 3; beq 1f; 1:", Some((Decides::Branch, Origin::Memory(0x2000_1000)))),
        ("m3", "bcs 1f; 1:", Some((Decides::Branch, Origin::Flags))),
        ("m3", "push {r4-r7}; eors r0, r0; orr r1, r1, 1; cbz r1, 1f; and r1, r1, 1; ldr r0, [r0, r1]; 1:", None),
        ("arm7", "msr cpsr_c, 0xd2; push {lr}", Some((Decides::Address, Origin::Register(13)))),
        ("rv32", "lw a0, 8(gp)", Some((Decides::Address, Origin::Register(3)))),
        ("rv32", "andi a0, a0, 7; li a1, 8; bltu a0, a1, 1f; 1:", None),
    ] {
        let mut board = board(target, &format!("{code}; nop"));
        board.cpu.run(&mut board.ram, code.split(';').filter(|part| !part.ends_with(':')).count() as u64);
        assert_eq!(board.ram.undefined_uses.first().map(|it| (it.decides, it.origin)), expected, "{code}");
    }
}

#[test]
fn a_call_without_blx_is_seen() {
    let mut board = board("arm7", "adr r0, 1f; mov lr, pc; bx r0; nop; 1: b .");
    assert_eq!(board.run(), Err(Stop::Spin));
    assert_eq!(board.ram.last_call.map(|call| (call.pc, call.target, call.return_to)), Some((8, 16, 12)));
}

#[test]
fn breakpoints_budgets_and_snapshots() {
    let mut board = board("m3", "movs r0, 0; 1: adds r0, 1; b 1b");
    assert_eq!((board.cpu.run(&mut board.ram, 11), register(&board, 0)), (Stop::Budget, 5));
    let snapshot = board.cpu.clone();
    board.cpu.add_breakpoint(12);
    for count in [6, 7] {
        assert_eq!((board.run(), board.cpu.pc(), register(&board, 0)), (Err(Stop::Breakpoint), 12, count));
    }
    board.cpu = snapshot;
    assert_eq!((board.cpu.run(&mut board.ram, 4), register(&board, 0)), (Stop::Budget, 7));
}

#[test]
fn code_that_is_overwritten_is_decoded_again() {
    let code = "li a0, 0; jal 1f; lw t0, 2f; sw t0, 1f, t1; jal 1f; j .; 1: addi a0, a0, 1; ret; 2: addi a0, a0, 16";
    let mut board = board("rv32i", code);
    assert_eq!((board.run(), register(&board, 10)), (Err(Stop::Spin), 17));
}

#[test]
fn an_interrupt_line_wakes_a_sleeping_core() {
    let mut board = board("arm7", "msr cpsr_c, 0x1f; b .; .org 0x18; mov r0, lr; b .");
    assert_eq!(board.run(), Err(Stop::Spin));
    board.cpu.set_interrupt(0, true);
    assert_eq!((board.run(), board.cpu.pc(), register(&board, 0)), (Err(Stop::Spin), 0x1c, 8));
}

/// Firmware that jumps into data runs such code, and the simulator must outlive it.
#[test]
fn random_code_never_panics() {
    let mut seed = 1u64;
    for target in ["m0", "m4f", "m33", "arm7", "a7", "rv32", "rv64gc"] {
        let mut board =
            board(target, if target == "m4f" { "ldr r0, =0xe000ed88; mvn r1, 0; str r1, [r0]" } else { "nop" });
        let entry = 0x100;
        board.cpu.run(&mut board.ram, 3);
        for round in 0..20_000 {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            board.ram.memory.write_bytes(entry + 4 * round, &((seed >> 32) as u32).to_le_bytes());
            board.cpu.jump((entry + 4 * round) | u64::from(target.starts_with('m')) | seed >> 20 & 1);
            let before = board.cpu.instructions();
            if let Stop::Fault(fault) = board.cpu.run(&mut board.ram, 2) {
                let _ = board.cpu.take_fault(&mut board.ram, fault);
            }
            assert!(board.cpu.instructions() <= before + 2);
        }
    }
}
