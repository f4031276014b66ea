//! A loop that is cut short ends as it does when each round is run.

use barelink_sim::{Cpu, Memory, Register, Stop, Value};
use barelink_testkit::{Arch, Target};

use crate::stops::board;

/// Each has a destination, a source, a count and an end in its first four arguments. `true` if it is linear.
const THUMB: [(&str, bool); 14] = [
    ("1: subs r2, 1; bne 1b", true),
    ("1: nop; subs r2, 3; bhi 1b", true),
    ("1: adds r2, 5; cmp r2, r1; blt 1b", true),
    ("1: str r2, [r0], 4; cmp r0, r3; blo 1b", true),
    ("1: strb r2, [r3, -1]!; cmp r0, r3; bne 1b", true),
    ("1: cmp r0, r3; itt lo; ldrlo r4, [r1], 4; strlo r4, [r0], 4; blo 1b", true),
    ("1: ldmia r1!, {r4-r7}; stmia r0!, {r4-r7}; subs r2, 16; bgt 1b", true),
    ("1: ldrb r4, [r1, r2]; strb r4, [r0, r2]; cbz r2, 2f; subs r2, 1; b 1b; 2:", true),
    ("1: strd r1, r2, [r0], 8; cmp r0, r3; blo 1b", true),
    ("strh r2, [r0]; 1: ldrh r4, [r0]; subs r4, 1; strh r4, [r0]; cmp r4, 7; bne 1b", true),
    ("1: str r0, [r0]; adds r0, 4; cmp r0, r3; blo 1b", false),
    ("1: ldrb r4, [r1], 1; strb r4, [r0], 1; cmp r4, 0; bne 1b", false),
    ("movs r4, 1; 1: adds r4, r2; subs r2, 1; bne 1b", false),
    ("movs r4, 0; 1: str r4, [r0], 4; ldr r4, [r1], 4; cmp r0, r3; blo 1b", true),
];

const RISCV: [(&str, bool); 9] = [
    ("1: addi a2, a2, -1; bnez a2, 1b", true),
    ("1: addi a2, a2, -7; bgez a2, 1b", true),
    ("1: sw a2, (a0); sw a1, 4(a0); addi a0, a0, 8; bltu a0, a3, 1b", true),
    ("1: addi a3, a3, -1; sb zero, (a3); bne a0, a3, 1b", true),
    ("1: bgeu a0, a3, 2f; lw a4, (a1); addi a1, a1, 4; sw a4, (a0); addi a0, a0, 4; j 1b; 2:", true),
    ("sh a2, (a0); 1: lh a4, (a0); addi a4, a4, 3; sh a4, (a0); bgtz a4, 1b", true),
    ("1: sw a2, (a0); addi a0, a0, 8; bltu a0, a3, 1b", false),
    ("1: lb a4, (a1); sh a4, (a0); addi a0, a0, 2; addi a1, a1, 2; bltu a0, a3, 1b", false),
    ("li a5, 0; 1: lw a4, (a1); add a5, a5, a4; addi a1, a1, 4; addi a2, a2, -1; bnez a2, 1b", false),
];

const SIZE: u64 = 0x8000;
const BUDGET: u64 = 200_000;

fn state(cpu: &Cpu, memory: &Memory, base: u64) -> (u64, Vec<Option<Value>>, Vec<u8>) {
    let registers = (0..32).map(Register::General).chain([Register::Pc, Register::Status]);
    let mut bytes = vec![0; SIZE as usize];
    assert!(memory.read_bytes(base, &mut bytes));
    (cpu.instructions(), registers.map(|it| cpu.register(it)).collect(), bytes)
}

#[test]
fn hurrying_changes_nothing_but_the_effort() {
    let mut random = fastrand::Rng::with_seed(1);
    let wide = [("1: addiw a2, a2, 999; bgtz a2, 1b", true), ("1: sd a2, (a0); addi a0, a0, 8; bltu a0, a3, 1b", true)];
    for (target, loops) in [("m3", &THUMB[..]), ("rv32", &RISCV), ("rv64", &RISCV), ("rv64", &wide)] {
        let (base, end) =
            if Target::named(target).arch == Arch::Arm { (0x2000_0000, "b .") } else { (0x4000_0000, "j .") };
        for &(code, is_linear) in loops {
            let (board, mut most_at_once) = (board(target, &format!("{code}; {end}")), 0);
            for _ in 0..12 {
                let (mut cpu, mut memory) = (board.cpu.clone(), board.ram.memory.clone());
                memory.write_bytes(
                    base,
                    &std::iter::repeat_with(|| random.u8(..)).take(SIZE as usize).collect::<Vec<_>>(),
                );
                // The source often overlaps the destination, from either side.
                let to = base + 0x2000 + 8 * random.u64(..64);
                let from = [to - 8, to + 16, to - 800, to + 0x3000][random.usize(..4)];
                for (index, bits) in (0..).zip([to, from, random.u64(1..5000), to + random.u64(1..5000)]) {
                    cpu.set_register(cpu.argument(index), Value::known(bits));
                }
                let (mut plain_cpu, mut plain_memory) = (cpu.clone(), memory.clone());
                let expected = plain_cpu.run(&mut plain_memory, BUDGET);
                let mut stop = Stop::Budget;
                while stop == Stop::Budget && cpu.instructions() < BUDGET {
                    let start = cpu.instructions();
                    stop = cpu.hurry(&mut memory, BUDGET - start);
                    most_at_once = most_at_once.max(cpu.instructions() - start);
                    if stop == Stop::Budget {
                        stop = cpu.run(&mut memory, random.u64(1..50).min(BUDGET - cpu.instructions()));
                    }
                }
                let is_same = state(&cpu, &memory, base) == state(&plain_cpu, &plain_memory, base);
                assert!(stop == expected && is_same, "{target}: {code}");
            }
            assert_eq!(most_at_once > 200, is_linear, "{target}: {code}");
        }
    }
}
