//! Chips as data: cores, memory maps, target flags and boot rules.
//!
//! Invariants:
//! - The data is plain text in the binary, read only when a chip is asked for. Start-up pays nothing.
//! - A fact that the data does not hold is `None`, never a guess.

mod facts;
mod flags;
mod lookup;
mod table;

use std::ops::Range;

pub use lookup::{find, search};

#[derive(Clone, Debug)]
pub struct Chip {
    pub name: &'static str,
    pub family: &'static str,
    /// Other names of the same part, mostly with a package suffix. A lower-case `x` stands for any character.
    pub aliases: Vec<&'static str>,
    /// The core that starts first.
    pub core: Core,
    /// Further cores of a different kind, for which an image may be meant instead.
    pub other_cores: Vec<Core>,
    pub memory: Vec<Memory>,
    /// ARM only: the value of `-mcpu`.
    pub cpu: Option<&'static str>,
    /// ARM only: the value of `-mfpu`, which is `none` for a part without one.
    pub fpu: Option<&'static str>,
    /// RISC-V only: the value of `-march`.
    pub march: Option<&'static str>,
    /// RISC-V only: the value of `-mabi`.
    pub mabi: Option<&'static str>,
    /// RISC-V only: extensions that the core has besides, which older compilers would refuse in `-march`.
    pub extensions: Vec<&'static str>,
    pub uf2_family: Option<u32>,
    pub boot: BootRules,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Core {
    ArmV4T,
    ArmV6M,
    ArmV7M,
    ArmV7EM,
    ArmV8M,
    ArmV7A,
    ArmV7R,
    ArmV8A,
    RiscV32,
    RiscV64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Memory {
    /// May be empty.
    pub name: &'static str,
    pub kind: MemoryKind,
    pub range: Range<u64>,
    /// The chip starts from this memory.
    pub boot: bool,
    /// A second address for memory that is also listed elsewhere.
    pub alias: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryKind {
    Flash,
    Ram,
    /// A ROM, a window on an external bus, or memory of unstated kind.
    Other,
}

/// What a chip's boot ROM asks of an image.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BootRules {
    /// The length of the whole vector table, in words.
    pub vector_count: Option<u32>,
    /// The offset of the word that must make the image's first eight words add up to zero.
    pub checksum_offset: Option<u64>,
    /// The address of the word in which one of [`BootRules::LOCKING_WORDS`] locks the part.
    pub read_protection: Option<u64>,
    /// The ROM reads a header, so the vector table need not come first.
    pub has_header: bool,
    /// A boot loader fills RAM from the image, so what runs there needs no copy in flash.
    pub fills_ram: bool,
    /// The ROM calls the program, which may use the stack that it is given and return.
    pub called_by_rom: bool,
    /// RAM that the ROM uses while it loads the program.
    pub rom_ram: Vec<Range<u64>>,
    pub iap: Option<FlashRoutines>,
}

/// A ROM's routines for programming flash from the application.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FlashRoutines {
    pub entry: u64,
    /// RAM that every call overwrites.
    pub ram: Range<u64>,
}

impl BootRules {
    pub const LOCKING_WORDS: [u32; 3] = [0x1234_5678, 0x8765_4321, 0x4321_8765];
}

impl Core {
    pub fn name(self) -> &'static str {
        match self {
            Self::ArmV4T => "ARMv4T",
            Self::ArmV6M => "ARMv6-M",
            Self::ArmV7M => "ARMv7-M",
            Self::ArmV7EM => "ARMv7E-M",
            Self::ArmV8M => "ARMv8-M",
            Self::ArmV7A => "ARMv7-A",
            Self::ArmV7R => "ARMv7-R",
            Self::ArmV8A => "ARMv8-A",
            Self::RiscV32 => "RV32",
            Self::RiscV64 => "RV64",
        }
    }

    pub fn is_riscv(self) -> bool {
        matches!(self, Self::RiscV32 | Self::RiscV64)
    }

    pub fn is_cortex_m(self) -> bool {
        matches!(self, Self::ArmV6M | Self::ArmV7M | Self::ArmV7EM | Self::ArmV8M)
    }
}

impl MemoryKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Flash => "flash",
            Self::Ram => "ram",
            Self::Other => "other",
        }
    }
}

impl Chip {
    /// The flash that the chip starts from.
    pub fn flash(&self) -> Option<&Memory> {
        self.of_kind(MemoryKind::Flash).min_by_key(|memory| !memory.boot)
    }

    /// The RAM that a simple program should use: the one that the chip starts from, the one at Cortex-M's SRAM
    /// address, or the largest.
    pub fn ram(&self) -> Option<&Memory> {
        self.of_kind(MemoryKind::Ram).min_by_key(|memory| {
            (!memory.boot, memory.range.start != 0x2000_0000, u64::MAX - (memory.range.end - memory.range.start))
        })
    }

    fn of_kind(&self, kind: MemoryKind) -> impl Iterator<Item = &Memory> {
        self.memory.iter().filter(move |memory| memory.kind == kind && !memory.alias)
    }

    /// Whether the first core has a floating-point unit, where the data says.
    pub fn has_fpu(&self) -> Option<bool> {
        if self.core.is_riscv() {
            return self.mabi.map(|abi| abi.ends_with(['f', 'd']));
        }
        self.fpu.map(|fpu| fpu != "none")
    }
}
