//! Tells what was done: the printed savings, and the record in the ELF file.

use std::fmt::Write;

use barelink_image::RunAddress;
use barelink_image::shrink_record::{self, SECTION, ShrinkRecord};

use super::Technique;
use super::survey::Survey;
use super::work::{Trial, Work, made};
use crate::bytes::text;
use crate::ids::SectionId;
use crate::input::{Flags, InputSection};

pub fn table(savings: &[(Technique, i64)], before: u64) -> String {
    let total: i64 = savings.iter().map(|saving| saving.1).sum();
    let (after, percent) = (before.wrapping_sub(total as u64), 100.0 * total as f64 / before.max(1) as f64);
    let mut table = format!("--shrink saved {total} bytes ({percent:.1}%): {before} -> {after}\n");
    for (technique, bytes) in savings {
        let _ = writeln!(table, "  {:<13}{bytes:>8}", technique.name());
    }
    table
}

pub fn record(work: &Work, facts: &Survey, trial: &Trial, unpacked: Vec<(RunAddress, Vec<u8>)>) -> InputSection {
    let (view, shrunk) = (work.view(trial), &work.loaded.shrunk);
    let name = |id: SectionId| match facts[id].symbols[..] {
        [first, .., last] if first.offset != last.offset => text(work.section(id).name).into_owned(),
        _ => text(facts[id].symbols.first().map_or(work.section(id).name, |symbol| symbol.name)).into_owned(),
    };
    let folds = shrunk.folds.iter().map(|fold| shrink_record::Fold {
        name: name(fold.section),
        into: name(fold.into),
        address: RunAddress(view.address_in(fold.into, 0)),
        size: view.size(fold.into),
    });
    let savings = shrunk.savings.iter().map(|&(technique, bytes)| (technique.name().to_owned(), bytes)).collect();
    let record = ShrinkRecord { savings, folds: folds.collect(), unpacked };
    made(work.loaded.inputs.host(), SECTION.as_bytes(), Flags::NONE, 1, record.encode())
}
