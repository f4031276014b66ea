//! `barelink run`, `flash` and `monitor`.

use std::num::NonZeroU32;
use std::process::ExitCode;
use std::time::Duration;

use barelink_diag::{Result, Severity, say};
use barelink_project::console::{Console, Ending, Watch};
use barelink_project::load::Image;
use barelink_project::simulate::{self, Observer};
use barelink_project::{Manifest, USUAL_BAUD, probe, scaffold, serial};
use serde_json::{Value, json};

use super::image::{Choice, Loading};
use super::print_json;

/// A simulation that waits for something ends after this long, unless `--timeout` says otherwise.
const USUAL_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Run {
    /// Use a simulated board
    #[arg(long)]
    sim: bool,
    /// Show every change of every pin
    #[arg(long, requires = "sim")]
    pins: bool,
    /// Succeed once a pin has changed N times, and any text of --until has appeared
    #[arg(long, value_name = "N", requires = "sim")]
    blinks: Option<u64>,
    /// The simulated board's crystal
    #[arg(long, value_name = "HERTZ", requires = "sim")]
    crystal: Option<NonZeroU32>,
    #[command(flatten)]
    terminal: Terminal,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    loading: Loading,
}

#[derive(clap::Args)]
pub struct Flash {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    loading: Loading,
}

#[derive(clap::Args)]
pub struct Monitor {
    /// The same as --port
    #[arg(conflicts_with = "port")]
    device: Option<String>,
    #[command(flatten)]
    terminal: Terminal,
}

#[derive(clap::Args)]
struct Terminal {
    /// Succeed as soon as this text appears
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    until: Option<String>,
    /// Fail after this many seconds
    #[arg(long, value_name = "S", value_parser = seconds)]
    timeout: Option<Duration>,
    /// The serial port; by default the project's, or the only USB adapter
    #[arg(long)]
    port: Option<String>,
    /// The terminal's rate; by default the project's, or 115200
    #[arg(long)]
    baud: Option<NonZeroU32>,
    /// Print a JSON report at the end, with the output inside it
    #[arg(long)]
    json: bool,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    text.parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("expected a number of seconds")
}

impl Terminal {
    fn baud(&self, project: Option<&Manifest>) -> Option<u32> {
        self.baud.or(project.and_then(|project| project.console.baud)).map(u32::from)
    }

    fn named_port(&self, project: Option<&Manifest>) -> Option<String> {
        self.port.clone().or_else(|| project?.console.port.clone())
    }

    fn console(&self, usual_timeout: Option<Duration>) -> Console {
        Console::open(Watch { until: self.until.clone(), timeout: self.timeout.or(usual_timeout), capture: self.json })
    }

    /// `report` holds what only a simulation knows, and `place` says where it stopped.
    fn conclude(
        &self,
        console: &Console,
        ending: Ending,
        mut report: Value,
        place: impl Fn() -> Option<String>,
    ) -> Result<ExitCode> {
        let verdict = console.verdict(ending);
        let status = if let Ending::Exited(status) = ending { Some(status) } else { None };
        if self.json {
            report["ending"] = ending.name().into();
            report["success"] = verdict.is_ok().into();
            report["status"] = status.into();
            report["output"] = String::from_utf8_lossy(&console.captured).into();
            print_json(report)?;
        }
        let Err(error) = verdict else { return Ok(ExitCode::SUCCESS) };
        match status {
            Some(_) => error,
            None => place().into_iter().fold(error, |error, place| error.note(place)),
        }
        .emit();
        Ok(status.and_then(|status| u8::try_from(status).ok()).map_or(ExitCode::FAILURE, ExitCode::from))
    }
}

impl Run {
    pub fn run(self) -> Result<ExitCode> {
        let image = self.choice.prepare()?;
        if self.sim { self.simulate(&image) } else { self.on_hardware(&image) }
    }

    fn simulate(&self, image: &Image) -> Result<ExitCode> {
        let firmware = image.firmware()?;
        let mut board = image.simulated(self.terminal.baud, self.crystal)?;
        let mut observer = Observer::new(&firmware, self.pins);
        let has_goal = self.terminal.until.is_some() || self.blinks.is_some();
        let mut console = self.terminal.console(has_goal.then_some(USUAL_TIMEOUT));
        let ending = simulate::run(&mut board, &mut console, &mut observer, self.blinks)?;
        let warnings =
            observer.warnings.iter().map(|it| json!({ "code": it.code.id, "message": it.message, "notes": it.notes }));
        let report = json!({
            "instructions": board.instructions(), "simulated_seconds": board.seconds(),
            "pin_changes": observer.changes, "warnings": Value::from_iter(warnings),
        });
        self.terminal.conclude(&console, ending, report, || Some(observer.place(board.pc())))
    }

    fn on_hardware(&self, image: &Image) -> Result<ExitCode> {
        let (named, baud) =
            (self.terminal.named_port(image.project.as_ref()), self.terminal.baud(image.project.as_ref()));
        if named.is_none() && baud.is_none() && !scaffold::has_uart_driver(&image.chip) {
            let mut command = self.loading.loader().probe(image)?.attached_run(&image.path);
            let mut console = self.terminal.console(None);
            let ending = console.follow_program(&mut command)?;
            return self.terminal.conclude(&console, ending, json!({}), || None);
        }
        // The port is open before the program starts, so that its first line is not lost.
        let port = self.loading.loader().load(image, || match named.map_or_else(serial::only_adapter, Ok) {
            Ok(name) => serial::open(&name, baud.unwrap_or(USUAL_BAUD)).map(Some),
            Err(error) if self.terminal.until.is_some() => Err(error),
            Err(mut error) => {
                error.severity = Severity::Warning;
                error.note("the program is loaded, but its console is not shown").emit();
                Ok(None)
            }
        })?;
        let Some(port) = port else { return Ok(ExitCode::SUCCESS) };
        let mut console = self.terminal.console(None);
        let ending = console.follow_port(port)?;
        self.terminal.conclude(&console, ending, json!({}), || None)
    }
}

impl Flash {
    pub fn run(self) -> Result<ExitCode> {
        let image = self.choice.prepare()?;
        self.loading.loader().load(&image, || Ok(()))?;
        let persistent = !probe::loads_by_fel(&image.chip);
        if self.json {
            print_json(
                json!({ "elf": image.path.to_string_lossy(), "chip": image.chip.name, "persistent": persistent }),
            )?;
        } else if !persistent {
            say("The program is in SRAM until the next reset. `barelink image` makes a file for an SD card.\n");
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Monitor {
    pub fn run(self) -> Result<ExitCode> {
        let project = Manifest::nearest()?;
        let name = self.device.or(self.terminal.named_port(project.as_ref())).map_or_else(serial::only_adapter, Ok)?;
        let baud = self.terminal.baud(project.as_ref()).unwrap_or(USUAL_BAUD);
        let port = serial::open(&name, baud)?;
        say(format!("Showing {name} at {baud} baud.\n"));
        let mut console = self.terminal.console(None);
        let ending = console.follow_port(port)?;
        self.terminal.conclude(&console, ending, json!({}), || None)
    }
}
