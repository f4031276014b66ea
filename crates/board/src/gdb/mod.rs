//! Serves gdb's remote protocol for a board, over a pair of streams. Nothing listens on a port.

mod registers;
mod target;

use std::io::{self, BufReader, BufWriter, Read, Write};
use std::marker::PhantomData;
use std::sync::mpsc::{self, Receiver, TryRecvError};

use barelink_diag::catalog::project::TOOL_FAILED;
use barelink_diag::{Diagnostic, Result};
use gdbstub::common::Signal;
use gdbstub::conn::{Connection, ConnectionExt};
use gdbstub::stub::run_blocking::{BlockingEventLoop, Event, WaitForStopReasonError};
use gdbstub::stub::{GdbStub, SingleThreadStopReason};

use crate::{Board, End, Pause};
use target::Debuggee;

/// gdb's Ctrl-C is noticed after at most this many cycles.
const SLICE: u64 = 200_000;

type StopReason = SingleThreadStopReason<u64>;

struct Pipe {
    from_gdb: Receiver<u8>,
    peeked: Option<u8>,
    to_gdb: BufWriter<Box<dyn Write>>,
}

struct EventLoop<'a>(PhantomData<Debuggee<'a>>);

/// Serves until gdb leaves. `show` is called after each slice of the run, to pass on the board's output.
pub fn serve(
    board: Board,
    input: impl Read + Send + 'static,
    output: impl Write + 'static,
    show: &mut dyn FnMut(&mut Board),
) -> Result<()> {
    let (sender, from_gdb) = mpsc::sync_channel(4096);
    std::thread::spawn(move || {
        BufReader::new(input).bytes().map_while(Result::ok).try_for_each(|byte| sender.send(byte))
    });
    let pipe = Pipe { from_gdb, peeked: None, to_gdb: BufWriter::new(Box::new(output)) };
    match GdbStub::new(pipe).run_blocking::<EventLoop>(&mut Debuggee::new(board, show)) {
        Err(error) if !error.is_connection_error() => {
            Err(Diagnostic::error(&TOOL_FAILED, format!("gdb's request was not understood: {error}")))
        }
        _ => Ok(()),
    }
}

impl<'a> BlockingEventLoop for EventLoop<'a> {
    type Target = Debuggee<'a>;
    type Connection = Pipe;
    type StopReason = StopReason;

    fn wait_for_stop_reason(
        target: &mut Debuggee,
        pipe: &mut Pipe,
    ) -> Result<Event<StopReason>, WaitForStopReasonError<std::convert::Infallible, io::Error>> {
        loop {
            let pause = target.board.run(if target.is_stepping { 1 } else { SLICE });
            (target.show)(&mut target.board);
            let reason = match pause {
                Pause::Breakpoint => StopReason::SwBreak(()),
                Pause::Fault => StopReason::Signal(Signal::SIGSEGV),
                Pause::Ended(End::Exit(status)) => StopReason::Exited(status as u8),
                Pause::Ended(End::Returned | End::Reset) => StopReason::Exited(0),
                Pause::Ended(End::Unsupported) => StopReason::Signal(Signal::SIGILL),
                _ if target.is_stepping => StopReason::DoneStep,
                // Nothing more can happen, so gdb gets its prompt back.
                Pause::Ended(_) | Pause::WaitsForInput => StopReason::Signal(Signal::SIGSTOP),
                Pause::Budget if pipe.peek().map_err(WaitForStopReasonError::Connection)?.is_none() => continue,
                Pause::Budget => {
                    return pipe.read().map(Event::IncomingData).map_err(WaitForStopReasonError::Connection);
                }
            };
            return Ok(Event::TargetStopped(reason));
        }
    }

    fn on_interrupt(_: &mut Debuggee) -> Result<Option<StopReason>, std::convert::Infallible> {
        Ok(Some(StopReason::Signal(Signal::SIGINT)))
    }
}

impl Connection for Pipe {
    type Error = io::Error;

    fn write(&mut self, byte: u8) -> io::Result<()> {
        self.to_gdb.write_all(&[byte])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.to_gdb.flush()
    }
}

impl ConnectionExt for Pipe {
    fn read(&mut self) -> io::Result<u8> {
        self.to_gdb.flush()?;
        self.peeked.take().or_else(|| self.from_gdb.recv().ok()).ok_or(io::ErrorKind::UnexpectedEof.into())
    }

    fn peek(&mut self) -> io::Result<Option<u8>> {
        self.to_gdb.flush()?;
        if self.peeked.is_none() {
            self.peeked = match self.from_gdb.try_recv() {
                Err(TryRecvError::Disconnected) => return Err(io::ErrorKind::UnexpectedEof.into()),
                received => received.ok(),
            };
        }
        Ok(self.peeked)
    }
}
