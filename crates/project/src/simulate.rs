//! Runs firmware on a simulated board, with its console on the terminal and its pins and warnings beside it.

use std::collections::BTreeMap;
use std::time::Duration;

use barelink_board::{Board, End, Event, Pause, PinChange};
use barelink_diag::{Diagnostic, Result, demangle, say};
use barelink_image::{Firmware, RunAddress, SourceLines};

use crate::console::{Console, Ending, TICK};

/// The cycles between two looks at the keyboard and the clock.
const SLICE: u64 = 200_000;
/// After the awaited text, the firmware gets this many slices to finish its line.
const SLICES_OF_GRACE: u32 = 2;
/// Input beyond this waits in its pipe until the firmware has read some.
const MOST_UNREAD: usize = 64 << 10;
/// After this many changes, a pin has shown that it blinks.
const CHANGES_SHOWN: u64 = 4;

/// Shows a board's events, and keeps their sum.
pub struct Observer<'a> {
    firmware: &'a Firmware<'a>,
    shows_every_change: bool,
    /// How often each output has changed.
    pub changes: BTreeMap<String, u64>,
    pub warnings: Vec<Diagnostic>,
}

impl<'a> Observer<'a> {
    pub fn new(firmware: &'a Firmware<'a>, shows_every_change: bool) -> Self {
        Self { firmware, shows_every_change, changes: BTreeMap::new(), warnings: Vec::new() }
    }

    pub fn observe(&mut self, board: &mut Board) {
        let mut lines = String::new();
        for event in board.take_events() {
            match event {
                Event::Pin(change) => lines.extend(self.pin_line(change)),
                Event::Warning { diagnostic, pc } => {
                    let diagnostic = diagnostic.note(self.place(pc));
                    diagnostic.emit();
                    self.warnings.push(diagnostic);
                }
            }
        }
        say(lines);
    }

    fn pin_line(&mut self, PinChange { pin, high, seconds, first }: PinChange) -> Option<String> {
        let count = self.changes.entry(pin.clone()).or_default();
        *count += u64::from(!first);
        let remark = match *count {
            _ if self.shows_every_change => "",
            ..CHANGES_SHOWN => "",
            CHANGES_SHOWN => " (`--pins` shows its further changes)",
            _ => return None,
        };
        // A pin that only turns from input to output and back would fill the screen too.
        let level = if high { "high" } else { "low" };
        (!first || self.shows_every_change).then(|| format!("[{seconds:.3} s] pin {pin} goes {level}{remark}\n"))
    }

    /// Where the program is, in the user's terms.
    pub fn place(&self, pc: u64) -> String {
        let function =
            self.firmware.symbol_at(RunAddress(pc)).map(|symbol| format!(", in `{}`", demangle(symbol.name)));
        let lines = SourceLines::new(self.firmware);
        let line = lines.find(RunAddress(pc)).map(|line| format!(" ({line})"));
        format!("the program is at {}{}{}", RunAddress(pc), function.unwrap_or_default(), line.unwrap_or_default())
    }
}

/// Runs until the console's text has appeared and some pin has changed `blinks` times, as far as those are asked.
pub fn run(board: &mut Board, console: &mut Console, observer: &mut Observer, blinks: Option<u64>) -> Result<Ending> {
    let mut grace = SLICES_OF_GRACE;
    // Input from a file or a pipe is there from the first instruction on, so that such runs repeat exactly.
    board.type_in(&console.typed(10 * TICK).unwrap_or_default());
    loop {
        let pause = board.run(SLICE);
        console.show(&board.take_output())?;
        observer.observe(board);
        let has_blinked = blinks.map(|wanted| observer.changes.values().any(|&count| count >= wanted));
        let goals = [console.has_seen_text(), has_blinked];
        if goals.contains(&Some(true)) && !goals.contains(&Some(false)) {
            if pause != Pause::Budget || !console.line_is_open() || grace == 0 {
                return Ok(Ending::Reached);
            }
            grace -= 1;
            continue;
        }
        if let Pause::Ended(end) = pause {
            return Ok(ending(end));
        }
        // For a person, time passes no faster than on the board.
        let lead = Duration::from_secs_f64(board.seconds()).saturating_sub(console.elapsed());
        let is_paced = console.is_interactive() && goals == [None, None];
        let patience = if pause == Pause::WaitsForInput {
            TICK
        } else if is_paced {
            lead.min(10 * TICK)
        } else {
            Duration::ZERO
        };
        let has_room = board.unread_input() < MOST_UNREAD || console.is_interactive();
        let typed = if has_room { console.typed(patience) } else { None };
        if let Some(ending) = console.interruption() {
            return Ok(ending);
        }
        match typed {
            Some(keys) => board.type_in(&keys),
            None if pause == Pause::WaitsForInput => {
                return Ok(Ending::Stopped("the program sleeps until a UART interrupts, and none will"));
            }
            None => {}
        }
    }
}

fn ending(end: End) -> Ending {
    Ending::Stopped(match end {
        End::Exit(status) => return Ending::Exited(status),
        // FEL has no way to pass a status on.
        End::Returned => return Ending::Exited(0),
        End::Reset => "the program reset the chip, which is back in FEL mode",
        End::Idle => "the program has stopped in a loop that nothing can end",
        End::Crashed => "the program has stopped after a fault",
        End::Hung => "the program waits forever for a UART that is not running",
        End::Unsupported => "the simulator cannot go on",
    })
}
