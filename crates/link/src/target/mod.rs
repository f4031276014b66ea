//! What differs between ARM and RISC-V, behind one trait.

mod arm;
mod attributes;
mod patch;
mod riscv;
mod words;

use barelink_diag::Result;
use barelink_image::elf::abi;

pub use arm::ENTRY_PREFIX;
pub use arm::types as arm_types;
pub use patch::{Fault, FaultKind};
pub use riscv::types as riscv_types;
pub use riscv::{COMPRESSED as RISCV_COMPRESSED, GLOBAL_POINTER};

use crate::bytes::Bytes;
use crate::ids::SectionId;
use crate::input::{Machine, Relocation};
use crate::load::Loaded;
use crate::log::Log;
use crate::options::Options;
use crate::pieces::Edit;
use crate::tables::Demand;
use crate::view::View;

/// A local symbol for something that the target made.
pub struct Label {
    pub name: Bytes,
    /// The input section that it lies in or after.
    pub section: SectionId,
    /// With the Thumb bit.
    pub value: u64,
    pub size: u64,
    pub kind: abi::SymbolType,
}

pub trait Target: Sync {
    /// `e_flags` of the output.
    fn elf_flags(&self) -> u32;

    /// What a relocation type needs from the linker's tables.
    fn demand(&self, kind: u32) -> Demand;

    /// The type of the load-time relocation that adds the base address.
    fn relative_relocation(&self) -> u32;

    /// The sections that must change shape, given these addresses. The layout is final when there are none.
    fn adjust(&mut self, view: &View, log: &mut Log) -> Result<Vec<(SectionId, Edit)>>;

    /// Forgets all that [`Self::adjust`] has decided, for a layout that starts from nothing.
    fn restart(&mut self);

    /// Applies a section's relocations to its bytes.
    fn relocate(&self, view: &View, id: SectionId, out: &mut [u8], faults: &mut Vec<Fault>);

    fn write_trailer(&self, _view: &View, _id: SectionId, _out: &mut [u8]) {}

    /// In a partial link, the relocation that the first word of a section's trailer needs, and the section it is about.
    fn trailer_relocation(&self, _id: SectionId) -> Option<(u32, SectionId)> {
        None
    }

    fn labels(&self, _view: &View) -> Vec<Label> {
        Vec::new()
    }

    /// The mapping symbol to put at the start of a section that has none, so that it is not taken for code.
    fn data_marker(&self) -> Option<Bytes> {
        None
    }

    /// The offset from the thread pointer of a thread-local address, and its offset as the module sees it.
    fn thread_offsets(&self, view: &View, address: u64) -> (u64, u64);

    /// The addend of a relocation, wherever the format keeps it.
    fn addend(&self, relocation: &Relocation, _data: &[u8]) -> i64 {
        relocation.addend
    }

    /// Stores an addend in the field at the start of `out`, where the format keeps it there. False if it does not fit.
    fn store_addend(&self, _kind: u32, _addend: i64, _out: &mut [u8]) -> bool {
        true
    }

    /// What `--emit-relocs` shows for a relocation whose instruction may have been rewritten.
    fn emitted(&self, _view: &View, _id: SectionId, _index: usize, relocation: Relocation) -> Relocation {
        relocation
    }

    fn relocation_name(&self, kind: u32) -> Option<String>;

    /// What to do about a relocation of this type that does not reach.
    fn advice(&self, kind: u32) -> Option<&'static str>;
}

/// Checks that the inputs can run together, and adds the target's own sections.
pub fn select(options: &Options, loaded: &mut Loaded, log: &mut Log) -> Result<Box<dyn Target>> {
    Ok(match loaded.format.machine {
        Machine::Arm => Box::new(arm::Arm::new(options, loaded, log)?),
        Machine::Rv32 | Machine::Rv64 => Box::new(riscv::RiscV::new(options, loaded, log)?),
    })
}

/// Declares relocation types as constants, and `name` to give their names.
macro_rules! relocation_types {
    ($prefix:literal $($name:ident = $number:literal)*) => {
        $(pub const $name: u32 = $number;)*

        pub fn name(kind: u32) -> Option<String> {
            // One string, not a table of pointers that the loader would have to relocate.
            const NAMES: &str = concat!($(stringify!($name), " "),*);
            let position = [$($name),*].iter().position(|&known| known == kind)?;
            Some(format!("{}{}", $prefix, NAMES.split(' ').nth(position)?.trim_start_matches("WORD")))
        }
    };
}
use relocation_types;

/// Bits `high` down to `low` of `value`, moved to start at bit `to`.
#[inline]
pub fn bits(value: u32, high: u32, low: u32, to: u32) -> u32 {
    (value >> low & (u32::MAX >> (31 - (high - low)))) << to
}

#[inline]
fn sign_extend(value: u32, width: u32) -> i64 {
    barelink_isa::sign_extend(value, width).into()
}

#[inline]
pub fn fits_signed(value: i64, width: u32) -> bool {
    (-(1 << (width - 1))..1 << (width - 1)).contains(&value)
}
