//! `cargo xtask`: the commands that set up, test and measure barelink.

mod packages;

use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use barelink_testkit::{cargo, workspace_root};

const USAGE: &str = "usage: cargo xtask COMMAND

  test [ARGS]    install what the tests need, then run `cargo test --workspace ARGS`";

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match args.split_first().map(|(command, rest)| (command.as_str(), rest)) {
        Some(("test", rest)) => test(rest),
        _ => bail!("{USAGE}"),
    }
}

fn test(args: &[String]) -> Result<()> {
    packages::ensure(&[packages::TOOLCHAINS, packages::TEST_TOOLS].concat())?;
    run_visibly(cargo().current_dir(workspace_root()).args(["test", "--workspace", "--no-fail-fast"]).args(args))
}

/// Runs a command on the user's terminal, with no time limit.
fn run_visibly(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(status.success(), "{command:?} failed: {status}");
    Ok(())
}
