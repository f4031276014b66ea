//! `barelink stack`.

use std::path::PathBuf;
use std::process::ExitCode;

use barelink_check::Subject;
use barelink_check::stack::{self, Hints, Verdict};
use barelink_diag::Result;
use barelink_image::{Firmware, InputFile, heap};

use super::print;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the worst-case stack depth, and the path that needs it
    Stack(Args),
}

#[derive(clap::Args)]
pub struct Args {
    /// A linked ELF file, from any linker
    firmware: PathBuf,
    /// The chip that it is for, to know where its RAM starts
    #[arg(long, value_name = "NAME")]
    chip: Option<String>,
    /// All that a function's indirect calls can reach; nothing after `=` means that it makes none
    #[arg(long, value_name = "FUNCTION=TARGET,...", value_parser = calls)]
    calls: Vec<(String, Vec<String>)>,
    /// What a function needs with all that it calls: a bound for recursion, a variable frame or ROM code
    #[arg(long, value_name = "FUNCTION=BYTES", value_parser = depth)]
    depth: Vec<(String, u64)>,
    /// Another function to measure, such as a task
    #[arg(long, value_name = "FUNCTION")]
    root: Vec<String>,
    /// How many interrupt handlers can be active at once
    #[arg(long, value_name = "COUNT", default_value_t = 1)]
    nesting: usize,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn calls(text: &str) -> Result<(String, Vec<String>), &'static str> {
    let (caller, targets) = text.split_once('=').ok_or("expected FUNCTION=TARGET,...")?;
    Ok((caller.into(), targets.split(',').map(str::trim).filter(|it| !it.is_empty()).map(String::from).collect()))
}

fn depth(text: &str) -> Result<(String, u64), &'static str> {
    let parsed = text.rsplit_once('=').and_then(|(function, bytes)| Some((function.into(), bytes.parse().ok()?)));
    parsed.ok_or("expected FUNCTION=BYTES, with a decimal number")
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        let Self::Stack(args) = self;
        heap::prepare(heap::Need::Little);
        Ok(args.run().unwrap_or_else(super::check::refuse))
    }
}

impl Args {
    fn run(self) -> Result<ExitCode> {
        let chip = self.chip.as_deref().map(barelink_chips::find).transpose()?;
        let file = InputFile::open(&self.firmware)?;
        let firmware = Firmware::parse(self.firmware.display().to_string(), &file)?;
        let hints = Hints { calls: self.calls, depths: self.depth, roots: self.root, nesting: self.nesting };
        let report =
            stack::analyse(Subject { firmware: &firmware, chip: chip.as_ref(), record: None, script: None }, &hints)?;
        print(if self.json { format!("{:#}\n", serde_json::json!(report)) } else { report.to_string() })?;
        report.overflows().for_each(|error| error.emit());
        Ok(if report.verdict == Verdict::Overflows { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}
