//! The command table. Each group of commands has its own file.

mod check;
mod explain;
mod inspect;
mod ld;
mod manual;
mod project;
mod shims;
mod stack;

use std::ffi::OsString;
use std::process::ExitCode;

use barelink_diag::{Result, print};
use clap::{Parser, Subcommand};

/// A tool with GNU's command line. It answers to its own name and gets a shim.
pub struct Tool {
    pub name: &'static str,
    pub run: fn(&[OsString]) -> Result<ExitCode>,
}

pub fn find_tool(name: &str) -> Option<&'static Tool> {
    [&Tool { name: "ld", run: ld::run }]
        .into_iter()
        .chain(inspect::TOOLS)
        .find(|tool| tool.name.eq_ignore_ascii_case(name))
}

/// A linker and toolkit for bare-metal ARM and RISC-V firmware
#[derive(Parser)]
#[command(name = "barelink", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Link, with GNU ld's command line (see `barelink ld --help`)
    Ld,
    /// Fill a folder with GNU's tool names, for `gcc -B DIR`
    Shims(shims::Args),
    #[command(flatten)]
    Check(check::Command),
    #[command(flatten)]
    Stack(stack::Command),
    #[command(flatten)]
    Inspect(inspect::Command),
    #[command(flatten)]
    Project(project::Command),
    /// Print the long form of a diagnostic
    Explain(explain::Args),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
}

impl Cli {
    pub fn run(self) -> Result<ExitCode> {
        match self.command {
            Command::Ld => ld::run(&[]),
            Command::Shims(args) => args.run(),
            Command::Check(command) => command.run(),
            Command::Stack(command) => command.run(),
            Command::Inspect(command) => command.run(),
            Command::Project(command) => command.run(),
            Command::Explain(args) => args.run(),
            Command::Completions { shell } => manual::completions(shell),
            Command::Man => manual::man_page(),
        }
    }
}
