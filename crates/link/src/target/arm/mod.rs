//! 32-bit ARM, after "ELF for the Arm Architecture".

mod attributes;
mod branch;
mod erratum;
mod field;
mod gateways;
mod needs;
mod relocate;
mod stubs;
pub mod types;
mod unwind;
mod veneers;

use barelink_diag::Result;
use barelink_image::elf::abi;

use super::{Fault, Label, Target};
use crate::ids::{FileId, Id, SectionId};
use crate::input::{Flags, InputSection, Made, Relocation, Role};
use crate::load::Loaded;
use crate::log::Log;
use crate::options::{Options, Target2};
use crate::pieces::Edit;
use crate::tables::{Demand, Entry};
use crate::view::View;
use attributes::Core;
pub use gateways::ENTRY_PREFIX;
use gateways::Gateways;

pub struct Arm {
    core: Core,
    elf_flags: u32,
    big_endian: bool,
    /// What `R_ARM_TARGET1` and `R_ARM_TARGET2` stand for.
    targets: [u32; 2],
    /// `None` until there are addresses.
    unwind: Option<unwind::Index>,
    veneers: veneers::Veneers,
    gateways: Option<Gateways>,
}

impl Arm {
    pub fn new(options: &Options, loaded: &mut Loaded, log: &mut Log) -> Result<Self> {
        let (core, elf_flags) = attributes::merge(options, loaded, log)?;
        let mut gateways = None;
        if !options.is_relocatable() {
            add_placeholders(loaded);
            gateways = Gateways::new(options, loaded, core.has_security, log)?;
        }
        let target1 = if options.arm.target1_relative { types::REL32 } else { types::ABS32 };
        let target2 = match options.arm.target2 {
            Target2::Relative => types::REL32,
            Target2::Absolute => types::ABS32,
            Target2::GotRelative => types::GOT_PREL,
        };
        let big_endian = loaded.format.big_endian;
        Ok(Self {
            core,
            elf_flags,
            big_endian,
            targets: [target1, target2],
            unwind: None,
            gateways,
            veneers: Default::default(),
        })
    }

    #[inline]
    fn real_kind(&self, kind: u32) -> u32 {
        match kind {
            types::TARGET1 => self.targets[0],
            types::TARGET2 => self.targets[1],
            _ => kind,
        }
    }
}

/// The stretches of a section by their mapping symbols: `a` for ARM code, `t` for Thumb code and `d` for data.
fn mapping_symbols(view: &View, id: SectionId) -> Vec<(std::ops::Range<usize>, u8)> {
    let (file, size) = (view.loaded.inputs.file_of(id), view.loaded.inputs.sections[id].data.len());
    let in_section =
        file.local_symbols().filter(|(_, symbol)| crate::symbols::Definition::of(file, symbol).section() == Some(id));
    let mut spans: Vec<_> = in_section
        .filter_map(|(_, symbol)| match *file.symbol_name(&symbol) {
            [b'$', state @ (b'a' | b't' | b'd')] | [b'$', state @ (b'a' | b't' | b'd'), b'.', ..] => {
                Some(((symbol.value as usize).min(size)..size, state))
            }
            _ => None,
        })
        .collect();
    spans.sort_by_key(|span| span.0.start);
    (1..spans.len()).for_each(|index| spans[index - 1].0.end = spans[index].0.start);
    spans
}

/// Those without a type are no neighbours for orphans.
fn add_placeholders(loaded: &mut Loaded) {
    let (stubs, host, code) = (FileId::new(0), loaded.inputs.table_host(), Flags::ALLOC | Flags::CODE);
    let glue = [".glue_7", ".glue_7t", ".vfp11_veneer", ".v4_bx"].map(|name| (stubs, name, abi::SHT_NULL, code));
    let indirect = [
        (host, ".iplt", abi::SHT_NULL, code),
        (host, ".rel.iplt", abi::SHT_REL, Flags::ALLOC),
        (host, ".igot.plt", abi::SHT_NULL, Flags::ALLOC | Flags::WRITE),
    ];
    for (file, name, kind, flags) in glue.into_iter().chain(indirect) {
        loaded.inputs.attach(InputSection::new(file, name.as_bytes(), kind, flags, 4, Role::Made(Made::Placeholder)));
    }
}

impl Target for Arm {
    fn elf_flags(&self) -> u32 {
        self.elf_flags
    }

    fn demand(&self, kind: u32) -> Demand {
        use types::*;
        match self.real_kind(kind) {
            GOT_BREL | GOT_PREL | GOT_ABS => Demand::Entry(Entry::Address),
            TLS_IE32 => Demand::Entry(Entry::ThreadOffset),
            TLS_GD32 => Demand::Entry(Entry::ModuleAndOffset),
            TLS_LDM32 => Demand::Entry(Entry::Module),
            GOTOFF32 | BASE_PREL | BASE_ABS => Demand::Table,
            ABS32 | ABS32_NOI => Demand::Pointer,
            MOVW_ABS_NC | MOVT_ABS | THM_MOVW_ABS_NC | THM_MOVT_ABS => Demand::FixedAddress,
            _ => Demand::Nothing,
        }
    }

    fn relative_relocation(&self) -> u32 {
        types::RELATIVE
    }

    fn adjust(&mut self, view: &View, _: &mut Log) -> Result<Vec<(SectionId, Edit)>> {
        if let Some(edit) = self.gateways.as_ref().map(|gateways| gateways.arrange(view)).transpose()?.flatten() {
            return Ok(vec![edit]);
        }
        if self.unwind.is_none() {
            let (index, edits) = unwind::Index::build(view);
            self.unwind = Some(index);
            if !edits.is_empty() {
                return Ok(edits);
            }
        }
        if view.options.is_relocatable() {
            return Ok(Vec::new());
        }
        let mut veneers = std::mem::take(&mut self.veneers);
        let edits = veneers.extend(self, view);
        self.veneers = veneers;
        Ok(edits)
    }

    fn restart(&mut self) {
        (self.unwind, self.veneers) = Default::default();
    }

    fn relocate(&self, view: &View, id: SectionId, out: &mut [u8], faults: &mut Vec<Fault>) {
        match &self.gateways {
            Some(gateways) if view.loaded.inputs.sections[id].role == Role::Made(Made::SecureGateways) => {
                let relocation = Relocation { offset: 0, kind: types::THM_JUMP24, symbol: 0, addend: 0 };
                faults.extend(gateways.write(view, out).err().map(|kind| Fault { section: id, relocation, kind }));
            }
            _ => relocate::relocate(self, view, id, out, faults),
        }
    }

    fn write_trailer(&self, view: &View, id: SectionId, out: &mut [u8]) {
        if !self.unwind.as_ref().is_some_and(|index| index.write_stop(view, id, out)) {
            self.veneers.write(self, view, id, out);
        }
    }

    fn trailer_relocation(&self, id: SectionId) -> Option<(u32, SectionId)> {
        Some((types::PREL31, self.unwind.as_ref()?.stopped_after(id)?))
    }

    fn labels(&self, view: &View) -> Vec<Label> {
        let first_thread_local = view.layout.thread_block.and_then(|output| view.plan.outputs[output].first_input);
        let module_base = first_thread_local.filter(|_| !view.options.is_relocatable()).map(|section| Label {
            name: b"_TLS_MODULE_BASE_",
            section,
            value: 0,
            size: 0,
            kind: abi::STT_TLS,
        });
        self.veneers
            .labels(view)
            .into_iter()
            .chain(module_base)
            .chain(self.gateways.iter().flat_map(|gateways| gateways.labels(view)))
            .collect()
    }

    fn data_marker(&self) -> Option<&'static [u8]> {
        Some(b"$d")
    }

    fn thread_offsets(&self, view: &View, address: u64) -> (u64, u64) {
        // The thread pointer points at a two-word control block, and the data follows it.
        let alignment = view.layout.thread_block.map_or(1, |id| view.layout.outputs[id].alignment);
        let offset = address.wrapping_sub(view.layout.thread_block_start());
        (offset.wrapping_add(alignment.max(8)), offset)
    }

    fn addend(&self, relocation: &Relocation, data: &[u8]) -> i64 {
        let bytes = usize::try_from(relocation.offset).ok().and_then(|at| data.get(at..));
        let stored = types::recipe(self.real_kind(relocation.kind))
            .zip(bytes)
            .and_then(|(recipe, bytes)| Some(recipe.field.addend(recipe.field.load(bytes, self.big_endian)?)));
        relocation.addend + stored.unwrap_or(0)
    }

    fn store_addend(&self, kind: u32, addend: i64, out: &mut [u8]) -> bool {
        let Some(field) = types::recipe(self.real_kind(kind)).map(|recipe| recipe.field.for_addend()) else {
            return true;
        };
        let word = field.load(out, self.big_endian).and_then(|word| field.encode(word, addend).ok());
        word.inspect(|&word| field.store(out, self.big_endian, word)).is_some()
    }

    fn relocation_name(&self, kind: u32) -> Option<String> {
        types::name(kind)
    }

    fn advice(&self, kind: u32) -> Option<&'static str> {
        use types::*;
        match kind {
            CALL | JUMP24 | THM_CALL | THM_JUMP24 | THM_JUMP19 => {
                Some("only a function can get a veneer: give the target `.type NAME, %function`")
            }
            THM_JUMP11 | THM_JUMP8 | THM_JUMP6 => {
                Some("a short branch gets no veneer: use `bl` or `b.w`, or put both ends in one section")
            }
            PREL31 => Some("unwind data must lie within 1 GiB of its code; if nothing throws, discard `.ARM.exidx*`"),
            _ => None,
        }
    }
}
