//! `cargo xtask`: the commands that set up, test and measure barelink.

mod bench;
mod chips;
mod compare;
mod conformance;
mod demo;
mod install;
mod order;
mod packages;
mod random;
mod rust_targets;

use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail, ensure};
use barelink_testkit::{cargo, target_folder, workspace_root};

const USAGE: &str = "usage: cargo xtask COMMAND

  demo                  link an example firmware with barelink, print its memory use and boot it
  test [ARGS]           install what the tests need, then run `cargo test --workspace ARGS`
  bench [FILTER]        time barelink against its peers
  conformance [FILTER]  link the inputs of GNU ld's own tests with both linkers
  install               install from a git URL and from the packaged crates, and use each result
  chips FOLDER...       rewrite the chip table from probe-rs's unpacked packages
  order                 rewrite the list of functions that the binary keeps together
  random FIRST COUNT    compare the linkers on seeded random links, and reduce those that differ
  compare [--barelink BINARY] [--gnu LINKER] [--results FOLDER] -- LD_ARGS
                        link with GNU ld and with barelink, and name the first difference";

fn main() -> Result<ExitCode> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match args.split_first().map(|(command, rest)| (command.as_str(), rest)) {
        Some(("test", rest)) => test(rest)?,
        Some(("demo", [])) => demo::run()?,
        Some(("bench", rest)) => bench::run(rest)?,
        Some(("conformance", rest)) => return conformance::run(rest),
        Some(("install", [])) => install::run()?,
        Some(("chips", packages)) => chips::run(packages)?,
        Some(("order", [])) => order::run()?,
        Some(("compare", rest)) => return compare::run(rest),
        Some(("random", [first, count])) => return random::run(first.parse()?, count.parse()?),
        _ => bail!("{USAGE}"),
    }
    Ok(ExitCode::SUCCESS)
}

fn test(args: &[String]) -> Result<()> {
    packages::ensure(&[packages::TOOLCHAINS, packages::TEST_TOOLS].concat())?;
    rust_targets::ensure()?;
    run_visibly(cargo().current_dir(workspace_root()).args(["test", "--workspace", "--no-fail-fast"]).args(args))
}

/// Builds the binary in a Cargo profile and returns its path, unless `BARELINK_UNDER_TEST` names another.
fn build_barelink(profile: &str) -> Result<PathBuf> {
    if let Some(binary) = std::env::var_os("BARELINK_UNDER_TEST") {
        return Ok(std::path::absolute(binary)?);
    }
    run_visibly(cargo().current_dir(workspace_root()).args(["build", "--package=barelink", "--profile", profile]))?;
    Ok(target_folder(if profile == "dev" { "debug" } else { profile }).join("barelink"))
}

/// Maps a few long jobs, a thread each.
fn in_parallel<T: Sync, R: Send>(jobs: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = jobs.iter().map(|job| scope.spawn(|| work(job))).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

/// Runs a command on the user's terminal, with no time limit.
fn run_visibly(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(status.success(), "{command:?} failed: {status}");
    Ok(())
}
