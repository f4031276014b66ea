//! `barelink diff`: what grew, shrank, came and went between two builds.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use crate::report::budget::Verdict;
use crate::report::text::{grouped, json, markdown, percent, printable, signed};
use crate::report::{Grouping, Report, Size};

/// The comparison, and its JSON form. A later version may only add fields.
#[derive(Serialize)]
pub struct Diff<'r> {
    version: u32,
    old_file: &'r str,
    new_file: &'r str,
    total: Change<'r>,
    regions: Vec<RegionChange<'r>>,
    budgets: &'r [Verdict],
    sections: Vec<Change<'r>>,
    libraries: Vec<Change<'r>>,
    files: Vec<Change<'r>>,
    crates: Vec<Change<'r>>,
    symbols: Vec<Change<'r>>,
}

#[derive(Serialize)]
struct RegionChange<'r> {
    name: &'r str,
    old: u64,
    new: u64,
    delta: i64,
    length: Option<u64>,
}

#[derive(Serialize)]
struct Change<'r> {
    name: Cow<'r, str>,
    status: Status,
    old: Size,
    new: Size,
    delta: Delta,
}

#[derive(Clone, Copy, Default, Serialize)]
struct Delta {
    flash: i64,
    ram: i64,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Added,
    Removed,
    Grew,
    Shrank,
    /// The same bytes, in another memory.
    Moved,
    Unchanged,
}

impl Status {
    fn word(self) -> &'static str {
        ["added", "removed", "grew", "shrank", "moved", "unchanged"][self as usize]
    }
}

fn delta(old: u64, new: u64) -> i64 {
    new.wrapping_sub(old) as i64
}

impl<'r> Change<'r> {
    fn new(name: Cow<'r, str>, old: Size, new: Size) -> Self {
        let delta = Delta { flash: delta(old.flash, new.flash), ram: delta(old.ram, new.ram) };
        let status = match delta.flash.saturating_add(delta.ram) {
            _ if old == new => Status::Unchanged,
            _ if old == Size::default() => Status::Added,
            _ if new == Size::default() => Status::Removed,
            1.. => Status::Grew,
            0 => Status::Moved,
            _ => Status::Shrank,
        };
        Self { name, status, old, new, delta }
    }
}

/// A table row: the changes in flash and RAM, the status, and the name or what stands in for it.
type Row<'d> = (Delta, &'static str, Result<&'d str, String>);

impl<'r> Diff<'r> {
    pub fn new(old: &'r Report, new: &'r Report, budgets: &'r [Verdict]) -> Self {
        let mut regions: Vec<RegionChange> = Vec::new();
        for memory in new.memories.iter().chain(&old.memories) {
            if regions.iter().all(|region| region.name != memory.name) {
                let used = |report: &Report| {
                    report.memories.iter().find(|it| it.name == memory.name).map_or(0, |it| it.used())
                };
                let (old, new) = (used(old), used(new));
                regions.push(RegionChange {
                    name: &memory.name,
                    old,
                    new,
                    delta: delta(old, new),
                    length: memory.length,
                });
            }
        }
        let [sections, libraries, files, crates, symbols] = Grouping::ALL.map(|grouping| changes(old, new, grouping));
        let total = Change::new("total".into(), old.total(), new.total());
        let (old_file, new_file) = (old.file, new.file);
        Self { version: 1, old_file, new_file, total, regions, budgets, sections, libraries, files, crates, symbols }
    }

    pub fn to_json(&self) -> String {
        json(self)
    }

    /// The `top` largest changes, then the sum of the rest.
    fn rows(&self, grouping: Grouping, top: usize) -> Vec<Row<'_>> {
        let changes = [&self.sections, &self.libraries, &self.files, &self.crates, &self.symbols][grouping as usize];
        let (shown, hidden) = changes.split_at(top.min(changes.len()));
        let mut rows: Vec<Row> =
            shown.iter().map(|change| (change.delta, change.status.word(), Ok(&*change.name))).collect();
        if !hidden.is_empty() {
            let sum =
                |part: fn(Delta) -> i64| hidden.iter().map(|change| part(change.delta)).fold(0, i64::wrapping_add);
            let rest = Delta { flash: sum(|delta| delta.flash), ram: sum(|delta| delta.ram) };
            rows.push((rest, "", Err(format!("({} others)", grouped(hidden.len() as u64)))));
        }
        rows
    }

    /// The columns of each region in use: before, after, the change, and how full it is.
    fn region_rows(&self) -> impl Iterator<Item = (&str, [String; 4])> {
        self.regions.iter().filter(|region| region.old > 0 || region.new > 0).map(|region| {
            let full = region.length.map(|length| format!("{:.1}%", percent(region.new, length)));
            (region.name, [grouped(region.old), grouped(region.new), signed(region.delta), full.unwrap_or_default()])
        })
    }

    fn headline(&self) -> String {
        format!("flash {} bytes, RAM {} bytes", signed(self.total.delta.flash), signed(self.total.delta.ram))
    }

    pub fn to_text(&self, groupings: &[Grouping], top: usize) -> String {
        let mut text = format!("{} -> {}: {}\n\n", printable(self.old_file), printable(self.new_file), self.headline());
        text += &format!("{:>11} {:>11} {:>10} {:>7}  region\n", "old", "new", "change", "full");
        for (name, [old, new, change, full]) in self.region_rows() {
            text += &format!("{old:>11} {new:>11} {change:>10} {full:>7}  {}\n", printable(name));
        }
        for &grouping in groupings {
            let rows = self.rows(grouping, top);
            if !rows.is_empty() {
                text += &format!("\n{:>11} {:>11}  {:7}  {}\n", "flash", "RAM", "", grouping.name());
            }
            for (delta, status, name) in rows {
                let name = name.map_or_else(Cow::from, printable);
                text += &format!("{:>11} {:>11}  {status:7}  {name}\n", signed(delta.flash), signed(delta.ram));
            }
        }
        text
    }

    /// For a comment on a pull request.
    pub fn to_markdown(&self, groupings: &[Grouping], top: usize) -> String {
        let mut text = format!("### Firmware size: {}\n\n", self.headline());
        for verdict in self.budgets.iter().filter(|verdict| verdict.exceeded) {
            let excess = grouped(verdict.used - verdict.limit);
            text += &format!("**Over the budget** {} by {excess} bytes.\n\n", markdown(&verdict.budget));
        }
        text += "| Region | Old | New | Change | Full |\n|---|--:|--:|--:|--:|\n";
        for (name, columns) in self.region_rows() {
            text += &format!("| {} | {} |\n", markdown(name), columns.join(" | "));
        }
        for &grouping in groupings {
            let rows = self.rows(grouping, top);
            if !rows.is_empty() {
                text += &format!("\n| By {} | | Flash | RAM |\n|---|---|--:|--:|\n", grouping.name());
            }
            for (delta, status, name) in rows {
                let name = name.map_or_else(String::from, markdown);
                text += &format!("| {name} | {status} | {} | {} |\n", signed(delta.flash), signed(delta.ram));
            }
        }
        text
    }
}

/// The groups whose size changed, largest change first. They add up to the change in the total.
fn changes<'r>(old: &'r Report, new: &'r Report, grouping: Grouping) -> Vec<Change<'r>> {
    let mut sizes = BTreeMap::<Cow<str>, [Size; 2]>::new();
    for (side, report) in [old, new].into_iter().enumerate() {
        for group in report.groups(grouping) {
            sizes.entry(stable_name(group.name, grouping)).or_default()[side] += group.size;
        }
    }
    let changed = sizes.into_iter().filter(|(_, [old, new])| old != new);
    let mut changes: Vec<Change> = changed.map(|(name, [old, new])| Change::new(name, old, new)).collect();
    changes.sort_by_key(|it| Reverse(it.delta.flash.unsigned_abs().saturating_add(it.delta.ram.unsigned_abs())));
    changes
}

/// Without what changes from build to build: the folder of the checkout, and the numbers in `count.3` or `f.part.0`.
fn stable_name(name: &str, grouping: Grouping) -> Cow<'_, str> {
    let is_counter = |part: &str| {
        part.starts_with(|letter: char| letter.is_ascii_digit())
            && part.trim_end_matches([']', ')']).bytes().all(|byte| byte.is_ascii_digit())
    };
    match grouping {
        Grouping::File => name.rsplit('/').next().unwrap_or(name).into(),
        Grouping::Symbol if !name.starts_with('(') && name.split('.').skip(1).any(is_counter) => {
            let parts = name.split('.').enumerate().map(|(index, part)| match index > 0 && is_counter(part) {
                true => part.trim_start_matches(|letter: char| letter.is_ascii_digit()).to_owned(),
                false => format!("{}{part}", if index > 0 { "." } else { "" }),
            });
            parts.collect::<String>().into()
        }
        _ => name.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_compilers_counters_do_not_make_a_symbol_new() {
        let stable = ["count.12", "f.part.0.isra.1", "g() [clone .cold.2]", "log(...)"]
            .map(|it| stable_name(it, Grouping::Symbol));
        assert_eq!(stable, ["count", "f.part.isra", "g() [clone .cold]", "log(...)"]);
    }
}
