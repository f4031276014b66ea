//! Times commands against each other. They take turns, so that a busy moment costs each the same.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use barelink_testkit::{Run, tool};

/// Rounds go on for about this long.
const TIME_PER_BENCHMARK: Duration = Duration::from_secs(3);
/// A command that has used this much alone sits the rest out.
const TIME_PER_COMMAND: Duration = Duration::from_secs(8);
const ROUNDS: std::ops::Range<usize> = 5..200;

pub struct Measurement {
    /// The median wall-clock time, from starting the process to its end.
    pub milliseconds: f64,
    /// The peak resident set, which counts mapped files.
    pub mebibytes: f64,
    /// In milliseconds.
    rounds: Vec<f64>,
}

impl Measurement {
    /// The median of the differences within each round, which a change of the machine's pace disturbs little.
    pub fn milliseconds_over(&self, other: &Self) -> f64 {
        median(self.rounds.iter().zip(&other.rounds).map(|(own, other)| own - other).collect())
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

impl std::fmt::Display for Measurement {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{:.1} ms, {:.1} MiB", self.milliseconds, self.mebibytes)
    }
}

/// One measurement for each command. All must succeed.
pub fn in_turn<const N: usize>(mut commands: [Command; N]) -> Result<[Measurement; N]> {
    // This first run also warms the page cache.
    let peaks = commands.iter().map(peak_mebibytes).collect::<Result<Vec<f64>>>()?;
    let mut times = [const { Vec::new() }; N];
    let start = Instant::now();
    for _ in (0..ROUNDS.end).take_while(|&round| round < ROUNDS.start || start.elapsed() < TIME_PER_BENCHMARK) {
        for (command, times) in commands.iter_mut().zip(&mut times) {
            if times.iter().sum::<Duration>() > TIME_PER_COMMAND {
                continue;
            }
            let start = Instant::now();
            let status = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status()?;
            times.push(start.elapsed());
            ensure!(status.success(), "{command:?} failed");
        }
    }
    Ok(std::array::from_fn(|index| {
        let rounds: Vec<_> = times[index].iter().map(|time| time.as_secs_f64() * 1e3).collect();
        Measurement { milliseconds: median(rounds.clone()), mebibytes: peaks[index], rounds }
    }))
}

/// `command` as the last arguments of `launcher`, in its own folder and environment.
pub fn started_by(launcher: &[&str], command: &Command) -> Command {
    let mut outer = tool(launcher[0]);
    outer.args(&launcher[1..]).arg(command.get_program()).args(command.get_args());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => outer.env(name, value),
            None => outer.env_remove(name),
        };
    }
    outer.current_dir(command.get_current_dir().unwrap_or(".".as_ref()));
    outer
}

/// A table's word for a goal.
pub fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "missed" }
}

/// GNU time starts the command: a child's peak begins at its parent's size, and this process is the larger.
fn peak_mebibytes(command: &Command) -> Result<f64> {
    let outcome = started_by(&["time", "--format=\n%M", "--"], command).outcome();
    ensure!(outcome.succeeded(), "{outcome}");
    Ok(outcome.stderr.lines().last().context("time printed nothing")?.parse::<f64>()? / 1024.0)
}
