//! `barelink build`, and the build options that other commands share.

use std::num::NonZeroUsize;
use std::process::ExitCode;

use barelink_diag::Result;
use barelink_project::build;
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
    pub fn options(&self) -> build::Options {
        let &Self { release, compiler, gnu_ld, jobs, verbose } = self;
        build::Options { release, compiler, gnu_ld, jobs, verbose }
    }
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let built = build::build(&Manifest::required()?, self.options.options())?;
        let (proof, memory) = (&built.summary.proof, &built.summary.memory);
        if self.json {
            let [elf, bin, map] = ["elf", "bin", "map"].map(|it| built.elf.with_extension(it).display().to_string());
            print_json(json!({
                "elf": elf, "bin": bin, "map": map, "steps_run": built.steps_run,
                "verdict": proof.verdict, "proof": proof.summary, "memory": memory,
            }))?;
        } else {
            print(built.to_string())?;
        }
        Ok(exit_code(!proof.shows_fault()))
    }
}
