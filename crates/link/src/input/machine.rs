//! The targets, and GNU's names for them.

use barelink_image::Encoding;
use barelink_image::elf::abi;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Machine {
    #[default]
    Arm,
    Rv32,
    Rv64,
}

/// What every input of a link must agree on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Format {
    pub machine: Machine,
    pub big_endian: bool,
}

impl Machine {
    /// The machine of `-m NAME`, and its byte order if the name gives one.
    pub fn from_emulation(name: &str) -> Option<(Self, Option<bool>)> {
        match name.split('_').next()? {
            "armelf" => Some((Self::Arm, None)),
            "armelfb" => Some((Self::Arm, Some(true))),
            "elf32lriscv" => Some((Self::Rv32, Some(false))),
            "elf64lriscv" => Some((Self::Rv64, Some(false))),
            _ => None,
        }
    }

    pub fn elf_number(self) -> abi::Machine {
        if self == Self::Arm { abi::EM_ARM } else { abi::EM_RISCV }
    }
}

const NAMES: [(&str, Machine, bool); 4] = [
    ("elf32-littlearm", Machine::Arm, false),
    ("elf32-bigarm", Machine::Arm, true),
    ("elf32-littleriscv", Machine::Rv32, false),
    ("elf64-littleriscv", Machine::Rv64, false),
];

impl Format {
    pub fn from_name(name: &[u8]) -> Option<Self> {
        let (_, machine, big_endian) = NAMES.into_iter().find(|entry| entry.0.as_bytes() == name)?;
        Some(Self { machine, big_endian })
    }

    pub fn name(self) -> &'static str {
        NAMES
            .iter()
            .find(|entry| (entry.1, entry.2) == (self.machine, self.big_endian))
            .map_or("big-endian RISC-V", |entry| entry.0)
    }

    #[inline]
    pub fn encoding(self) -> Encoding {
        Encoding { is_64: self.machine == Machine::Rv64, big_endian: self.big_endian }
    }
}
