//! Reads an image's instructions in address order, stepping over the data between them.

use std::ops::Range;

use barelink_image::{RunAddress, Symbol};
use barelink_isa::{arm, riscv};
use barelink_sim::Core;

use crate::memory_map::run_range;
use crate::program::Program;
use crate::target;

pub const ARM_STATE: &str = "ARM state";

#[derive(Clone, Copy)]
pub enum Instruction {
    Arm(arm::Instruction),
    RiscV(riscv::Instruction),
}

impl Instruction {
    /// What it needs and `core` lacks, as a noun.
    pub fn lack(&self, core: &Core) -> Option<String> {
        match (self, core) {
            (Self::Arm(it), Core::Arm(core)) if !it.thumb && !core.arm_state => Some(ARM_STATE.into()),
            (Self::Arm(it), Core::Arm(core)) => it.lack(core).map(|lack| lack.name().into()),
            (Self::RiscV(it), Core::RiscV(core)) if it.is_reused_by(core) => None,
            (Self::RiscV(it), Core::RiscV(core)) => match it.lack(core)? {
                "i" => Some("32 registers".into()),
                name => target::JUDGED_EXTENSIONS.contains(&name).then(|| format!("the `{name}` extension")),
            },
            _ => None,
        }
    }

    /// Whether it may give the stack pointer a value that does not come from the old one.
    pub fn may_switch_stacks(&self) -> bool {
        use arm::Op::{Add, Cps, Msr, Sub};
        match self {
            Self::Arm(it) if matches!(it.op, Msr | Cps) => true,
            Self::Arm(it) if matches!(it.op, Add | Sub) => it.rd == arm::SP && it.rn != arm::SP,
            Self::Arm(it) => it.writes() >> arm::SP & 1 == 1 && (it.rn != arm::SP || it.rd == arm::SP),
            Self::RiscV(it) => {
                let is_step = matches!(it.op, riscv::Op::Addi | riscv::Op::Add | riscv::Op::Sub) && it.rs1 == riscv::SP;
                it.writes() >> riscv::SP & 1 == 1 && !is_step
            }
        }
    }

    pub fn needs_stack(&self) -> bool {
        match self {
            Self::Arm(it) => it.rn == arm::SP,
            Self::RiscV(it) => it.rs1 == riscv::SP && it.reads() >> riscv::SP & 1 == 1,
        }
    }

    pub fn is_float(&self) -> bool {
        match self {
            Self::Arm(it) => it.op.is_float(),
            Self::RiscV(it) => matches!(it.extension(), "f" | "d"),
        }
    }
}

/// Visits the instructions in `ranges` that `symbols` vouch for: by mapping symbols, or else as parts of functions.
pub fn visit(program: &Program, ranges: &[Range<u64>], symbols: &[Symbol], visit: &mut dyn FnMut(u64, Instruction)) {
    let mut marks: Vec<(u64, u8)> = symbols.iter().filter_map(|it| Some((it.value, it.mapping()?))).collect();
    // RISC-V assemblers do not mark the constants that a script places among the code.
    if program.is_riscv() || marks.is_empty() {
        for function in symbols.iter().filter(|symbol| symbol.is_function() && symbol.size > 0) {
            let kind = if function.is_thumb { b't' } else { b'a' };
            marks.extend([(function.address().0, kind), ((function.address() + function.size).0, b'.')]);
        }
    }
    // Nor is every constant marked on ARM, but a variable's symbol ends the code before it.
    marks
        .extend(symbols.iter().filter(|it| it.kind == barelink_image::elf::abi::STT_OBJECT).map(|it| (it.value, b'.')));
    marks.sort_by_key(|&(address, kind)| (address, kind != b'.', kind == b'd'));
    for range in ranges {
        let first = marks.partition_point(|mark| mark.0 < range.start);
        for (index, &(start, kind)) in marks.iter().enumerate().skip(first).take_while(|(_, it)| it.0 < range.end) {
            let end = marks.get(index + 1).map_or(range.end, |next| next.0.min(range.end));
            if !matches!(kind, b'd' | b'.') {
                decode(program, start..end, kind == b't', visit);
            }
        }
    }
}

/// Visits all the code of the image.
pub fn visit_all(program: &Program, visitor: &mut dyn FnMut(u64, Instruction)) {
    let ranges: Vec<_> = program.loaded_sections().filter(|section| section.is_code()).map(run_range).collect();
    visit(program, &ranges, program.symbols(), visitor);
}

fn decode(program: &Program, range: Range<u64>, thumb: bool, visit: &mut dyn FnMut(u64, Instruction)) {
    let header = &program.firmware.header;
    let bytes = program.firmware.bytes_at(RunAddress(range.start)).unwrap_or_default();
    if header.has_big_endian_code() {
        return;
    }
    let bytes = &bytes[..bytes.len().min((range.end - range.start) as usize)];
    let (mut offset, mut it_state) = (0, arm::ItState::default());
    loop {
        let next = if program.is_riscv() {
            let xlen = if header.encoding.is_64 { 64 } else { 32 };
            riscv::decode_bytes(&bytes[offset..], xlen).map(|it| (it.size, Instruction::RiscV(it)))
        } else {
            let next = arm::decode_bytes(&bytes[offset..], thumb, it_state);
            next.inspect(|it| it_state = it_state.after(it)).map(|it| (it.size, Instruction::Arm(it)))
        };
        let Some((size, instruction)) = next else { return };
        visit(range.start + offset as u64, instruction);
        offset += usize::from(size);
    }
}

/// Whether anything calls the function at `value`, or takes its address.
pub fn is_referenced(program: &Program, value: u64) -> bool {
    let size = program.firmware.symbol_at(RunAddress(value & !1)).map_or(0, |function| function.size);
    let (own, mut is_called) = (value & !1..=(value & !1).saturating_add(size.saturating_sub(1)), false);
    visit_all(program, &mut |address, instruction| {
        let target = match instruction {
            Instruction::Arm(it) => it.target(address as u32).map(u64::from),
            Instruction::RiscV(it) => it.target(address),
        };
        is_called |= target == Some(value & !1) && !own.contains(&address);
    });
    is_called || !places_of_constant(program, value).is_empty()
}

/// Where the image holds `value`: as a stored word, or as a pair of instructions that builds it.
pub fn places_of_constant(program: &Program, value: u64) -> Vec<u64> {
    let mut places = Vec::new();
    for section in program.loaded_sections() {
        let matches = program.words(section.data).enumerate().filter(|&(_, word)| word == value);
        places.extend(matches.map(|(index, _)| section.run_address.0 + index as u64 * 4));
    }
    let mut halves = [0u32; 32];
    visit_all(program, &mut |address, instruction| {
        let built = match instruction {
            Instruction::Arm(it) if it.op == arm::Op::Movw => return halves[usize::from(it.rd & 15)] = it.imm,
            Instruction::Arm(it) if it.op == arm::Op::Movt => halves[usize::from(it.rd & 15)] | it.imm << 16,
            Instruction::Arm(_) => return,
            Instruction::RiscV(it) => match it.op {
                riscv::Op::Lui => return halves[usize::from(it.rd)] = it.imm as u32,
                riscv::Op::Auipc => return halves[usize::from(it.rd)] = (address as u32).wrapping_add_signed(it.imm),
                riscv::Op::Addi if it.rs1 != 0 => halves[usize::from(it.rs1)].wrapping_add_signed(it.imm),
                _ => return,
            },
        };
        places.extend((built == value as u32).then_some(address));
    });
    places
}
