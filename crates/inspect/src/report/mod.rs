//! `barelink report`: gives every used byte of flash and RAM to exactly one [`Item`], and presents the sums.
//!
//! Each section is cut into [`pieces`]: symbols, padding, and bytes that no symbol covers. [`origin`] says where a
//! piece came from. It then counts in the memory where it runs and, if it is copied there, where it is stored.

pub mod budget;
mod checks;
mod html;
mod json;
mod link_map;
mod memory_map;
mod origin;
mod pieces;
mod terminal;
pub mod text;

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::{AddAssign, Range};

use barelink_diag::Result;
use barelink_image::Firmware;
use barelink_image::shrink_record::ShrinkRecord;
use foldhash::HashMap;
use serde::Serialize;

use crate::memory::{self, Kind, Memory};
pub use checks::Checks;
pub use link_map::LinkMap;

const PADDING: &str = "(padding)";

pub struct Report<'f> {
    pub file: &'f str,
    pub memories: Vec<Memory>,
    /// Indexed as in the ELF file.
    pub section_names: Vec<Cow<'f, str>>,
    pub items: Vec<Item<'f>>,
    /// What `--shrink` did, with demangled names.
    shrink: ShrinkRecord,
    /// The names of source files, libraries and crates.
    labels: Vec<String>,
}

pub struct Item<'f> {
    /// Demangled. In parentheses if it is not a symbol.
    pub name: Cow<'f, str>,
    pub kind: ItemKind,
    /// Where it runs.
    pub address: u64,
    pub size: Size,
    /// `None` between sections.
    section: Option<usize>,
    origin: origin::Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ItemKind {
    Symbol,
    /// Bytes that no symbol covers, such as string literals and unwind tables.
    Unnamed,
    Padding,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Size {
    pub flash: u64,
    pub ram: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    Section,
    Library,
    File,
    Crate,
    Symbol,
}

#[derive(Serialize)]
pub struct Group<'r> {
    pub name: &'r str,
    #[serde(flatten)]
    pub size: Size,
}

impl Size {
    fn of(kind: Kind, bytes: u64) -> Self {
        if kind == Kind::Flash { Self { flash: bytes, ram: 0 } } else { Self { flash: 0, ram: bytes } }
    }

    pub fn get(self, kind: Kind) -> u64 {
        if kind == Kind::Flash { self.flash } else { self.ram }
    }

    fn both(self) -> u64 {
        self.flash.saturating_add(self.ram)
    }
}

impl AddAssign for Size {
    fn add_assign(&mut self, other: Self) {
        *self = Self { flash: self.flash.saturating_add(other.flash), ram: self.ram.saturating_add(other.ram) };
    }
}

impl Grouping {
    pub const ALL: [Self; 5] = [Self::Section, Self::Library, Self::File, Self::Crate, Self::Symbol];

    pub fn name(self) -> &'static str {
        match self {
            Self::Section => "section",
            Self::Library => "library",
            Self::File => "file",
            Self::Crate => "crate",
            Self::Symbol => "symbol",
        }
    }
}

impl<'f> Report<'f> {
    /// A map file adds the archive and the object that each byte came from.
    pub fn new(firmware: &'f Firmware, map: Option<&LinkMap>) -> Result<Self> {
        let memories = memory::memories(firmware);
        let mut shrink = ShrinkRecord::read(firmware)?;
        shrink.folds.sort_by_key(|fold| Reverse(fold.size));
        let mut origins = origin::Origins::new(firmware);
        let mut items = Vec::new();
        // For each section, the offsets that count in each memory. Overlays share addresses, which count only once.
        let mut counted: Vec<Vec<(Kind, Range<u64>)>> = vec![Vec::new(); firmware.sections.len()];
        for memory in &memories {
            let mut end = memory.origin;
            for span in &memory.spans {
                let Range { start, end: span_end } = span.addresses;
                if start > end {
                    let (name, size, origin) = (PADDING.into(), Size::of(memory.kind, start - end), origins.padding());
                    items.push(Item { name, kind: ItemKind::Padding, address: end, size, section: None, origin });
                }
                counted[span.section].push((memory.kind, end.saturating_sub(start)..span_end - start));
                end = end.max(span_end);
            }
        }
        for piece in pieces::cut(firmware, map, &shrink)? {
            let section = &firmware.sections[piece.section];
            let mut size = Size::default();
            for (kind, offsets) in &counted[piece.section] {
                let shared = offsets.end.min(piece.offsets.end).saturating_sub(offsets.start.max(piece.offsets.start));
                size += Size::of(*kind, shared);
            }
            let name = match (piece.symbol, piece.kind) {
                (Some(symbol), _) => barelink_diag::demangle(symbol.name),
                (None, ItemKind::Padding) => PADDING.into(),
                (None, _) => format!("(unnamed in {})", section.name_text()).into(),
            };
            let address = section.run_address + piece.offsets.start;
            let origin = origins.find(&piece, address, &name);
            items.push(Item { name, kind: piece.kind, address: address.0, size, section: Some(piece.section), origin });
        }
        items.retain(|item| item.size != Size::default());
        let section_names = firmware.sections.iter().map(|section| section.name_text()).collect();
        for name in shrink.folds.iter_mut().flat_map(|fold| [&mut fold.name, &mut fold.into]) {
            *name = barelink_diag::demangle(name.as_bytes()).into_owned();
        }
        Ok(Self { file: &firmware.name, memories, section_names, items, shrink, labels: origins.into_labels() })
    }

    pub fn total(&self) -> Size {
        let mut total = Size::default();
        self.memories.iter().for_each(|memory| total += Size::of(memory.kind, memory.used()));
        total
    }

    pub fn label<'r>(&'r self, item: &'r Item, grouping: Grouping) -> &'r str {
        match grouping {
            Grouping::Section => item.section.map_or(PADDING, |index| &self.section_names[index]),
            Grouping::Library => &self.labels[item.origin.library],
            Grouping::File => &self.labels[item.origin.file],
            Grouping::Crate => &self.labels[item.origin.rust_crate],
            Grouping::Symbol => &item.name,
        }
    }

    /// The sums by one kind of label, largest first. They add up to [`Self::total`].
    pub fn groups(&self, grouping: Grouping) -> Vec<Group<'_>> {
        let mut sums = HashMap::<&str, Size>::default();
        for item in &self.items {
            *sums.entry(self.label(item, grouping)).or_default() += item.size;
        }
        let mut groups: Vec<Group> = sums.into_iter().map(|(name, size)| Group { name, size }).collect();
        groups.sort_unstable_by_key(|group| (Reverse(group.size.both()), group.name));
        groups
    }

    /// The bytes saved and how: first each technique, then the `top` largest folds.
    fn savings(&self, top: usize) -> Vec<(i64, String)> {
        let techniques = self.shrink.savings.iter().map(|(technique, bytes)| (*bytes, technique.clone()));
        let folds = self.shrink.folds.iter().take(top);
        let folds = folds.map(|fold| (fold.size as i64, format!("{} folded into {}", fold.name, fold.into)));
        techniques.chain(folds).collect()
    }

    pub fn has_rust(&self) -> bool {
        self.items.iter().any(|item| !self.label(item, Grouping::Crate).starts_with('('))
    }
}
