//! The part of relocating that every target shares: where each field went, and what a missing symbol means.

use barelink_image::elf::abi;

use crate::ids::{SectionId, SymbolId};
use crate::input::{InputSection, Object, Relocation, Role};
use crate::symbols::{Definition, Site};
use crate::view::{Missing, View};

#[derive(Clone, Copy)]
pub struct Fault {
    pub section: SectionId,
    pub relocation: Relocation,
    pub kind: FaultKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FaultKind {
    Undefined(SymbolId),
    Discarded(SectionId),
    OutOfRange(i64),
    Misaligned(i64),
    UnknownType,
    /// It names no symbol of its file, or lies outside its section.
    Damaged,
    /// The text completes "the relocation …".
    Unusable(&'static str),
}

/// What a relocation's symbol and addend come to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    At(u64),
    /// An undefined weak symbol.
    Nothing,
    /// Debug or unwind data describes something that is not in the image; the field gets this value.
    Gone(u64),
}

/// What a symbol comes to in debug data, where that holds for every addend.
#[derive(Clone, Copy)]
pub enum Mark {
    At(u64),
    /// It is in code or data that is not in the image.
    Gone,
}

impl Mark {
    #[inline(always)]
    pub fn of(view: &View, symbol: &Definition) -> Option<Self> {
        match (symbol.site, view.address(symbol, 0)) {
            (Site::Section(id), Ok(_)) if symbol.kind == abi::STT_SECTION && view.shapes.edit(id).is_some() => None,
            (_, Ok(address)) => Some(Self::At(address)),
            (Site::Section(id), _) if view.loaded.inputs.sections[id].is_allocated() => Some(Self::Gone),
            _ => None,
        }
    }
}

pub struct Patcher<'p> {
    pub view: &'p View<'p>,
    pub id: SectionId,
    pub section: &'p InputSection,
    pub file: &'p Object,
    pub faults: &'p mut Vec<Fault>,
}

/// One field to fill.
pub struct Fixup {
    pub index: usize,
    pub relocation: Relocation,
    /// Its run address.
    pub place: u64,
    /// Its offset in the section's output bytes.
    pub at: usize,
    pub symbol: Definition,
}

impl<'p> Patcher<'p> {
    pub fn new(view: &'p View<'p>, id: SectionId, faults: &'p mut Vec<Fault>) -> Self {
        let inputs = &view.loaded.inputs;
        Self { view, id, section: &inputs.sections[id], file: inputs.file_of(id), faults }
    }

    /// What debug data says of something that is gone. In these two lists a pair of zeros would be the end.
    pub(super) fn tombstone(&self) -> u64 {
        matches!(self.section.name, b".debug_ranges" | b".debug_loc").into()
    }

    /// Calls `apply` for each relocation that lies in a kept piece, unless `settle` has dealt with it.
    #[inline(always)]
    pub fn run(
        &mut self,
        out: &mut [u8],
        settle: impl Fn(&Relocation, &mut [u8]) -> bool,
        mut apply: impl FnMut(&mut Self, &Fixup, &mut [u8]) -> Result<(), FaultKind>,
    ) {
        let (view, base) = (self.view, self.view.layout.addresses[self.id]);
        let edit = view.shapes.edit(self.id).filter(|edit| !edit.pieces.is_empty());
        for (index, relocation) in self.section.relocations().iter().enumerate() {
            if settle(&relocation, out) {
                continue;
            }
            let at = match edit.and_then(|edit| edit.piece_at(relocation.offset)) {
                Some(piece) if !piece.is_kept() => continue,
                Some(piece) => relocation.offset - u64::from(piece.input) + u64::from(piece.output),
                None => relocation.offset,
            };
            let outcome = match view.referent(self.file, relocation.symbol) {
                Some(symbol) if relocation.offset <= self.section.size => apply(
                    self,
                    &Fixup { index, relocation, place: base.wrapping_add(at), at: at as usize, symbol },
                    out,
                ),
                _ => Err(FaultKind::Damaged),
            };
            if let Err(kind) = outcome {
                self.faults.push(Fault { section: self.id, relocation, kind });
            }
        }
    }

    #[inline(always)]
    pub fn reach(&mut self, relocation: &Relocation, symbol: &Definition, addend: i64) -> Result<Reach, FaultKind> {
        match self.view.address(symbol, addend) {
            Ok(address) => Ok(Reach::At(address)),
            Err(missing) => self.reach_missing(*relocation, *symbol, addend, missing),
        }
    }

    #[inline(never)]
    fn reach_missing(
        &mut self,
        relocation: Relocation,
        symbol: Definition,
        addend: i64,
        missing: Missing,
    ) -> Result<Reach, FaultKind> {
        let (inputs, symbols) = (&self.view.loaded.inputs, &self.view.loaded.symbols);
        let is_debug = self.section.role == Role::Debug;
        match missing {
            Missing::Discarded(gone)
                if is_debug
                    || self.section.role == Role::EhFrame
                    || self.section.name.starts_with(b".gcc_except_table") =>
            {
                // Macro tables are shared through groups, and so are found in the copy that was kept.
                if inputs.sections[gone].role == Role::Duplicate
                    && !inputs.sections[gone].is_allocated()
                    && let Some(kept) = inputs.counterpart(gone)
                    && let Ok(address) = self.view.address(&Definition { site: Site::Section(kept), ..symbol }, addend)
                {
                    return Ok(Reach::At(address));
                }
                Ok(Reach::Gone(self.tombstone()))
            }
            Missing::Discarded(gone) => Err(FaultKind::Discarded(gone)),
            Missing::Undefined => match self.file.global(relocation.symbol).ok_or(FaultKind::Damaged)? {
                _ if is_debug => Ok(Reach::Gone(0)),
                id if !symbols[id].is_needed => Ok(Reach::Nothing),
                // Options may let this pass, so the field is still filled.
                id => {
                    self.faults.push(Fault { section: self.id, relocation, kind: FaultKind::Undefined(id) });
                    Ok(Reach::At(addend as u64))
                }
            },
        }
    }
}

/// The `N` bytes of a field.
#[inline(always)]
pub fn field<const N: usize>(out: &mut [u8], at: usize) -> Result<&mut [u8; N], FaultKind> {
    out.get_mut(at..).and_then(<[u8]>::first_chunk_mut).ok_or(FaultKind::Damaged)
}

/// Checks that a displacement fits `width` signed bits and is a multiple of `unit`.
#[inline]
pub fn checked(value: i64, width: u32, unit: i64) -> Result<u32, FaultKind> {
    if !super::fits_signed(value, width) {
        Err(FaultKind::OutOfRange(value))
    } else if value & (unit - 1) != 0 {
        Err(FaultKind::Misaligned(value))
    } else {
        Ok(value as u32)
    }
}
