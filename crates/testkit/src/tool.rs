//! Runs a program under a time limit and collects what it prints.

use std::ffi::OsStr;
use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

/// Long enough for the largest compilation on a busy machine.
const DEFAULT_LIMIT: Duration = Duration::from_secs(600);

/// A command whose messages are in English, whatever the user's language.
pub fn tool(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env("LC_ALL", "C");
    command
}

/// The Cargo that is running this program.
pub fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
}

/// How a program ended.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub command: String,
    /// `None` after a signal, which includes running out of time.
    pub code: Option<i32>,
    pub timed_out: bool,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn succeeded(&self) -> bool {
        self.code == Some(0)
    }

    /// The standard output of a program that had to succeed.
    #[track_caller]
    pub fn expect_success(self) -> String {
        assert!(self.succeeded(), "{self}");
        self.stdout
    }
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.code {
            Some(code) => write!(f, "exit code {code}")?,
            None if self.timed_out => write!(f, "out of time")?,
            None => write!(f, "ended by a signal")?,
        }
        write!(f, ": {}\n{}{}", self.command, self.stdout, self.stderr)
    }
}

/// Ways to run a [`Command`]. Each panics if the program is not installed.
pub trait Run {
    /// Runs it, and ends it when `limit` has passed.
    fn outcome_within(&mut self, limit: Duration) -> Outcome;

    /// Runs it; it may fail.
    fn outcome(&mut self) -> Outcome {
        self.outcome_within(DEFAULT_LIMIT)
    }

    /// Runs it and returns its standard output; it must succeed.
    #[track_caller]
    fn run(&mut self) -> String {
        self.outcome().expect_success()
    }
}

impl Run for Command {
    fn outcome_within(&mut self, limit: Duration) -> Outcome {
        let spawned = self.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned
            .unwrap_or_else(|error| panic!("cannot run {self:?}: {error}\n`cargo xtask test` installs the tools"));
        let stdout = collect(child.stdout.take().expect("piped"));
        let stderr = collect(child.stderr.take().expect("piped"));
        // The pipe closes when the program ends, so waiting for it is waiting for the program.
        let in_time = stdout.recv_timeout(limit).ok();
        let timed_out = in_time.is_none();
        if timed_out {
            child.kill().expect("cannot end a child process");
        }
        let code = child.wait().expect("cannot wait for a child process").code();
        // A process that the child started may hold the pipes open for longer.
        let rest = |pipe: mpsc::Receiver<String>| pipe.recv_timeout(Duration::from_secs(10)).unwrap_or_default();
        let stdout = in_time.unwrap_or_else(|| rest(stdout));
        Outcome { command: format!("{self:?}"), code, timed_out, stdout, stderr: rest(stderr) }
    }
}

fn collect(mut pipe: impl Read + Send + 'static) -> mpsc::Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        pipe.read_to_end(&mut bytes).expect("cannot read from a child process");
        sender.send(String::from_utf8_lossy(&bytes).into_owned())
    });
    receiver
}
