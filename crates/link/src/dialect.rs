//! Where releases of GNU ld differ from each other. Every such choice is made here.

use std::fmt;
use std::str::FromStr;

/// The release of GNU ld to match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Dialect {
    major: u32,
    minor: u32,
}

impl Dialect {
    pub const NEWEST: Self = Self { major: 2, minor: 45 };

    fn since(self, minor: u32) -> bool {
        self >= Self { major: 2, minor }
    }

    /// A map shows 16 digits even for a 32-bit address.
    pub(crate) fn has_wide_map_addresses(self) -> bool {
        !self.since(40)
    }

    /// Merged strings and constants all move to the first section of their kind, and padding between strings counts
    /// as empty strings. Before, each stayed in the section that first had it.
    pub(crate) fn pools_merged_sections(self) -> bool {
        self.since(41)
    }

    /// The built-in script aligns `__bss_start`, and on RISC-V has the GOT ahead of `.data`.
    pub(crate) fn has_revised_data_script(self) -> bool {
        self.since(42)
    }

    /// `SUBALIGN` also sets the output section's alignment. Before, it could only raise that of the inputs.
    pub(crate) fn subalign_aligns_output(self) -> bool {
        self.since(42)
    }

    /// The first note that no rule names follows the constants, or else the code. Before, a build id came first of
    /// all, and other notes after the last read-only section.
    pub(crate) fn keeps_notes_with_constants(self) -> bool {
        self.since(44)
    }

    /// A static RISC-V image has empty relocations in `.rela.dyn` for its thread-local GOT entries.
    pub(crate) fn reserves_thread_relocations(self) -> bool {
        !self.since(43)
    }
}

/// The release to match for each family of targets, where one is known.
#[derive(Clone, Copy, Default)]
pub struct Releases {
    pub arm: Option<Dialect>,
    pub riscv: Option<Dialect>,
}

impl Releases {
    pub fn entries(self) -> impl Iterator<Item = (&'static str, Dialect)> {
        [("arm", self.arm), ("riscv", self.riscv)].into_iter().filter_map(|(family, release)| Some((family, release?)))
    }
}

impl FromStr for Dialect {
    type Err = String;

    /// Takes `2.40`, and ignores what follows it, as in `2.45.1`.
    fn from_str(text: &str) -> Result<Self, String> {
        let mut numbers = text.split(['.', '-']).map(|part| part.trim().parse().ok());
        match (numbers.next().flatten(), numbers.next().flatten()) {
            (Some(major @ 2), Some(minor)) => Ok(Self { major, minor }),
            _ => Err(format!("`{text}` is no release of GNU ld; write one such as 2.40")),
        }
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}
