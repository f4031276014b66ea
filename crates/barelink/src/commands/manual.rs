//! `barelink completions` and `barelink man`, both made from the command table.

use std::process::ExitCode;

use barelink_diag::{Diagnostic, Result};
use clap::CommandFactory;

use super::Cli;

pub fn completions(shell: clap_complete::Shell) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "barelink", &mut script);
    super::print(script).map(|()| ExitCode::SUCCESS)
}

pub fn man_page() -> Result<ExitCode> {
    let mut page = Vec::new();
    let rendered = clap_mangen::Man::new(Cli::command()).render(&mut page);
    rendered.map_err(|error| Diagnostic::io("write", "the man page".as_ref(), &error))?;
    super::print(page).map(|()| ExitCode::SUCCESS)
}
