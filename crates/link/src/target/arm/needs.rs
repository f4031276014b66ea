//! Finds the branches that need a veneer.
//!
//! New veneers move code, so the search is repeated. While nothing has moved far, it is enough to look again at the
//! sections with a branch that is near the end of its reach, or past it.

use barelink_image::elf::abi;

use super::branch::{Branch, Route};
use super::stubs::Stub;
use super::{Arm, erratum};
use crate::ids::SectionId;
use crate::parallel;
use crate::symbols::{Reference, Site};
use crate::target::Target;
use crate::view::View;

/// Half the reach of the shortest branch that can get a veneer.
const MARGIN: u64 = 512 << 10;
const SECTIONS_IN_PART: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Callee {
    Symbol(Reference),
    /// Whatever the branch at this offset goes to.
    Of(SectionId, u64),
}

impl Callee {
    pub fn of(view: &View, user: SectionId, symbol: u32) -> Self {
        let inputs = &view.loaded.inputs;
        Self::Symbol(Reference::of(inputs, inputs.sections[user].file, symbol))
    }
}

#[derive(Default)]
pub struct Search {
    /// The sections' addresses at the last whole search, if that found any need.
    addresses: Vec<u64>,
    close_calls: Vec<SectionId>,
}

impl Search {
    /// In the order of the files.
    pub fn run(&mut self, arm: &Arm, view: &View) -> Vec<Need> {
        let inputs = &view.loaded.inputs;
        let search = |sections: &mut dyn Iterator<Item = SectionId>| {
            let mut needs = Vec::new();
            (sections.filter(|&id| find_needs(arm, view, id, &mut needs)).collect::<Vec<_>>(), needs)
        };
        if self.still_holds(view) {
            let parts = Vec::from_iter(self.close_calls.chunks(SECTIONS_IN_PART));
            let found = parallel::map(&parts, inputs.is_large(), |part| search(&mut part.iter().copied()).1);
            return found.into_iter().flatten().collect();
        }
        let is_code = |&id: &SectionId| view.plan.is_placed(id) && inputs.sections[id].is_code();
        let found = parallel::map(&inputs.order, inputs.is_large(), |&file| {
            search(&mut inputs.files[file].sections().filter(is_code))
        });
        let (close_calls, needs): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        let needs: Vec<_> = needs.into_iter().flatten().collect();
        self.close_calls = close_calls.concat();
        self.addresses = if needs.is_empty() { Vec::new() } else { view.layout.addresses.to_vec() };
        needs
    }

    /// Whether no two places, fixed addresses among them, have moved apart by the margin.
    fn still_holds(&self, view: &View) -> bool {
        let shifts = view.layout.addresses.iter().zip(&self.addresses).map(|(new, old)| new.wrapping_sub(*old) as i64);
        let (least, most) = shifts.fold((0, 0), |(least, most), shift| (shift.min(least), shift.max(most)));
        !self.addresses.is_empty() && most.abs_diff(least) < MARGIN
    }
}

pub struct Need {
    pub section: SectionId,
    pub callee: Callee,
    pub addend: i64,
    pub stub: Stub,
    pub to_thumb: bool,
    pub suffix: &'static [u8],
}

/// Returns whether a move by [`MARGIN`] could change what the section needs.
fn find_needs(arm: &Arm, view: &View, id: SectionId, needs: &mut Vec<Need>) -> bool {
    let (before, mut is_close) = (needs.len(), arm.core.may_be_cortex_a8);
    let (section, file) = (&view.loaded.inputs.sections[id], view.loaded.inputs.file_of(id));
    if arm.core.may_be_cortex_a8 {
        let affected = erratum::find(arm, view, id).into_iter();
        needs.extend(affected.map(|(offset, stub)| Need {
            section: id,
            callee: Callee::Of(id, offset),
            addend: 0,
            stub,
            to_thumb: false,
            suffix: b"",
        }));
    }
    for relocation in section.relocations().iter().filter(|relocation| Branch::of(relocation.kind, 0).is_some()) {
        let word = usize::try_from(relocation.offset)
            .ok()
            .and_then(|at| super::field::Unit::Word.load(section.data.get(at..)?, arm.big_endian));
        let Some((branch, symbol)) =
            word.and_then(|word| Branch::of(relocation.kind, word)).zip(view.referent(file, relocation.symbol))
        else {
            continue;
        };
        let stored = if section.relocations().explicit_addends {
            relocation.addend
        } else {
            arm.addend(&relocation, section.data)
        };
        is_close |= matches!(symbol.site, Site::Slot(_));
        let Ok(address) = view.address(&symbol, stored) else { continue };
        let (place, destination) = (view.address_in(id, relocation.offset), address.wrapping_add(branch.pipeline()));
        is_close |= u64::from((destination as u32).abs_diff(place as u32)) + MARGIN + branch.pipeline()
            >= 1 << (branch.width(&arm.core) - 1);
        if let Route::Veneer(stub) = arm.route(view, section, branch, place as u32, destination as u32, &symbol) {
            let to_thumb = symbol.thumb || (arm.core.is_thumb_only && branch.is_thumb());
            let suffix: &[u8] = match (branch.is_thumb(), to_thumb) {
                (true, false) if symbol.kind == abi::STT_FUNC || matches!(symbol.site, Site::Slot(_)) => b"_from_thumb",
                (false, true) => b"_from_arm",
                _ => b"_veneer",
            };
            needs.push(Need {
                section: id,
                callee: Callee::of(view, id, relocation.symbol),
                addend: stored + branch.pipeline() as i64,
                stub,
                to_thumb,
                suffix,
            });
        }
    }
    is_close || needs.len() > before
}
