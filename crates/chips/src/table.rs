//! Reads the tables of cores and memory maps.
//!
//! A table has three kinds of line, besides `#` comments:
//! - `[NAME]` opens a family;
//! - `=CORE,CORE KIND,NAME,START,END[,boot][,alias] ...` gives cores and a memory map, in hexadecimal;
//! - any other line is a chip with the last map: its name, then its aliases, separated by tabs.
//!
//! The tables are ours and a test reads every line, so a malformed one is a bug.

use crate::{BootRules, Chip, Core, Memory, MemoryKind, facts};

const TABLES: [&str; 2] = [include_str!("../data/own.txt"), include_str!("../data/probe-rs.txt")];

/// A chip's lines, not yet parsed.
#[derive(Clone, Copy)]
pub struct Row {
    pub family: &'static str,
    pub map: &'static str,
    names: &'static str,
}

pub fn rows() -> impl Iterator<Item = Row> {
    let (mut family, mut map) = ("", "");
    TABLES.into_iter().flat_map(str::lines).filter_map(move |line| {
        match line.as_bytes().first()? {
            b'#' => {}
            b'[' => family = line.trim_matches(['[', ']']),
            b'=' => map = &line[1..],
            _ => return Some(Row { family, map, names: line }),
        }
        None
    })
}

impl Row {
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        self.names.split('\t')
    }

    pub fn name(self) -> &'static str {
        self.names().next().unwrap_or_default()
    }

    pub fn parse(self) -> Chip {
        let (cores, memory) = self.map.split_once(' ').unwrap_or((self.map, ""));
        let mut cores = cores.split(',').map(core);
        let mut chip = Chip {
            name: self.name(),
            family: self.family,
            aliases: self.names().skip(1).collect(),
            core: cores.next().expect("a map names a core"),
            other_cores: cores.collect(),
            memory: memory.split_whitespace().map(area).collect(),
            cpu: None,
            fpu: None,
            march: None,
            mabi: None,
            extensions: Vec::new(),
            uf2_family: None,
            boot: BootRules::default(),
        };
        facts::apply(&mut chip);
        chip
    }
}

fn core(word: &str) -> Core {
    match word {
        "armv4t" => Core::ArmV4T,
        "armv6m" => Core::ArmV6M,
        "armv7m" => Core::ArmV7M,
        "armv7em" => Core::ArmV7EM,
        "armv8m" => Core::ArmV8M,
        "armv7a" => Core::ArmV7A,
        "armv7r" => Core::ArmV7R,
        "armv8a" => Core::ArmV8A,
        "riscv" => Core::RiscV32,
        "riscv64" => Core::RiscV64,
        _ => unreachable!("the chip table names the core `{word}`"),
    }
}

fn area(text: &'static str) -> Memory {
    let fields: Vec<&str> = text.split(',').collect();
    let kind = match fields[0] {
        "flash" => MemoryKind::Flash,
        "ram" => MemoryKind::Ram,
        _ => MemoryKind::Other,
    };
    let marks = &fields[4..];
    let range = hex(fields[2])..hex(fields[3]);
    Memory { name: fields[1], kind, range, boot: marks.contains(&"boot"), alias: marks.contains(&"alias") }
}

pub fn hex(text: &str) -> u64 {
    u64::from_str_radix(text, 16).expect("the chip tables hold hexadecimal numbers")
}
