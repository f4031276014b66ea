//! Standard input, read in the background. At a terminal, each key arrives at once and is not echoed.

use std::io::{IsTerminal, Read};
use std::sync::mpsc::{self, Receiver};

pub struct Keyboard {
    pub keys: Receiver<Vec<u8>>,
    /// A person is typing, so Ctrl-C arrives as a key.
    pub is_interactive: bool,
    #[cfg(unix)]
    saved_mode: Option<rustix::termios::Termios>,
}

/// What a stream gives, in pieces, until it ends or fails. A slow taker holds the stream back.
pub fn read_in_background(mut stream: impl Read + Send + 'static) -> Receiver<Vec<u8>> {
    use std::io::ErrorKind::{Interrupted, TimedOut};
    let (sender, receiver) = mpsc::sync_channel(16);
    std::thread::spawn(move || {
        let mut buffer = [0; 4096];
        loop {
            match stream.read(&mut buffer) {
                Ok(count @ 1..) if sender.send(buffer[..count].to_vec()).is_ok() => {}
                Err(error) if matches!(error.kind(), Interrupted | TimedOut) => {}
                _ => break,
            }
        }
    });
    receiver
}

#[cfg(unix)]
impl Keyboard {
    pub fn open() -> Self {
        use rustix::termios::{self, InputModes, LocalModes, OptionalActions};
        let stdin = std::io::stdin();
        // A job in the background, as under `timeout`, would be stopped for touching the terminal.
        if termios::tcgetpgrp(&stdin).is_ok_and(|owner| owner != rustix::process::getpgrp()) {
            return Self { keys: mpsc::channel().1, is_interactive: false, saved_mode: None };
        }
        let saved_mode = termios::tcgetattr(&stdin).ok().filter(|saved| {
            let mut raw = saved.clone();
            raw.local_modes -= LocalModes::ICANON | LocalModes::ECHO | LocalModes::ISIG;
            raw.input_modes -= InputModes::ICRNL;
            termios::tcsetattr(&stdin, OptionalActions::Now, &raw).is_ok()
        });
        Self { is_interactive: stdin.is_terminal(), keys: read_in_background(stdin), saved_mode }
    }
}

#[cfg(unix)]
impl Drop for Keyboard {
    fn drop(&mut self) {
        if let Some(mode) = &self.saved_mode {
            let _ = rustix::termios::tcsetattr(std::io::stdin(), rustix::termios::OptionalActions::Now, mode);
        }
    }
}

#[cfg(not(unix))]
impl Keyboard {
    pub fn open() -> Self {
        Self { is_interactive: std::io::stdin().is_terminal(), keys: read_in_background(std::io::stdin()) }
    }
}
