//! Joins a board's console to the user's terminal, and watches for the text or the time that ends the run.

use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use barelink_diag::catalog::project::{RUN_ENDED, TRANSFER};
use barelink_diag::{Diagnostic, Result, print, say};

use crate::keyboard::{Keyboard, read_in_background};
use crate::tool;

const CTRL_C: u8 = 3;
/// How long a wait for one side may delay the other.
pub(crate) const TICK: Duration = Duration::from_millis(10);
/// Of captured output, this much of the end is kept.
const MOST_CAPTURED: usize = 16 << 20;

#[derive(Clone, Default)]
pub struct Watch {
    pub until: Option<String>,
    pub timeout: Option<Duration>,
    /// Keep the output for a report, instead of printing it.
    pub capture: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// What the run waited for has happened.
    Reached,
    Exited(i32),
    /// The user pressed Ctrl-C.
    Quit,
    TimedOut,
    /// Nothing more can happen.
    Stopped(&'static str),
}

pub struct Console {
    watch: Watch,
    keyboard: Keyboard,
    started: Instant,
    /// The end of the output, in case the text arrives in two pieces.
    recent: Vec<u8>,
    seen: bool,
    quit: bool,
    pub captured: Vec<u8>,
    /// The last byte printed did not end a line.
    line_is_open: bool,
}

impl Console {
    pub fn open(watch: Watch) -> Self {
        let keyboard = Keyboard::open();
        if keyboard.is_interactive {
            say("Press Ctrl-C to leave.\n");
        }
        let (recent, captured, started) = (Vec::new(), Vec::new(), Instant::now());
        Self { watch, keyboard, started, recent, seen: false, quit: false, captured, line_is_open: false }
    }

    pub(crate) fn is_interactive(&self) -> bool {
        self.keyboard.is_interactive
    }

    pub(crate) fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// `None` if there is no text to wait for.
    pub(crate) fn has_seen_text(&self) -> Option<bool> {
        self.watch.until.is_some().then_some(self.seen)
    }

    /// What has been typed, waiting up to `patience` for it. `None` once the input has ended.
    pub(crate) fn typed(&mut self, patience: Duration) -> Option<Vec<u8>> {
        match self.keyboard.keys.recv_timeout(patience) {
            Ok(keys) => {
                self.quit |= self.is_interactive() && keys.contains(&CTRL_C);
                (!self.quit).then_some(keys)
            }
            Err(RecvTimeoutError::Timeout) => Some(Vec::new()),
            Err(RecvTimeoutError::Disconnected) => None,
        }
    }

    pub(crate) fn show(&mut self, bytes: &[u8]) -> Result<()> {
        let Some(&last) = bytes.last() else { return Ok(()) };
        if let Some(text) = self.watch.until.as_ref().filter(|_| !self.seen) {
            // Whether lines end in CR LF is not something that the text should have to know.
            let text: Vec<u8> = text.bytes().filter(|&byte| byte != b'\r').collect();
            self.recent.extend(bytes.iter().filter(|&&byte| byte != b'\r'));
            self.seen = text.is_empty() || self.recent.windows(text.len()).any(|window| window == text);
            self.recent.drain(..self.recent.len().saturating_sub(text.len()));
        }
        self.line_is_open = last != b'\n';
        if self.watch.capture {
            self.captured.extend(bytes);
            if self.captured.len() > 2 * MOST_CAPTURED {
                self.captured.drain(..MOST_CAPTURED);
            }
            return Ok(());
        }
        print(bytes)
    }

    pub(crate) fn line_is_open(&self) -> bool {
        self.line_is_open
    }

    /// The user's or the clock's reason to stop, if there is one.
    pub(crate) fn interruption(&self) -> Option<Ending> {
        let expired = self.watch.timeout.is_some_and(|limit| self.elapsed() >= limit);
        self.quit.then_some(Ending::Quit).or(expired.then_some(Ending::TimedOut))
    }

    /// Copies both ways until the run ends. `None` if the board's side closes first.
    fn follow(&mut self, from_board: impl Read + Send + 'static, mut to_board: impl Write) -> Result<Option<Ending>> {
        let output = read_in_background(from_board);
        let mut unsent = Vec::new();
        loop {
            match output.recv_timeout(TICK) {
                Ok(bytes) => self.show(&bytes)?,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
            }
            if self.seen {
                return Ok(Some(Ending::Reached));
            }
            if unsent.is_empty() || self.is_interactive() {
                unsent.extend(self.typed(Duration::ZERO).unwrap_or_default());
            }
            if let ending @ Some(_) = self.interruption() {
                return Ok(ending);
            }
            if !unsent.is_empty() {
                // A slow line takes the rest later, and a broken one shows on the reading side.
                unsent.drain(..to_board.write(&unsent[..unsent.len().min(256)]).unwrap_or(0));
            }
        }
    }

    pub fn follow_port(&mut self, port: Box<dyn serialport::SerialPort>) -> Result<Ending> {
        let closed = || Diagnostic::error(&TRANSFER, "the serial port has closed; its adapter may be unplugged");
        self.follow(port.try_clone().map_err(|_| closed())?, port)?.ok_or_else(closed)
    }

    /// Shows the output of a probe's tool, and ends the tool when the run ends.
    pub fn follow_program(&mut self, command: &mut Command) -> Result<Ending> {
        let spawned = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn();
        let mut child = spawned.map_err(|error| tool::cannot_run(command, &error))?;
        let ending = self.follow(child.stdout.take().expect("it is piped"), std::io::sink());
        if !matches!(ending, Ok(None)) {
            let _ = child.kill();
        }
        let succeeded = child.wait().is_ok_and(|status| status.success());
        ending?.or(succeeded.then_some(Ending::Exited(0))).ok_or_else(|| tool::failed(command))
    }

    /// The error that this ending is, unless it is a success.
    pub fn verdict(&self, ending: Ending) -> Result<()> {
        let message = match ending {
            Ending::Exited(0) if self.has_seen_text() == Some(false) => {
                Diagnostic::warning(&RUN_ENDED, "the program exited with status 0 before the awaited text appeared")
                    .emit();
                return Ok(());
            }
            Ending::Reached | Ending::Exited(0) => return Ok(()),
            Ending::Quit if self.watch.until.is_none() => return Ok(()),
            Ending::Quit => "the run was interrupted".into(),
            Ending::Exited(status) => format!("the program exited with status {status}"),
            Ending::TimedOut => {
                format!("the run timed out after {} s", self.watch.timeout.unwrap_or_default().as_secs_f64())
            }
            Ending::Stopped(reason) => reason.into(),
        };
        let awaited = self.watch.until.iter().filter(|_| !self.seen).map(|text| format!("`{text}` did not appear"));
        Err(awaited.fold(Diagnostic::error(&RUN_ENDED, message), Diagnostic::note))
    }
}

impl Ending {
    pub fn name(self) -> &'static str {
        match self {
            Self::Reached => "reached",
            Self::Exited(_) => "exited",
            Self::Quit => "quit",
            Self::TimedOut => "timeout",
            Self::Stopped(_) => "stopped",
        }
    }
}
