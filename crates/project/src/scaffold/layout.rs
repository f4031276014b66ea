//! Which of a chip's memories a new project uses.

use std::ops::Range;

use barelink_chips::{Chip, Core, MemoryKind};
use barelink_diag::Result;

use super::{Board, refusal};

/// Where F133 programs are loaded by custom.
const F133_LOAD_ADDRESS: u64 = 0x2_4000;
/// A program that runs from RAM needs about this much.
const LEAST_FOR_CODE: u64 = 32 << 10;

pub struct Layout {
    /// `None` if the program is loaded into RAM.
    pub flash: Option<Range<u64>>,
    pub ram: Range<u64>,
}

impl Layout {
    pub fn of(chip: &Chip, board: Board) -> Result<Self> {
        let ram = chip.ram().ok_or_else(|| refusal(format!("the chip table lists no RAM for the {}", chip.name)))?;
        let mut ram = ram.range.clone();
        if board == Board::F133 {
            ram = F133_LOAD_ADDRESS..chip.boot.rom_ram.iter().map(|range| range.start).fold(ram.end, u64::min);
        }
        // Without the header that its ROM wants, a chip cannot start from flash, but a debugger can start it in RAM.
        let flash = chip.flash().filter(|_| !chip.boot.has_header).map(|flash| flash.range.clone());
        if flash.is_none() && ram.end - ram.start < LEAST_FOR_CODE {
            let rams = chip.memory.iter().filter(|memory| memory.kind == MemoryKind::Ram && !memory.alias);
            ram = rams.map(|memory| memory.range.clone()).max_by_key(|range| range.end - range.start).unwrap_or(ram);
        }
        Ok(Self { flash, ram })
    }

    /// The lines of a linker script's `MEMORY` command.
    pub fn memory(&self) -> String {
        let line = |name, range: &Range<u64>| {
            format!("  {name:<10} : ORIGIN = {:#010x}, LENGTH = {}", range.start, size(range.end - range.start))
        };
        match &self.flash {
            Some(flash) => format!("{}\n{}", line("FLASH (rx)", flash), line("RAM (rwx)", &self.ram)),
            None => line("RAM (rwx)", &self.ram),
        }
    }

    pub fn has_room_for_printf(&self) -> bool {
        let code = self.flash.as_ref().unwrap_or(&self.ram);
        code.end - code.start >= 16 << 10 && self.ram.end - self.ram.start >= 4 << 10
    }

    pub fn stack_size(&self, chip: &Chip) -> String {
        let most = if chip.core == Core::RiscV64 { 16 << 10 } else { 8 << 10 };
        size(((self.ram.end - self.ram.start) / 4).min(most) / 8 * 8)
    }
}

fn size(bytes: u64) -> String {
    if bytes.is_multiple_of(1024) { format!("{}K", bytes / 1024) } else { bytes.to_string() }
}
