//! RISC-V, after its ELF psABI.

mod attributes;
mod labels;
mod relax;
mod relocate;
pub mod types;

use barelink_diag::Result;

use super::{Fault, Target, fits_signed};
pub use attributes::COMPRESSED;
pub use relax::GLOBAL_POINTER;

use crate::ids::SectionId;
use crate::input::{Machine, Relocation};
use crate::load::Loaded;
use crate::log::Log;
use crate::options::Options;
use crate::pieces::Edit;
use crate::tables::{Demand, Entry};
use crate::view::View;

pub struct RiscV {
    elf_flags: u32,
    registers: Registers,
    relaxation: relax::Relaxation,
    labels: labels::Labels,
}

/// What the program's registers can reach, under the latest layout.
#[derive(Clone, Copy)]
struct Registers {
    is_64: bool,
    /// The value of gp, if accesses may go through it.
    gp: Option<u64>,
}

impl Registers {
    /// `value` as a register holds it.
    #[inline]
    fn signed(self, value: u64) -> i64 {
        if self.is_64 { value as i64 } else { (value as i32).into() }
    }

    /// A register that is always within a 12-bit offset of `address`, and that offset.
    #[inline]
    fn near(self, address: u64) -> Option<(u32, i64)> {
        let from = |register, base: u64| {
            Some((register, self.signed(address.wrapping_sub(base)))).filter(|near| fits_signed(near.1, 12))
        };
        from(types::ZERO, 0).or_else(|| from(types::GP, self.gp?))
    }
}

impl RiscV {
    pub fn new(options: &Options, loaded: &mut Loaded, log: &mut Log) -> Result<Self> {
        let elf_flags = attributes::merge(options, loaded, log)?;
        let registers = Registers { is_64: loaded.format.machine == Machine::Rv64, gp: None };
        Ok(Self { elf_flags, registers, relaxation: Default::default(), labels: Default::default() })
    }
}

impl Target for RiscV {
    fn elf_flags(&self) -> u32 {
        self.elf_flags
    }

    fn demand(&self, kind: u32) -> Demand {
        match kind {
            types::GOT_HI20 | types::GOT32_PCREL => Demand::Entry(Entry::Address),
            types::TLS_GOT_HI20 => Demand::Entry(Entry::ThreadOffset),
            types::TLS_GD_HI20 => Demand::Entry(Entry::ModuleAndOffset),
            types::WORD64 if self.registers.is_64 => Demand::Pointer,
            types::WORD32 if !self.registers.is_64 => Demand::Pointer,
            types::HI20 => Demand::FixedAddress,
            _ => Demand::Nothing,
        }
    }

    fn relative_relocation(&self) -> u32 {
        types::RELATIVE
    }

    fn adjust(&mut self, view: &View, _: &mut Log) -> Result<Vec<(SectionId, Edit)>> {
        if view.options.is_relocatable() {
            return Ok(Vec::new());
        }
        self.labels = Default::default();
        self.registers.gp = view.address_of(relax::GLOBAL_POINTER).filter(|_| !view.options.no_relax_gp);
        Ok(self.relaxation.step(view, self.registers))
    }

    fn restart(&mut self) {
        self.relaxation = relax::Relaxation::default();
    }

    fn relocate(&self, view: &View, id: SectionId, out: &mut [u8], faults: &mut Vec<Fault>) {
        relocate::relocate(self, view, id, out, faults);
    }

    fn thread_offsets(&self, view: &View, address: u64) -> (u64, u64) {
        const MODULE_BIAS: u64 = 0x800;
        let offset = address.wrapping_sub(view.layout.thread_block_start());
        (offset, offset.wrapping_sub(MODULE_BIAS))
    }

    fn emitted(&self, view: &View, id: SectionId, index: usize, relocation: Relocation) -> Relocation {
        relocate::emitted(self, view, id, index, relocation)
    }

    fn relocation_name(&self, kind: u32) -> Option<String> {
        types::name(kind)
    }

    fn advice(&self, kind: u32) -> Option<&'static str> {
        match kind {
            types::HI20 => Some("this code reaches only the lowest and highest 2 GiB: compile it with -mcmodel=medany"),
            types::PCREL_HI20 | types::CALL | types::CALL_PLT => {
                Some("code and what it uses must lie within 2 GiB of each other")
            }
            types::JAL | types::RVC_JUMP => Some("use `call` or `tail`, which reach 2 GiB, in place of `jal` or `j`"),
            _ => None,
        }
    }
}
