//! Images, reports and the GNU-style inspection tools.

use std::process::ExitCode;

use barelink_diag::Result;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {}
    }
}

pub const TOOLS: &[super::Tool] = &[];
