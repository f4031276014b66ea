//! The techniques, and which of them the command line leaves on.

/// In the order in which they run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Technique {
    Unwind,
    Strings,
    Fold,
    Order,
    SmallData,
    Relax,
    Tails,
    Outline,
    Springboards,
    Compress,
}

use Technique::*;

const ALL: [Technique; 10] = [Unwind, Strings, Fold, Order, SmallData, Relax, Tails, Outline, Springboards, Compress];

impl Technique {
    /// As `--no-shrink` and the printed savings spell it.
    pub fn name(self) -> &'static str {
        match self {
            Unwind => "unwind",
            Strings => "strings",
            Fold => "fold",
            Order => "order",
            SmallData => "small-data",
            Relax => "relax",
            Tails => "tails",
            Outline => "outline",
            Springboards => "springboards",
            Compress => "compress",
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Switches {
    pub is_on: bool,
    skipped: u16,
}

impl Switches {
    pub fn allows(self, technique: Technique) -> bool {
        self.is_on && self.skipped & 1 << technique as u16 == 0
    }

    /// Switches off a list of techniques, or everything if the list is empty. `None` for an unknown name.
    pub fn switch_off(&mut self, list: &[u8]) -> Option<()> {
        self.is_on &= !list.is_empty();
        for name in list.split(|&byte| byte == b',').filter(|name| !name.is_empty()) {
            self.skipped |= 1 << ALL.into_iter().find(|technique| technique.name().as_bytes() == name)? as u16;
        }
        Some(())
    }
}
