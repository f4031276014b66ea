//! `barelink check` and `barelink chips`.

mod chips;

use std::process::ExitCode;

use barelink_diag::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List chips, with their cores, memory maps and boot rules
    Chips(chips::Args),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Chips(args) => args.run(),
        }
    }
}
