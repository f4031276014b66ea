//! Turns the signals that end a tool halfway into messages.
//!
//! A handler may only make system calls, so each message is ready beforehand or written in parts.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Once, RwLock};

/// The addresses of each mapped input. A later entry for the same addresses replaces an earlier one.
static MAPPINGS: RwLock<Vec<(Range<usize>, PathBuf)>> = RwLock::new(Vec::new());

/// Reading a mapped file past its end raises `SIGBUS`, which happens when another program cuts it short.
pub(crate) fn watch_mapping(bytes: &[u8], path: &Path) {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        install(libc::SIGBUS, on_bus_error as *const () as usize, libc::SA_SIGINFO);
    });
    if let Ok(mut mappings) = MAPPINGS.write() {
        let start = bytes.as_ptr().addr();
        mappings.push((start..start + bytes.len(), path.to_owned()));
    }
}

/// An interrupt gets a message, and a limit on file size becomes a failed write.
pub fn explain_interrupts() {
    install(libc::SIGXFSZ, libc::SIG_IGN, 0);
    for signal in [libc::SIGINT, libc::SIGTERM] {
        // A job in the background must stay deaf to them.
        if install(signal, on_interrupt as *const () as usize, libc::SA_RESETHAND) == libc::SIG_IGN {
            install(signal, libc::SIG_IGN, 0);
        }
    }
}

/// Returns the handler before.
fn install(signal: c_int, handler: libc::sighandler_t, flags: c_int) -> libc::sighandler_t {
    // SAFETY: all zeros is a valid `sigaction`, and each handler has the signature that its flags ask for.
    unsafe {
        let (mut new, mut old): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
        (new.sa_sigaction, new.sa_flags) = (handler, flags);
        libc::sigaction(signal, &new, &mut old);
        old.sa_sigaction
    }
}

fn say(text: &[u8]) {
    // SAFETY: `write` only reads the slice.
    unsafe { libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len()) };
}

extern "C" fn on_interrupt(signal: c_int) {
    say(b"error[G001]: interrupted; no unfinished output is left\n");
    // SAFETY: allowed in a handler. Ending by the signal tells a shell or Make to stop as well.
    unsafe { libc::raise(signal) };
}

extern "C" fn on_bus_error(_: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    static IS_TOLD: AtomicBool = AtomicBool::new(false);
    // Another thread has met the same file, and is about to end the process.
    while IS_TOLD.swap(true, Ordering::Relaxed) {
        std::hint::spin_loop();
    }
    // SAFETY: the kernel passes a valid `siginfo_t`.
    let address = unsafe { (*info).si_addr() }.addr();
    // No thread reads a mapping while it holds the lock, so this wait ends.
    let mappings = MAPPINGS.read();
    let found = mappings.iter().flat_map(|all| all.iter().rev()).find(|mapping| mapping.0.contains(&address));
    say(b"error[G001]: cannot read `");
    say(found.map_or(b"an input", |mapping| mapping.1.as_os_str().as_encoded_bytes()));
    say(b"`: it was cut short while in use; is another job still writing it?\n");
    // SAFETY: allowed in a handler.
    unsafe { libc::_exit(1) }
}
