//! `cargo xtask chips DIR...`: rewrites the chip table from probe-rs's unpacked packages.
//!
//! `crates/chips/src/table.rs` describes the format that this writes.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use barelink_testkit::{entries, workspace_root};
use serde::Deserialize;

#[derive(Deserialize)]
struct Family {
    name: String,
    variants: Vec<Variant>,
}

#[derive(Deserialize)]
struct Variant {
    name: String,
    #[serde(default)]
    package_variants: Vec<String>,
    cores: Vec<Core>,
    memory_map: Vec<Memory>,
}

#[derive(Deserialize)]
struct Core {
    #[serde(rename = "type")]
    kind: String,
}

#[derive(Deserialize)]
enum Memory {
    Nvm(Area),
    Ram(Area),
    Generic(Area),
}

#[derive(Deserialize)]
struct Area {
    name: Option<String>,
    range: Range<u64>,
    #[serde(default)]
    access: Access,
    #[serde(default)]
    is_alias: bool,
}

#[derive(Default, Deserialize)]
struct Access {
    #[serde(default)]
    boot: bool,
}

pub fn run(packages: &[String]) -> Result<()> {
    let manifest = fs::read_to_string(Path::new(packages.first().context("name a folder")?).join("Cargo.toml"))?;
    let version = manifest.lines().find_map(|line| line.strip_prefix("version = ")).context("no version")?;
    let mut text = format!(
        "# Written by `cargo xtask chips` from the target descriptions of probe-rs {}, https://probe.rs.\n\
         # The data is the work of the probe-rs contributors, under the licence MIT OR Apache-2.0.\n",
        version.trim_matches('"')
    );
    for file in packages.iter().flat_map(|package| entries(&Path::new(package).join("targets"))) {
        let family: Family =
            serde_yaml_ng::from_slice(&fs::read(&file)?).with_context(|| file.display().to_string())?;
        let mut names_by_map = BTreeMap::<String, String>::new();
        for variant in family.variants.iter().filter(|variant| variant.cores.iter().all(|core| core.kind != "xtensa")) {
            let names = names_by_map.entry(map_line(variant)).or_default();
            let packages = variant.package_variants.iter().filter(|package| **package != variant.name);
            names.extend([&variant.name].into_iter().chain(packages).flat_map(|name| [name.as_str(), "\t"]));
            names.pop();
            names.push('\n');
        }
        if !names_by_map.is_empty() {
            writeln!(text, "[{}]", family.name)?;
        }
        for (map, names) in names_by_map {
            write!(text, "{map}\n{names}")?;
        }
    }
    Ok(fs::write(workspace_root().join("crates/chips/data/probe-rs.txt"), text)?)
}

fn map_line(variant: &Variant) -> String {
    let mut cores: Vec<&str> = variant.cores.iter().map(|core| core.kind.as_str()).collect();
    cores.dedup();
    let areas = variant.memory_map.iter().map(|memory| {
        let (kind, area) = match memory {
            Memory::Nvm(area) => ("flash", area),
            Memory::Ram(area) => ("ram", area),
            Memory::Generic(area) => ("other", area),
        };
        let name = area.name.as_deref().unwrap_or_default().replace([' ', ','], "_");
        let boot = if area.access.boot { ",boot" } else { "" };
        let alias = if area.is_alias { ",alias" } else { "" };
        format!(" {kind},{name},{:x},{:x}{boot}{alias}", area.range.start, area.range.end)
    });
    format!("={}{}", cores.join(","), areas.collect::<String>())
}
