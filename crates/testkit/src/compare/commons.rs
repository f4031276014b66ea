//! Allows common symbols to change places. An output does not say which symbols were common or what refers to
//! them, so GNU ld links once more, with a map and with its relocations kept.

use std::collections::BTreeSet;

use object::elf::{R_RISCV_PCREL_LO12_I, R_RISCV_PCREL_LO12_S, STT_OBJECT};

use super::promise::{self, named_symbols};
use super::{Job, Side, Verdict};
use crate::{Arch, Elf};

#[derive(Default)]
pub struct Commons {
    pub names: BTreeSet<String>,
    /// The addresses of the four-byte fields that refer to them.
    references: BTreeSet<u64>,
}

impl Commons {
    pub fn find(job: &Job, extra: &[&str]) -> Commons {
        let map = job.folder.join("gnu-commons.map");
        let map_option = format!("-Map={}", map.display());
        let linked = job.link_one(Side::Gnu, &[extra, &["--emit-relocs", &map_option]].concat(), "gnu-commons");
        let Some(elf) = std::fs::read(&linked.file).ok().and_then(|bytes| Elf::parse(&bytes).ok()) else {
            return Commons::default();
        };
        let map = String::from_utf8_lossy(&std::fs::read(map).unwrap_or_default()).into_owned();
        let ranges: Vec<_> = map.lines().filter_map(common_range).collect();
        let names: BTreeSet<String> = named_symbols(&elf)
            .filter(|symbol| symbol.kind == STT_OBJECT && ranges.iter().any(|range| range.contains(&symbol.value)))
            .map(|symbol| symbol.name.clone())
            .collect();

        let relocations = elf.sections.iter().filter(|it| it.is_loaded()).flat_map(|section| &section.relocations);
        let mut references: BTreeSet<u64> =
            relocations.clone().filter(|it| names.contains(&it.target)).map(|it| it.offset).collect();
        if job.arch == Arch::RiscV {
            // The low half of a PC-relative pair names a label on the high half, not the symbol.
            let labels: BTreeSet<&String> =
                elf.symbols.iter().filter(|it| references.contains(&it.value)).map(|it| &it.name).collect();
            let low_halves = [R_RISCV_PCREL_LO12_I.0, R_RISCV_PCREL_LO12_S.0];
            let lows = relocations.filter(|it| low_halves.contains(&it.kind) && labels.contains(&it.target));
            references.extend(lows.map(|it| it.offset));
        }
        Commons { names, references }
    }

    pub fn moved(&self, gnu: &Elf, ours: &Elf) -> bool {
        self.names.iter().any(|name| gnu.symbol(name).zip(ours.symbol(name)).is_some_and(|(a, b)| a.value != b.value))
    }

    pub fn excuses(&self, address: u64) -> bool {
        self.references.range(address.saturating_sub(3)..=address).next().is_some()
    }

    /// An order that needs less padding moves whatever follows, so then only the sizes can be compared.
    pub fn judge(&self, gnu: &Elf, ours: &Elf) -> Result<Verdict, Vec<String>> {
        let end = |elf: &Elf| self.names.iter().filter_map(|name| elf.symbol(name)).map(|it| it.value + it.size).max();
        promise::identical(gnu, ours, self).or_else(|differences| {
            let packed_better = end(ours) < end(gnu) && promise::no_larger(gnu, ours).is_empty();
            if packed_better { Ok(Verdict::NoLarger) } else { Err(differences) }
        })
    }
}

/// The addresses in a map line such as ` COMMON  0x20000010  0x8 app.o`.
fn common_range(line: &str) -> Option<std::ops::Range<u64>> {
    let mut numbers = line.strip_prefix(" COMMON ")?.split_whitespace();
    let mut next = || u64::from_str_radix(numbers.next()?.strip_prefix("0x")?, 16).ok();
    let start = next()?;
    Some(start..start + next()?)
}
