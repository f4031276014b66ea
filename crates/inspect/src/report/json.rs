//! A report as JSON. These types are the stored format: a later version may only add fields.

use serde::Serialize;
use serde_json::json;

use super::budget::Verdict;
use super::{Group, Grouping, ItemKind, Report, Size};
use crate::memory::{Kind, Memory, Span};

const VERSION: u32 = 1;

#[derive(Serialize)]
struct Json<'r> {
    version: u32,
    file: &'r str,
    total: Size,
    regions: Vec<Region<'r>>,
    budgets: &'r [Verdict],
    sections: Vec<Group<'r>>,
    libraries: Vec<Group<'r>>,
    files: Vec<Group<'r>>,
    crates: Vec<Group<'r>>,
    symbols: Vec<Symbol<'r>>,
    shrink: serde_json::Value,
}

#[derive(Serialize)]
struct Region<'r> {
    name: &'r str,
    kind: Kind,
    origin: u64,
    length: Option<u64>,
    used: u64,
    sections: Vec<Placement<'r>>,
}

#[derive(Serialize)]
struct Placement<'r> {
    name: &'r str,
    address: u64,
    size: u64,
    load_image: bool,
}

#[derive(Serialize)]
struct Symbol<'r> {
    name: &'r str,
    kind: ItemKind,
    address: u64,
    flash: u64,
    ram: u64,
    section: &'r str,
    library: &'r str,
    file: &'r str,
    #[serde(rename = "crate")]
    rust_crate: &'r str,
}

impl Report<'_> {
    pub fn to_json(&self, budgets: &[Verdict]) -> String {
        let symbols = self.items.iter().map(|item| Symbol {
            name: &item.name,
            kind: item.kind,
            address: item.address,
            flash: item.size.flash,
            ram: item.size.ram,
            section: self.label(item, Grouping::Section),
            library: self.label(item, Grouping::Library),
            file: self.label(item, Grouping::File),
            rust_crate: self.label(item, Grouping::Crate),
        });
        let savings = self.shrink.savings.iter().map(|(name, bytes)| json!({ "technique": name, "bytes": bytes }));
        let folds = self.shrink.folds.iter().map(|it| json!({ "name": it.name, "into": it.into, "size": it.size }));
        super::text::json(&Json {
            version: VERSION,
            file: self.file,
            total: self.total(),
            regions: self.memories.iter().map(|memory| self.region(memory)).collect(),
            budgets,
            sections: self.groups(Grouping::Section),
            libraries: self.groups(Grouping::Library),
            files: self.groups(Grouping::File),
            crates: self.groups(Grouping::Crate),
            symbols: symbols.collect(),
            shrink: json!({ "savings": savings.collect::<Vec<_>>(), "folds": folds.collect::<Vec<_>>() }),
        })
    }

    fn region<'r>(&'r self, memory: &'r Memory) -> Region<'r> {
        let placement = |span: &Span| Placement {
            name: &self.section_names[span.section],
            address: span.addresses.start,
            size: span.addresses.end - span.addresses.start,
            load_image: span.is_load_image,
        };
        let Memory { ref name, kind, origin, length, ref spans } = *memory;
        Region { name, kind, origin, length, used: memory.used(), sections: spans.iter().map(placement).collect() }
    }
}
