//! `barelink chips`: one line for each of many chips, or everything about a few.

use std::ops::Range;
use std::process::ExitCode;

use barelink_chips::{Chip, Memory, MemoryKind};
use barelink_diag::Result;
use serde_json::{Value, json};

use crate::commands::print;

const MOST_IN_FULL: usize = 3;

#[derive(clap::Args)]
pub struct Args {
    /// A part of a chip's name or family
    word: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let word = self.word.unwrap_or_default();
        let mut chips = barelink_chips::search(&word);
        if chips.is_empty() {
            // This fails, with the nearest names.
            chips.push(barelink_chips::find(&word)?);
        }
        let text = if self.json {
            format!("{:#}\n", json!({ "format": 1, "chips": chips.iter().map(as_json).collect::<Vec<_>>() }))
        } else if chips.len() <= MOST_IN_FULL {
            chips.iter().map(in_full).collect::<Vec<_>>().join("\n")
        } else {
            chips.iter().map(in_brief).collect()
        };
        print(text)?;
        Ok(ExitCode::SUCCESS)
    }
}

fn size(bytes: u64) -> String {
    match bytes.trailing_zeros() {
        20..64 => format!("{} MiB", bytes >> 20),
        10..64 => format!("{} KiB", bytes >> 10),
        _ => format!("{bytes} B"),
    }
}

fn length(memory: &Memory) -> u64 {
    memory.range.end - memory.range.start
}

fn span(range: &Range<u64>) -> String {
    format!("{:#010x}..{:#010x}", range.start, range.end)
}

fn in_brief(chip: &Chip) -> String {
    let ram = chip.memory.iter().filter(|memory| memory.kind == MemoryKind::Ram && !memory.alias);
    let (flash, ram) = (size(chip.flash().map_or(0, length)), size(ram.map(length).sum()));
    format!("{:28} {:9} {flash:>9} flash {ram:>9} RAM\n", chip.name, chip.core.name())
}

fn in_full(chip: &Chip) -> String {
    let mut text = format!("{} ({})\n", chip.name, chip.family);
    let mut row = |label: &str, value: Option<String>| text.extend(value.map(|value| format!("  {label:9}{value}\n")));
    let boot = &chip.boot;
    let cores = [chip.core].into_iter().chain(chip.other_cores.iter().copied()).map(|core| core.name());
    let model = chip.cpu.or(chip.march).map(|model| format!(" ({model})")).unwrap_or_default();
    row("aliases", Some(chip.aliases.join(", ")).filter(|names| !names.is_empty()));
    row("core", Some(cores.collect::<Vec<_>>().join(" and ") + &model));
    row("fpu", Some(fpu(chip).unwrap_or("not known").into()));
    for memory in &chip.memory {
        let marks = [(true, memory.name), (memory.boot, "(boot)"), (memory.alias, "(alias)")];
        let marks: Vec<&str> = marks.iter().filter(|(set, mark)| *set && !mark.is_empty()).map(|mark| mark.1).collect();
        let line = format!("{} {:>9}  {}", span(&memory.range), size(length(memory)), marks.join(" "));
        row(memory.kind.name(), Some(line.trim_end().into()));
    }
    row("flags", Some(chip.flags().join(" ")));
    row("rust", Some(chip.rust_target().into()));
    row("uf2", chip.uf2_family.map(|id| format!("{id:#010x}")));
    row("boot", boot.vector_count.map(|count| format!("the vector table has {count} words")));
    row("boot", boot.checksum_offset.map(|at| format!("the vector checksum is the word at {at:#x}")));
    row("boot", boot.read_protection.map(|at| format!("the read-protection word is at {at:#x}")));
    row("boot", boot.has_header.then(|| "the boot ROM reads a header".into()));
    row("boot", boot.fills_ram.then(|| "a boot loader fills RAM from the image".into()));
    row("boot", boot.iap.as_ref().map(|iap| format!("the ROM's flash routines use {}", span(&iap.ram))));
    for range in &boot.rom_ram {
        row("boot", Some(format!("the boot ROM reserves {}", span(range))));
    }
    text
}

fn fpu(chip: &Chip) -> Option<&'static str> {
    let by_abi = |abi: &str| match abi.chars().last() {
        Some('d') => "double",
        Some('f') => "single",
        _ => "none",
    };
    chip.fpu.or(chip.mabi.map(by_abi))
}

fn as_json(chip: &Chip) -> Value {
    let range = |range: &Range<u64>| json!({ "start": range.start, "end": range.end });
    let memory = chip.memory.iter().map(|memory| {
        json!({
            "name": memory.name, "kind": memory.kind.name(), "start": memory.range.start, "size": length(memory),
            "boot": memory.boot, "alias": memory.alias,
        })
    });
    json!({
        "name": chip.name,
        "family": chip.family,
        "aliases": chip.aliases,
        "core": chip.core.name(),
        "other_cores": chip.other_cores.iter().map(|core| core.name()).collect::<Vec<_>>(),
        "cpu": chip.cpu.or(chip.march),
        "fpu": fpu(chip),
        "memory": memory.collect::<Vec<_>>(),
        "flags": chip.flags(),
        "rust_target": chip.rust_target(),
        "uf2_family": chip.uf2_family,
        "boot": {
            "vector_count": chip.boot.vector_count,
            "checksum_offset": chip.boot.checksum_offset,
            "read_protection": chip.boot.read_protection,
            "has_header": chip.boot.has_header,
            "fills_ram": chip.boot.fills_ram,
            "rom_ram": chip.boot.rom_ram.iter().map(range).collect::<Vec<_>>(),
            "iap_ram": chip.boot.iap.as_ref().map(|iap| range(&iap.ram)),
        },
    })
}
