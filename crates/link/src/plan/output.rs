//! An output section before it has an address: its parts, and the properties that it takes from its inputs.

use std::ops::Range;

use barelink_image::elf::abi;
use barelink_script::ast::{self, Expr, SectionKind, Word};

use super::Traits;
use crate::bytes::Bytes;
use crate::ids::{RegionId, RuleId, SectionId};
use crate::input::{Flags, InputSection, Machine};
use crate::script::{Item, OverlayPart};

#[derive(Clone)]
pub enum Part {
    /// Any statement but a rule.
    Statement(Item),
    /// A range of the plan's inputs; orphans have no rule.
    Inputs(Option<RuleId>, Range<usize>),
}

pub struct Output {
    pub name: Bytes,
    /// An orphan's has nothing set.
    pub syntax: &'static ast::OutputSection<'static>,
    pub is_orphan: bool,
    pub parts: Vec<Part>,
    pub overlay: Option<OverlayPart>,
    /// An address from an option, or zero for an orphan that needs none.
    pub fixed_address: Option<u64>,
    pub region: Option<RegionId>,
    pub load_region: Option<RegionId>,
    pub segments: &'static [Word<'static>],
    pub traits: Traits,
    pub first_input: Option<SectionId>,
    pub alignment: u64,
    /// The `SHT_*` of its inputs, or `NULL`.
    pub input_kind: abi::SectionType,
    /// The first input's `SHT_*`, if the script left its flags as they were.
    pub(super) inherited_kind: abi::SectionType,
    /// The `SHF_*` that [`Self::traits`] does not cover.
    pub extra_flags: Flags,
    pub entry_size: u32,
    /// A `KEEP` took one of its inputs, so it stays even when empty.
    pub is_pinned: bool,
}

impl Output {
    pub(super) fn new(name: Bytes, syntax: &'static ast::OutputSection<'static>) -> Self {
        Self {
            name,
            syntax,
            is_orphan: false,
            parts: Vec::new(),
            overlay: None,
            fixed_address: None,
            region: None,
            load_region: None,
            segments: &syntax.trailer.segments,
            traits: Traits::NONE,
            first_input: None,
            alignment: 1,
            input_kind: abi::SHT_NULL,
            inherited_kind: abi::SHT_NULL,
            extra_flags: Flags::NONE,
            entry_size: 0,
            is_pinned: false,
        }
    }

    pub fn has_address(&self) -> bool {
        self.fixed_address.is_some() || self.syntax.address.is_some()
    }

    /// Whether it has inputs or statements that would make it exist.
    pub fn is_used(&self) -> bool {
        self.first_input.is_some()
            || self.parts.iter().any(|part| matches!(part, Part::Statement(item) if !matches!(item, Item::Fill(_))))
    }

    pub(super) fn is_loaded_note(&self) -> bool {
        self.input_kind == abi::SHT_NOTE && self.traits.has(Traits::LOADED)
    }

    #[inline]
    pub(super) fn add_traits(&mut self, traits: Traits) {
        let denied = match self.syntax.kind {
            SectionKind::Normal => Traits::NONE,
            SectionKind::NoLoad => Traits::LOADED | Traits::CONTENTS,
            SectionKind::NotAllocated => Traits::ALLOCATED,
        };
        self.traits = self.traits | (traits - denied) | Traits::READ_ONLY.when(self.syntax.read_only);
    }

    #[inline]
    pub(super) fn absorb(&mut self, id: SectionId, section: &InputSection) {
        const MERGING: Flags = Flags(Flags::MERGE.0 | Flags::STRINGS.0);
        const SHARED: Flags = Flags(Flags::PURE_CODE.0 | Flags::LINK_ORDER.0 | Flags::GROUP.0 | Flags::EXCLUDE.0);
        let traits = Traits::of(section);
        self.traits = self.traits - (Traits::READ_ONLY - traits);
        if self.first_input.is_none() {
            self.first_input = Some(id);
            (self.extra_flags, self.entry_size) = (section.flags.only(MERGING | SHARED), section.entry_size);
            self.add_traits(traits);
            let is_unchanged = self.traits == traits && self.syntax.kind != SectionKind::NoLoad;
            self.inherited_kind = if is_unchanged { section.kind } else { abi::SHT_NULL };
        } else {
            self.add_traits(traits - Traits::READ_ONLY);
            let merges_alike =
                self.extra_flags.only(MERGING) == section.flags.only(MERGING) && self.entry_size == section.entry_size;
            self.extra_flags =
                self.extra_flags.only(if merges_alike { MERGING } else { Flags::NONE } | section.flags.only(SHARED));
            self.entry_size *= u32::from(self.entry_size == section.entry_size);
        }
        self.extra_flags = self.extra_flags | section.flags.only(Flags::RETAIN);
        if self.input_kind == abi::SHT_NULL {
            self.input_kind = section.kind;
        } else if self.input_kind != section.kind
            && section.kind != abi::SHT_NULL
            && section.kind != abi::SHT_NOBITS
            && (self.input_kind == abi::SHT_NOBITS || section.size > 0)
        {
            self.input_kind = abi::SHT_PROGBITS;
        }
        self.alignment = self.alignment.max(section.alignment());
    }

    /// The `SHT_*` that it has for orphans, which join only a section of their own type and prefer one as a neighbour.
    pub(super) fn kind_for_orphans(&self, machine: Machine) -> abi::SectionType {
        let is_named = |stem: &&[u8]| self.name.strip_prefix(*stem).is_some_and(|rest| matches!(rest, [] | [b'.', ..]));
        match (self.array_kind(), self.first_input) {
            (Some(kind), _) => kind,
            // GNU ld takes any such name for relocations, Atmel's `.relocate` too.
            _ if machine == Machine::Arm && self.name.starts_with(b".rel") => abi::SHT_REL,
            (_, None) if [&b".text"[..], b".rodata", b".data"].iter().any(is_named) => abi::SHT_PROGBITS,
            _ => self.inherited_kind,
        }
    }

    fn array_kind(&self) -> Option<abi::SectionType> {
        let by_name = [
            (".init_array", abi::SHT_INIT_ARRAY),
            (".fini_array", abi::SHT_FINI_ARRAY),
            (".preinit_array", abi::SHT_PREINIT_ARRAY),
        ];
        by_name.iter().find(|entry| entry.0.as_bytes() == self.name).map(|entry| entry.1)
    }

    /// Its `SHT_*`, given its final traits.
    pub fn kind(&self, traits: Traits) -> abi::SectionType {
        match (&self.syntax.elf_type, self.input_kind) {
            (Some(Expr::Number(kind)), _) => abi::SectionType(*kind as u32),
            _ if !traits.has(Traits::CONTENTS) && (traits.has(Traits::ALLOCATED) || self.first_input.is_some()) => {
                abi::SHT_NOBITS
            }
            (_, abi::SHT_NULL | abi::SHT_NOBITS | abi::SHT_PROGBITS) => self.array_kind().unwrap_or(abi::SHT_PROGBITS),
            (_, kind) => kind,
        }
    }
}
