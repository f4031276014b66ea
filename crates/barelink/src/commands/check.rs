//! `barelink check` and `barelink chips`.

use std::process::ExitCode;

use barelink_diag::Result;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {}
    }
}
