//! Single instructions with seeded random operands, against QEMU.
//!
//! Random bits are decoded until every operation has its share of cases. Each case has a record: registers, flags
//! and a little memory. One program loads each record, runs the instruction, and stores the state back; at the end
//! it writes all records out. QEMU and the simulator run the same program and must write the same bytes.
//!
//! `BARELINK_SEED=N` tries other cases.

mod arm;
mod riscv;

use std::collections::HashSet;
use std::fmt::Write;

use barelink_isa::{Disassembler, InstructionSet};
use barelink_sim::{Core, Value};
use barelink_testkit::{Arch, Run, read, scratch, tool, write};

use crate::board::Board;

struct Random(u64);

impl Random {
    fn new() -> Self {
        Self(std::env::var("BARELINK_SEED").map_or(1, |seed| seed.parse().unwrap()))
    }

    /// SplitMix64.
    fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    fn below(&mut self, limit: u64) -> u64 {
        self.bits() % limit
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }

    /// Encodings fix many fields at all ones or all zeros, so those nibbles come often.
    fn encoding(&mut self) -> u32 {
        let (bits, choices) = (self.bits() as u32, self.bits());
        (0..6).fold(bits, |bits, nibble| match choices >> (3 * nibble) & 7 {
            0 => bits | 15 << (4 * nibble),
            1 => bits & !(15 << (4 * nibble)),
            _ => bits,
        })
    }

    /// Often at the edge of a byte, a halfword or a word.
    fn integer(&mut self) -> u64 {
        match self.below(6) {
            0 => self.below(70),
            1 => (1u64 << self.pick(&[0, 7, 15, 16, 31, 32, 63])).wrapping_sub(self.below(3)),
            2 => u64::from_le_bytes([(); 8].map(|()| self.pick(&[0, 0, 0x7f, 0x80, 0xff, 0xff]))),
            3 => (self.bits() as i64 >> self.below(64)) as u64,
            _ => self.bits(),
        }
    }

    /// Often zero, subnormal, infinite, a NaN, halfway between integers, or near the range of a smaller type.
    fn float(&mut self, double: bool) -> u64 {
        let (exponent_bits, fraction_bits) = if double { (11, 52) } else { (8, 23) };
        let bias = (1 << (exponent_bits - 1)) - 1;
        let near = [bias - 126, bias - 25, bias - 15, bias - 2, bias, bias, bias + 14, bias + 30, bias + 62, bias / 2];
        let exponent = match self.below(4) {
            0 => self.pick(&[0, 0, 1, 2 * bias, 2 * bias + 1]),
            _ => self.pick(&near) + self.below(3),
        };
        let (any, few) = (self.bits(), self.bits() << 61);
        let fraction = self.pick(&[0, u64::MAX, few, any, any]) >> (64 - fraction_bits);
        (self.below(2) << exponent_bits | exponent) << fraction_bits | fraction
    }
}

struct Case {
    code: Vec<u8>,
    record: Vec<u8>,
}

/// One core, and the program around its cases.
struct Trial<'a> {
    core: Core,
    set: InstructionSet,
    assembler_flags: &'a str,
    /// Assembly that ends where the first case may start. `records` to `records_end` is theirs to name.
    prologue: String,
    /// What goes after each case: a call that stores one record and loads the next.
    between: &'a str,
    epilogue: String,
    code_address: u64,
    records_address: u64,
    qemu: &'a str,
}

impl Trial<'_> {
    fn run(&self, cases: &[Case]) {
        let arch = if let Core::Arm(_) = self.core { Arch::Arm } else { Arch::RiscV };
        let folder = scratch();
        let path = |name| folder.path().join(name);
        let mut source = self.prologue.clone();
        for case in cases {
            let bytes: Vec<String> = case.code.iter().map(u8::to_string).collect();
            writeln!(source, ".byte {}\n{}", bytes.join(","), self.between).unwrap();
        }
        let spare = cases[0].record.len();
        writeln!(source, "{}\n.data\nrecords: .incbin \"before\"\nrecords_end: .space {spare}", self.epilogue).unwrap();
        write(&path("trial.s"), source);
        write(&path("before"), cases.iter().flat_map(|case| case.record.clone()).collect::<Vec<u8>>());
        let placement = format!("-Wl,-N,-Ttext={:#x},-Tdata={:#x}", self.code_address, self.records_address);
        let mut gcc = arch.tool("gcc");
        gcc.current_dir(folder.path())
            .args(self.assembler_flags.split(' '))
            .args(["-nostdlib", &placement, "trial.s"])
            .run();

        let (program, arguments) = self.qemu.split_once(' ').unwrap();
        let quiet = "-nic none -display none -monitor none -serial null -semihosting";
        tool(program).current_dir(folder.path()).args(arguments.split(' ')).args(quiet.split(' ')).run();
        let expected = read(&path("after"));

        self.compare(Board::load_for(&path("a.out"), &self.core), cases, &expected);
        if arch == Arch::Arm {
            // Operands that count as undefined have the same bits, but get no short cut.
            let mut board = Board::load_for(&path("a.out"), &self.core);
            for address in (self.records_address..).step_by(4).take(expected.len() / 4) {
                let value = board.ram.memory.read(address, 4).unwrap();
                board.ram.memory.write(address, 4, Value { undefined: u64::MAX, ..value });
            }
            self.compare(board, cases, &expected);
        }
    }

    fn compare(&self, mut board: Board, cases: &[Case], expected: &[u8]) {
        let spare = cases[0].record.len();
        assert_eq!(board.run(), Ok(0), "at {:#x}", board.cpu.pc());
        assert_eq!((board.host.output.len(), expected.len()), (cases.len() * spare, cases.len() * spare));
        let outcomes = cases.iter().zip(board.host.output.chunks(spare).zip(expected.chunks(spare)));
        let mut names = HashSet::new();
        let failures: String = (outcomes.filter(|(_, (ours, qemu))| ours != qemu))
            .map(|(case, (ours, qemu))| self.describe(case, ours, qemu))
            .filter_map(|(name, account)| names.insert(name).then_some(account))
            .take(10)
            .collect();
        assert!(failures.is_empty(), "{failures}");
    }

    /// The instruction's name, and an account of the difference.
    fn describe(&self, case: &Case, ours: &[u8], qemu: &[u8]) -> (String, String) {
        let (mut text, mut disassembler, mut code) = (String::new(), Disassembler::new(self.set), &case.code[..]);
        while let Some(size) = disassembler.write(code, 0, &mut text, &mut |_, _| {}) {
            code = &code[size..];
            text += "; ";
        }
        let name = text.split('\t').next().unwrap().to_owned();
        let words = |bytes: &[u8]| bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect::<Vec<_>>();
        for (index, (ours, qemu)) in words(ours).into_iter().zip(words(qemu)).enumerate().filter(|it| it.1.0 != it.1.1)
        {
            write!(text, "word {index} is {ours:#x}, not {qemu:#x}; ").unwrap();
        }
        (name, format!("\n{text}\n  before: {:x?}", words(&case.record)))
    }
}
