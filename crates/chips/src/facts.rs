//! Adds what `data/facts.txt` says about a chip to its memory map.

use std::ops::Range;

use crate::table::hex;
use crate::{Chip, Core, FlashRoutines};

const FACTS: &str = include_str!("../data/facts.txt");

pub fn apply(chip: &mut Chip) {
    for line in FACTS.lines().filter(|line| !line.starts_with('#')) {
        let Some((prefixes, facts)) = line.split_once(' ') else { continue };
        if prefixes.split(',').any(|prefix| chip.name.starts_with(prefix)) {
            facts.split(' ').filter_map(|fact| fact.split_once('=')).for_each(|(key, value)| set(chip, key, value));
        }
    }
    // Two facts follow from the architecture alone.
    if matches!(chip.core, Core::ArmV6M | Core::ArmV7M) {
        chip.fpu = Some("none");
    }
    if chip.core == Core::ArmV7M {
        chip.cpu = Some("cortex-m3");
    }
}

fn set(chip: &mut Chip, key: &str, value: &'static str) {
    let boot = &mut chip.boot;
    match key {
        // The RP2350 is listed once for each of its two architectures, under one prefix.
        "cpu" | "fpu" if chip.core.is_riscv() => {}
        "cpu" => chip.cpu = Some(value),
        "fpu" => chip.fpu = Some(value),
        "march" => chip.march = Some(value),
        "mabi" => chip.mabi = Some(value),
        "extensions" => chip.extensions = value.split(',').collect(),
        "uf2" => chip.uf2_family = Some(hex(value) as u32),
        "vectors" => boot.vector_count = value.parse().ok(),
        "checksum" => boot.checksum_offset = Some(hex(value)),
        "protection" => boot.read_protection = Some(hex(value)),
        "header" => boot.has_header = true,
        "fills" => boot.fills_ram = true,
        "called" => boot.called_by_rom = true,
        "rom" => boot.rom_ram.push(range(value)),
        "iap" => {
            boot.iap = value.split_once('@').map(|(ram, entry)| FlashRoutines { entry: hex(entry), ram: range(ram) })
        }
        _ => unreachable!("the chip facts hold the key `{key}`"),
    }
}

fn range(text: &str) -> Range<u64> {
    let (start, end) = text.split_once("..").expect("a range has two ends");
    hex(start)..hex(end)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_prefix_names_a_chip() {
        let names: Vec<&str> = crate::table::rows().map(|row| row.name()).collect();
        let lines = super::FACTS.lines().filter(|line| !line.starts_with('#'));
        let prefixes = lines.filter_map(|line| line.split_once(' ')).flat_map(|(prefixes, _)| prefixes.split(','));
        let idle: Vec<&str> = prefixes.filter(|prefix| !names.iter().any(|name| name.starts_with(prefix))).collect();
        assert_eq!(idle, [""; 0]);
    }
}
