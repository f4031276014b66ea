//! Where a host may read, write and execute without hanging an F133's boot ROM.

use std::ops::Range;

use barelink_chips::MemoryKind;
use barelink_diag::catalog::project::FEL_REFUSED;
use barelink_diag::{Diagnostic, Result};

use crate::f133::SCRATCHPAD;
use crate::wire;

const REGISTERS: Range<u64> = 0x0200_0000..0x2000_0000;

#[derive(Clone, Copy, Debug, Default)]
pub struct Rules {
    /// An earlier program has set up the DRAM controller.
    pub dram_ready: bool,
    /// The board is another Allwinner chip, with another memory map.
    pub unchecked: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Use {
    Read,
    Write,
    /// A write that must survive the cache routine in the scratchpad.
    Load,
    /// A write of one word, which a register can take.
    WriteWord,
    Execute,
}

impl Rules {
    /// `what` names the command or section for the message.
    pub(crate) fn check(self, what: &str, usage: Use, start: u64, length: u64) -> Result<()> {
        let range = start..start.saturating_add(length);
        let reason = if range.end > 1 << 32 {
            Some(("FEL addresses have 32 bits".into(), "check the address and the length"))
        } else if self.unchecked || range.is_empty() {
            None
        } else {
            self.objection(usage, &range)?
        };
        let Some((reason, help)) = reason else { return Ok(()) };
        let place = if usage == Use::Execute { format!("{start:#x}") } else { format!("{range:#x?}") };
        Err(refusal(format!("{what} at {place} is refused: {reason}")).help(help))
    }

    fn objection(self, usage: Use, range: &Range<u64>) -> Result<Option<(String, &'static str)>> {
        const USE_SRAM: &str = "programs belong in SRAM at 0x20000..0x43000; a hexadecimal address needs its `0x`";
        let chip = barelink_chips::find("F133")?;
        let holds = |outer: &Range<u64>| outer.start <= range.start && range.end <= outer.end;
        let touches = |other: &&Range<u64>| other.start < range.end && range.start < other.end;
        let writes = !matches!(usage, Use::Read | Use::Execute);
        let scratchpad = (usage == Use::Load).then_some(SCRATCHPAD.start.into()..SCRATCHPAD.end.into());
        if let Some(own) = chip.boot.rom_ram.iter().chain(&scratchpad).find(touches).filter(|_| writes) {
            return Ok(Some((format!("the boot ROM's own RAM lies at {own:#x?}"), USE_SRAM)));
        }
        Ok(match chip.memory.iter().find(|memory| holds(&memory.range)) {
            Some(memory) if memory.kind != MemoryKind::Ram && writes => Some(("that is the boot ROM".into(), USE_SRAM)),
            Some(memory) if memory.kind == MemoryKind::Ram && !memory.boot && !self.dram_ready => Some((
                "DRAM is not set up after a reset".into(),
                "use SRAM at 0x20000..0x43000, or run a program that sets up DRAM and then pass `--dram-ready`",
            )),
            Some(_) => None,
            None if holds(&REGISTERS) && matches!(usage, Use::Read | Use::WriteWord) => None,
            None if holds(&REGISTERS) && usage == Use::Write => {
                Some(("registers must be written a word at a time".into(), "use `writel`"))
            }
            None => Some(("the F133 has no memory at some or all of these addresses".into(), USE_SRAM)),
        })
    }

    /// Refuses to jump to bytes that are plainly not RISC-V code.
    pub(crate) fn check_code(self, name: &str, code: &[u8]) -> Result<()> {
        if code.starts_with(b"\x7fELF") {
            return Err(refusal(format!("`{name}` is an ELF file, whose header is not code"))
                .help("`barelink fel run FILE` loads an ELF file"));
        }
        // ARM instructions nearly all carry the condition "always", 0xe, in their top four bits.
        let always: Vec<bool> =
            code.as_chunks::<4>().0.iter().take(8).map(|word| wire::word(word, 0) >> 28 == 0xe).collect();
        let mostly = 4 * always.iter().filter(|&&always| always).count() >= 3 * always.len();
        let boot_header = code.get(4..8) == Some(b"eGON");
        if !self.unchecked && always.first() == Some(&true) && (mostly || boot_header) {
            return Err(refusal(format!("`{name}` holds ARM code, and the F133 is a RISC-V chip"))
                .help("for an ARM chip such as the T113, pass `--unchecked`"));
        }
        Ok(())
    }
}

pub(crate) fn refusal(message: String) -> Diagnostic {
    Diagnostic::error(&FEL_REFUSED, message).note("nothing was sent to the board")
}
