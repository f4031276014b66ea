//! Runs the commands of a build: only those whose inputs changed, several at a time.

use std::process::Command;
use std::sync::Mutex;
use std::time::SystemTime;

use barelink_diag::{Diagnostic, Result, say};

use super::state::Files;
use super::{Builder, depfile};
use crate::tool;

/// A command that runs in the project's folder.
pub struct Step {
    /// Such as "Compiling src/main.c".
    pub title: String,
    pub command: Vec<String>,
    pub inputs: Vec<String>,
    /// The first names the step in the build's state.
    pub outputs: Vec<String>,
    /// Where the command lists further inputs.
    pub depfiles: Vec<String>,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Compile,
    Link,
    /// Of no interest to the user unless it fails.
    Preparation,
}

impl Builder<'_> {
    /// After a failure, steps that have begun are finished and no others start.
    pub(super) fn run_steps(&mut self, steps: &[Step]) -> Result<()> {
        let stale: Vec<&Step> =
            steps.iter().filter(|step| self.state.fresh::<()>(&step.outputs[0], &step.command).is_none()).collect();
        if stale.is_empty() {
            return Ok(());
        }
        self.steps_run += stale.len();
        let jobs = self.options.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from);
        let queue = Mutex::new(stale.iter());
        let next = || queue.lock().expect("no holder panics").next();
        let work = || {
            let attempt = |&step| {
                let (started, result) = (SystemTime::now(), self.execute(step));
                if result.is_err() {
                    while next().is_some() {}
                }
                (step, started, result)
            };
            std::iter::from_fn(next).map(attempt).collect::<Vec<_>>()
        };
        let done: Vec<_> = std::thread::scope(|scope| {
            let workers: Vec<_> = (0..jobs.min(stale.len())).map(|_| scope.spawn(work)).collect();
            workers.into_iter().flat_map(|worker| worker.join().expect("a worker does not panic")).collect()
        });
        let mut outcome = Ok(());
        for (step, started, result) in done {
            match result {
                Ok(Some(files)) => self.state.record(&step.outputs[0], &step.command, started, files, ()),
                Ok(None) => {}
                Err(error) => outcome = outcome.and(Err(error)),
            }
        }
        outcome
    }

    /// `None` if the command succeeded without listing what it read, so that it must run every time.
    fn execute(&self, step: &Step) -> Result<Option<Files>> {
        let root = &self.manifest.root;
        let output = root.join(&step.outputs[0]);
        let folder = output.parent().unwrap_or(root);
        std::fs::create_dir_all(folder).map_err(|error| Diagnostic::io("create", folder, &error))?;
        let is_shown = step.role != Role::Preparation || self.options.verbose;
        if is_shown {
            let line = if self.options.verbose { tool::shell_words(&step.command) } else { step.title.clone() };
            say(format!("{line}\n"));
        }
        let mut command = Command::new(&step.command[0]);
        command.args(&step.command[1..]).current_dir(root);
        let printed = tool::output(&mut command)?;
        if is_shown || !printed.status.success() {
            say([printed.stdout, printed.stderr].concat());
        }
        if !printed.status.success() {
            return Err(tool::failed(&command).note(format!("the step was: {}", step.title)));
        }
        let parse = if step.role == Role::Link { depfile::linker_inputs } else { depfile::prerequisites };
        let mut read = [&step.inputs[..], &step.command[..1]].concat();
        for path in step.depfiles.iter().map(|path| root.join(path)) {
            let Ok(text) = std::fs::read_to_string(&path) else { return Ok(None) };
            // Or a later run could be credited with this list.
            let _ = std::fs::remove_file(&path);
            read.extend(parse(&text));
        }
        Ok(Some(Files { read, written: step.outputs.clone() }))
    }
}
