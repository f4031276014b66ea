//! `barelink build`, and the build options that other commands share.

use std::num::NonZeroUsize;
use std::process::ExitCode;

use barelink_diag::Result;
use barelink_project::build::{self, Built, MemoryUse};
use barelink_project::{Compiler, Manifest};
use serde_json::json;

use super::{exit_code, print_json};
use crate::commands::print;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    options: Options,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Building")]
pub struct Options {
    /// Optimise for size
    #[arg(short, long)]
    release: bool,
    /// gcc or clang, instead of the manifest's choice
    #[arg(long)]
    compiler: Option<Compiler>,
    /// Link C and C++ with the toolchain's GNU ld, to compare
    #[arg(long)]
    gnu_ld: bool,
    /// How many compilers to run at a time; by default, one for each core
    #[arg(short, long)]
    jobs: Option<NonZeroUsize>,
    /// Print each command
    #[arg(short, long)]
    verbose: bool,
}

impl Options {
    pub fn build(&self, manifest: &Manifest) -> Result<Built> {
        let &Self { release, compiler, gnu_ld, jobs, verbose } = self;
        build::build(manifest, build::Options { release, compiler, gnu_ld, jobs, verbose })
    }
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let built = self.options.build(&Manifest::required()?)?;
        let (proof, memory) = (&built.summary.proof, &built.summary.memory);
        if self.json {
            let [elf, bin, map] = ["elf", "bin", "map"].map(|it| built.elf.with_extension(it).display().to_string());
            print_json(json!({
                "elf": elf, "bin": bin, "map": map, "steps_run": built.steps_run,
                "verdict": proof.verdict, "proof": proof.summary, "memory": memory,
            }))?;
        } else {
            print(describe(&built))?;
        }
        Ok(exit_code(!proof.shows_fault()))
    }
}

pub fn describe(built: &Built) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let elf = built.elf.strip_prefix(here).unwrap_or(&built.elf).display();
    let line = |MemoryUse { region, used, length }: &MemoryUse| {
        format!(
            "  {region:<8} {used:>8} of {length:>8} bytes  {:5.1}%\n",
            100.0 * *used as f64 / *length.max(&1) as f64
        )
    };
    let memory: String = built.summary.memory.iter().map(line).collect();
    let state = if built.steps_run == 0 { "is up to date" } else { "is built" };
    format!("{elf} {state}\n{memory}  boot proof: {}\n", built.summary.proof.summary)
}
