//! The results of the phases so far, borrowed together, and the addresses that follow from them.

use barelink_image::Region;
use barelink_image::elf::abi;

use crate::bytes::{Bytes, text};
use crate::gc::Liveness;
use crate::ids::{OutputId, SectionId, SymbolId};
use crate::input::{InputSection, Object};
use crate::layout::Layout;
use crate::load::Loaded;
use crate::options::Options;
use crate::pieces::{Frames, Shapes};
use crate::plan::Plan;
use crate::symbols::{Definition, Site};
use crate::tables::Tables;

/// What is fixed before any address is.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub options: &'a Options,
    pub loaded: &'a Loaded,
    pub live: &'a Liveness,
    pub plan: &'a Plan,
    pub frames: &'a Frames,
    pub tables: &'a Tables,
}

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub context: Context<'a>,
    pub shapes: &'a Shapes,
    pub layout: &'a Layout,
}

/// Why a symbol has no address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Missing {
    Undefined,
    Discarded(SectionId),
}

impl<'a> std::ops::Deref for View<'a> {
    type Target = Context<'a>;

    fn deref(&self) -> &Context<'a> {
        &self.context
    }
}

impl View<'_> {
    /// The run address of an input offset in a placed section.
    #[inline(always)]
    pub fn address_in(&self, id: SectionId, offset: u64) -> u64 {
        let (home, offset) = self.shapes.locate(id, offset);
        self.layout.addresses[home].wrapping_add(offset)
    }

    pub fn size(&self, id: SectionId) -> u64 {
        self.shapes.size(id, &self.loaded.inputs.sections[id])
    }

    /// As [`crate::input::Inputs::warm`], and with the sections' addresses and shapes.
    #[inline(always)]
    pub fn warm<const N: usize>(&self, ids: &[SectionId], parts: impl Fn(SectionId, &InputSection) -> [Bytes; N]) {
        let place = |id| self.layout.addresses[id] ^ u64::from(self.shapes.edit(id).is_some());
        std::hint::black_box(ids.iter().fold(0, |sum, &id| sum ^ place(id)));
        self.loaded.inputs.warm(ids, parts);
    }

    /// The address after a section and its trailer.
    pub fn end_of(&self, id: SectionId) -> u64 {
        match self.shapes.edit(id).and_then(|edit| edit.trailer) {
            Some(trailer) => self.layout.trailers[&id].wrapping_add(trailer.size),
            None => self.layout.addresses[id].wrapping_add(self.size(id)),
        }
    }

    /// Adds what the layout knows of a script symbol: the type that it took over, or that it stayed undefined.
    #[inline(always)]
    pub fn completed(&self, definition: Definition) -> Definition {
        let Site::Slot(slot) = definition.site else { return definition };
        self.layout.slots[slot].map_or_else(Definition::default, |value| Definition {
            kind: value.kind,
            thumb: value.thumb,
            ..definition
        })
    }

    #[inline(always)]
    pub fn referent(&self, file: &Object, index: u32) -> Option<Definition> {
        self.loaded.symbols.referent(file, index).map(|definition| self.completed(definition))
    }

    pub fn definition(&self, id: SymbolId) -> Definition {
        self.completed(self.loaded.symbols.definition(id))
    }

    /// The symbol's address plus `addend`, without any Thumb bit.
    #[inline(always)]
    pub fn address(&self, definition: &Definition, addend: i64) -> Result<u64, Missing> {
        let base = match definition.site {
            Site::Section(id) if !self.plan.is_placed(id) => return Err(Missing::Discarded(id)),
            // With a section symbol it is the addend that picks the piece.
            Site::Section(id) if definition.kind == abi::STT_SECTION && addend >= 0 => {
                return Ok(self.address_in(id, definition.value.wrapping_add_signed(addend)));
            }
            Site::Section(id) => self.address_in(id, definition.value),
            Site::Absolute => definition.value,
            Site::Slot(slot) => self.layout.slots[slot].ok_or(Missing::Undefined)?.address,
            Site::Undefined | Site::Common => return Err(Missing::Undefined),
        };
        Ok(base.wrapping_add_signed(addend))
    }

    pub fn address_of(&self, name: &[u8]) -> Option<u64> {
        self.address(&self.definition(self.loaded.symbols.find(name)?), 0).ok()
    }

    /// The output section that a symbol belongs to; `None` for an absolute one.
    pub fn output_of(&self, definition: &Definition) -> Option<OutputId> {
        match definition.site {
            Site::Section(id) => self.plan.output_of[self.shapes.locate(id, definition.value).0],
            Site::Slot(slot) => self.layout.slots[slot]?.home,
            _ => None,
        }
    }

    pub fn regions(&self) -> Vec<Region> {
        let describe = |(id, region): (_, &&barelink_script::ast::Region)| {
            let space = self.layout.regions[id];
            Region {
                name: text(region.name.text).into(),
                origin: space.origin,
                length: space.length,
                attributes: text(region.attributes).into(),
            }
        };
        self.loaded.script.regions.entries().map(describe).collect()
    }

    /// The inputs of an output section, in their final order.
    pub fn inputs_of(&self, output: OutputId) -> impl Iterator<Item = SectionId> {
        self.plan.outputs[output].parts.iter().flat_map(|part| self.layout.inputs_of(part)).copied()
    }
}
