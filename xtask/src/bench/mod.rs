//! `cargo xtask bench [FILTER]`: times barelink against its peers and prints Markdown tables.
//!
//! Each group is a file with a `run` function, listed in [`GROUPS`]. Inputs are cached under `target/`.

mod check;
mod drivers;
mod generated;
mod link;
mod measure;
mod project;
mod scale;
mod size;
mod tools;

use std::path::PathBuf;

use anyhow::Result;

pub use link::Link;

use crate::packages;

const GROUPS: &[fn(&Bench) -> Result<()>] = &[
    // Each prints its own table.
    link::run,
    link::run_full,
    drivers::run,
    size::run,
    tools::run,
    check::run,
    project::run,
    scale::run,
];

pub struct Bench {
    /// A release build.
    pub barelink: PathBuf,
    filter: String,
}

impl Bench {
    /// Whether the user asked for a benchmark, whose name is `GROUP/NAME`.
    pub fn wants(&self, name: &str) -> bool {
        name.contains(&self.filter)
    }
}

pub fn run(args: &[String]) -> Result<()> {
    packages::ensure(&[packages::TOOLCHAINS, packages::BENCH_TOOLS].concat())?;
    let bench =
        Bench { barelink: crate::build_barelink("release")?, filter: args.first().cloned().unwrap_or_default() };
    GROUPS.iter().try_for_each(|group| group(&bench))
}
