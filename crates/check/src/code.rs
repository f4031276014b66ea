//! Reads an image's instructions in address order, stepping over the data between them.

use std::ops::Range;

use barelink_image::elf::abi;
use barelink_image::{Firmware, RunAddress, Symbol};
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

/// The instructions that some symbols vouch for: by mapping symbols, or else as parts of functions.
pub struct Code<'a> {
    firmware: &'a Firmware<'a>,
    /// In order: an address, and the mapping symbol's letter for what begins there, or `.` for nothing known.
    marks: Vec<(u64, u8)>,
}

/// Says from the bits of a RISC-V instruction whether it is worth decoding, which is slow.
type Sieve = fn(u32) -> bool;

pub fn may_be_system(bits: u32) -> bool {
    bits & 0x7f == 0x73
}

pub fn may_be_float(bits: u32) -> bool {
    let is_compressed_transfer = bits & 1 == 0 && bits >> 13 & 1 == 1;
    is_compressed_transfer || matches!(bits & 0x7f, 0x07 | 0x27 | 0x43 | 0x47 | 0x4b | 0x4f | 0x53)
}

impl<'a> Code<'a> {
    pub fn new(firmware: &'a Firmware<'a>, symbols: &[Symbol]) -> Self {
        let mut marks: Vec<(u64, u8)> = symbols.iter().filter_map(|it| Some((it.value, it.mapping()?))).collect();
        // RISC-V assemblers do not mark the constants that a script places among the code.
        if firmware.header.machine == abi::EM_RISCV || marks.is_empty() {
            for function in symbols.iter().filter(|symbol| symbol.is_function() && symbol.size > 0) {
                let kind = if function.is_thumb { b't' } else { b'a' };
                marks.extend([(function.address().0, kind), ((function.address() + function.size).0, b'.')]);
            }
        }
        // Nor is every constant marked on ARM, but a variable's symbol ends the code before it.
        marks.extend(symbols.iter().filter(|it| it.kind == abi::STT_OBJECT).map(|it| (it.value, b'.')));
        marks.sort_by_key(|&(address, kind)| (address, kind != b'.', kind == b'd'));
        Self { firmware, marks }
    }

    pub fn all(&self) -> impl Iterator<Item = (u64, Instruction)> {
        self.sifted(|_| true)
    }

    pub fn sifted(&self, sieve: Sieve) -> impl Iterator<Item = (u64, Instruction)> {
        let sections = self.firmware.memory_sections().filter(|section| section.is_loaded() && section.is_code());
        sections.flat_map(move |section| self.sifted_within(run_range(section), sieve))
    }

    pub fn within(&self, range: Range<u64>) -> impl Iterator<Item = (u64, Instruction)> {
        self.sifted_within(range, |_| true)
    }

    fn sifted_within(&self, range: Range<u64>, sieve: Sieve) -> impl Iterator<Item = (u64, Instruction)> {
        let [first, last] = [range.start, range.end].map(|at| self.marks.partition_point(|mark| mark.0 < at));
        (first..last).filter(|&index| !matches!(self.marks[index].1, b'd' | b'.')).flat_map(move |index| {
            let (start, kind) = self.marks[index];
            let end = self.marks.get(index + 1).map_or(range.end, |next| next.0.min(range.end));
            self.decode(start..end, kind == b't', sieve)
        })
    }

    fn decode(&self, range: Range<u64>, thumb: bool, sieve: Sieve) -> impl Iterator<Item = (u64, Instruction)> {
        let header = &self.firmware.header;
        let bytes = self.firmware.bytes_at(RunAddress(range.start)).filter(|_| !header.has_big_endian_code());
        let bytes = bytes.map_or(&[][..], |bytes| &bytes[..bytes.len().min((range.end - range.start) as usize)]);
        let (mut offset, mut it_state) = (0, arm::ItState::default());
        std::iter::from_fn(move || {
            let (size, instruction) = if header.machine == abi::EM_RISCV {
                while let Some(bits) =
                    bytes[offset..].first_chunk().map(|it| u32::from_le_bytes(*it)).filter(|&it| !sieve(it))
                {
                    offset += usize::from(riscv::size_of(bits as u16));
                }
                let it = riscv::decode_bytes(&bytes[offset..], 8 * header.encoding.word_size() as u32)?;
                (it.size, Instruction::RiscV(it))
            } else {
                let it = arm::decode_bytes(&bytes[offset..], thumb, it_state)?;
                it_state = it_state.after(&it);
                (it.size, Instruction::Arm(it))
            };
            let address = range.start + offset as u64;
            offset += usize::from(size);
            Some((address, instruction))
        })
    }
}

/// Whether anything calls the function at `value`, or takes its address.
pub fn is_referenced(program: &Program, value: u64) -> bool {
    let size = program.firmware.symbol_at(RunAddress(value & !1)).map_or(0, |function| function.size);
    let own = value & !1..=(value & !1).saturating_add(size.saturating_sub(1));
    let is_called = program.code().all().any(|(address, instruction)| {
        let target = match instruction {
            Instruction::Arm(it) => it.target(address as u32).map(u64::from),
            Instruction::RiscV(it) => it.target(address),
        };
        target == Some(value & !1) && !own.contains(&address)
    });
    is_called || !places_of_constant(program, value).is_empty()
}

/// Where the `b` or `ldr pc` at `address`, in ARM state, goes if that is fixed.
pub fn destination(program: &Program, address: u64) -> Option<u64> {
    let word = |address| program.words(program.firmware.bytes_at(RunAddress(address))?).next();
    let it = arm::decode_arm(word(address)? as u32);
    match it.op {
        arm::Op::B => it.target(address as u32).map(u64::from),
        arm::Op::Ldr if it.rd == arm::PC => word(it.literal(address as u32)?.into()),
        _ => None,
    }
}

/// Where the image holds `value`: as a stored word, or as a pair of instructions that builds it.
pub fn places_of_constant(program: &Program, value: u64) -> Vec<u64> {
    let mut places = Vec::new();
    for section in program.loaded_sections() {
        let matches = program.words(section.data).enumerate().filter(|&(_, word)| word == value);
        places.extend(matches.map(|(index, _)| section.run_address.0 + index as u64 * 4));
    }
    let mut halves = [0u32; 32];
    program.code().all().for_each(|(address, instruction)| {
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
