//! Buffered standard output, with the few number formats that the long listings need to be fast.

use core::fmt::NumBuffer;
use std::io::{self, Write};

use barelink_diag::{Diagnostic, Result};
use barelink_image::hex;

const FLUSH_SIZE: usize = 60 << 10;

/// `write!` for a [`Printer`], which keeps its error until the end.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{
        let _ = std::io::Write::write_fmt(&mut $out.buffer, format_args!($($format)*));
    }};
}

/// `writeln!` for a [`Printer`].
macro_rules! putln {
    ($out:expr, $($format:tt)*) => {{
        put!($out, $($format)*);
        $out.end_line();
    }};
}

#[derive(Default)]
pub struct Printer {
    pub buffer: Vec<u8>,
    error: Option<io::Error>,
}

impl Printer {
    #[inline]
    pub fn bytes(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.buffer.extend_from_slice(bytes.as_ref());
        self
    }

    #[inline]
    pub fn spaces(&mut self, count: usize) -> &mut Self {
        self.buffer.resize(self.buffer.len() + count, b' ');
        self
    }

    /// Left-aligned in at least `width` bytes.
    #[inline]
    pub fn padded(&mut self, text: impl AsRef<[u8]>, width: usize) -> &mut Self {
        self.bytes(&text).spaces(width.saturating_sub(text.as_ref().len()))
    }

    /// A name from the file, with `^A` for control characters so that it cannot command the terminal.
    #[inline]
    pub fn name(&mut self, name: &[u8]) -> &mut Self {
        if !has_control(name) {
            return self.bytes(name);
        }
        for &byte in name {
            if byte.is_ascii_control() {
                self.bytes([b'^', byte.wrapping_add(0x40)])
            } else {
                self.bytes([byte])
            };
        }
        self
    }

    /// Lower-case hexadecimal, with leading zeros up to `width` digits (at most 16).
    #[inline]
    pub fn hex(&mut self, value: u64, width: usize) -> &mut Self {
        let digits = width.max(hex::length(value));
        self.bytes(&hex::digits(value)[16 - digits..])
    }

    /// Right-aligned in at least `width` columns.
    #[inline]
    pub fn decimal(&mut self, value: u64, width: usize) -> &mut Self {
        let mut buffer = NumBuffer::new();
        let digits = value.format_into(&mut buffer);
        self.spaces(width.saturating_sub(digits.len())).bytes(digits)
    }

    /// Up to 16 bytes in hexadecimal, in four groups that keep their width.
    #[inline]
    pub fn hex_groups(&mut self, row: &[u8]) -> &mut Self {
        let mut text = [b' '; 35];
        let byte_at = |at: usize| row.get(at).copied().unwrap_or(0);
        let digits = [0, 8].map(|start| hex::digits(u64::from_be_bytes(std::array::from_fn(|at| byte_at(start + at)))));
        for index in 0..row.len().min(16) {
            let at = 2 * index + index / 4;
            text[at..at + 2].copy_from_slice(&digits[index / 8][index % 8 * 2..][..2]);
        }
        self.bytes(text)
    }

    /// With a dot for each byte that is not printable ASCII.
    #[inline]
    pub fn printable(&mut self, bytes: &[u8]) -> &mut Self {
        self.buffer.extend(bytes.iter().map(|&byte| if matches!(byte, b' '..=b'~') { byte } else { b'.' }));
        self
    }

    #[inline]
    pub fn end_line(&mut self) {
        self.buffer.push(b'\n');
        if self.buffer.len() >= FLUSH_SIZE {
            self.flush();
        }
    }

    pub fn flush(&mut self) {
        if self.error.is_none() {
            let mut stdout = io::stdout().lock();
            self.error = stdout.write_all(&self.buffer).and_then(|()| stdout.flush()).err();
        }
        self.buffer.clear();
    }

    /// Whether nobody reads any more, so that a long listing can stop.
    pub fn is_closed(&self) -> bool {
        self.error.is_some()
    }

    /// A reader that has seen enough, like `head`, is no error.
    pub fn finish(mut self) -> Result<()> {
        self.flush();
        let error = self.error.filter(|error| error.kind() != io::ErrorKind::BrokenPipe);
        error.map_or(Ok(()), |error| Err(Diagnostic::io("write", "standard output".as_ref(), &error)))
    }
}

/// Looks at eight bytes in one step, and lets the last step overlap the one before.
#[inline]
pub fn has_control(name: &[u8]) -> bool {
    const ONES: u64 = u64::MAX / 255;
    // A subtraction sets a byte's top bit if the byte is too small.
    let below = |word: u64, limit: u64| word.wrapping_sub(limit * ONES) & !word & (0x80 * ONES);
    let controls =
        |&bytes: &[u8; 8]| below(u64::from_ne_bytes(bytes), 0x20) | below(u64::from_ne_bytes(bytes) ^ (0x7f * ONES), 1);
    match name.last_chunk() {
        Some(last) => name.as_chunks().0.iter().fold(controls(last), |found, bytes| found | controls(bytes)) != 0,
        None => name.iter().any(u8::is_ascii_control),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_control_character_is_found_wherever_it_stands() {
        for (length, byte) in (1..20).flat_map(|length| (0..=u8::MAX).map(move |byte| (length, byte))) {
            for at in 0..length {
                let mut name = vec![b' '; length];
                name[at] = byte;
                assert_eq!(super::has_control(&name), byte.is_ascii_control(), "{name:?}");
            }
        }
    }
}
