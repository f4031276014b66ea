//! What takes code on the F133: word access to registers, and emptying the instruction cache.
//!
//! FEL reads byte by byte, which registers do not bear, and the ROM never invalidates its instruction cache. One
//! routine serves both needs. It empties the cache and copies one word between two addresses that follow it as
//! data. Its code never changes, so a stale copy of it in the cache is as good as a fresh one.

use std::ops::Range;

use barelink_diag::catalog::project::FEL_REFUSED;
use barelink_diag::{Diagnostic, Result};
use barelink_image::LoadImage;

use crate::{Client, Sid, Version, wire};

/// The first word of the RISC-V boot ROM. The ARM R528 and T113 report the same id, and differ here.
pub const RISCV_ROM_WORD: u32 = 0x4301_4281;
/// The four words of the chip's serial number.
pub const SID: u32 = 0x0300_6200;
/// The watchdog's soft-reset register, and the value that fires it.
pub const SOFT_RESET: (u32, u32) = (0x0205_00a8, 0x16aa_0001);
/// The ROM sets this aside for a host's code.
pub(crate) const SCRATCHPAD: Range<u32> = 0x4_5000..0x4_5100;

/// The first five instructions are also how xfel's code at this address opens, in case that is what is cached.
const COPY_WORD: [u32; 12] = [
    0x0040_0337, // lui   t1, 0x400
    0x7c03_2073, // csrs  0x7c0, t1     mxstatus: allow the vendor's cache operations
    0x0003_0337, // lui   t1, 0x30
    0x0133_031b, // addiw t1, t1, 0x13
    0x7c23_2073, // csrs  0x7c2, t1     mcor: invalidate the caches and branch predictors
    0x0000_100f, // fence.i
    0x0000_0297, // auipc t0, 0
    0x0182_e303, // lwu   t1, 24(t0)    from
    0x01c2_e383, // lwu   t2, 28(t0)    to
    0x0003_2303, // lw    t1, 0(t1)
    0x0063_a023, // sw    t1, 0(t2)
    0x0000_8067, // ret
];
/// A spare word after the routine and its two addresses.
const SLOT: u32 = SCRATCHPAD.start + 4 * (COPY_WORD.len() as u32 + 2);

/// A client whose board is known to run RISC-V code.
pub struct F133<'c, 'a>(&'c mut Client<'a>);

impl<'c, 'a> F133<'c, 'a> {
    pub fn identify(client: &'c mut Client<'a>) -> Result<Self> {
        let soc = client.version().soc();
        let found = if soc != Version::F133.soc() {
            format!("an Allwinner chip with the id {soc:#06x}")
        } else if wire::word(&client.read(0, 4)?, 0) != RISCV_ROM_WORD {
            "an ARM R528 or T113".into()
        } else {
            return Ok(Self(client));
        };
        Err(Diagnostic::error(&FEL_REFUSED, format!("this takes RISC-V code on an F133, but the board is {found}"))
            .note("nothing was written")
            .help("`version`, `read`, `write` and `exec` work on any Allwinner chip"))
    }

    pub fn read_word(&mut self, address: u32) -> Result<u32> {
        self.copy_word(address, SLOT, 0)?;
        Ok(wire::word(&self.0.read(SLOT, 4)?, 0))
    }

    pub fn write_word(&mut self, address: u32, value: u32) -> Result<()> {
        self.copy_word(SLOT, address, value)
    }

    pub fn sid(&mut self) -> Result<Sid> {
        let mut words = [0; 4];
        for (word, address) in words.iter_mut().zip((SID..).step_by(4)) {
            *word = self.read_word(address)?;
        }
        Ok(Sid(words))
    }

    /// Writes an image, reads it back, empties the instruction cache and starts it.
    pub(crate) fn run(&mut self, image: &LoadImage) -> Result<()> {
        for chunk in image.chunks() {
            self.0.write_verified(chunk.address.0 as u32, &chunk.bytes)?;
        }
        self.copy_word(SLOT, SLOT, 0)?;
        self.0.execute(image.entry.0 as u32)
    }

    fn copy_word(&mut self, from: u32, to: u32, slot: u32) -> Result<()> {
        let bytes: Vec<u8> = COPY_WORD.into_iter().chain([from, to, slot]).flat_map(u32::to_le_bytes).collect();
        self.0.write_verified(SCRATCHPAD.start, &bytes)?;
        self.0.execute(SCRATCHPAD.start)
    }
}

#[cfg(test)]
mod tests {
    use barelink_testkit::{Arch, Run, read, scratch, write};

    #[test]
    fn the_routine_is_what_its_comments_say() {
        let lines = include_str!("f133.rs").lines().filter(|line| line.starts_with("    0x"));
        let comments = lines.filter_map(|line| Some(line.split_once("// ")?.1));
        let source: String = comments.map(|text| format!("{}\n", &text[..text.len().min(20)])).collect();
        let folder = scratch();
        let path = |name| folder.path().join(name);
        write(&path("copy.s"), source);
        Arch::RiscV.tool("as").current_dir(&folder).args(["-march=rv64g", "copy.s", "-o", "copy.o"]).run();
        Arch::RiscV.tool("objcopy").current_dir(&folder).args(["-O", "binary", "copy.o", "copy.bin"]).run();
        assert_eq!(read(&path("copy.bin")), super::COPY_WORD.map(u32::to_le_bytes).concat());
    }
}
