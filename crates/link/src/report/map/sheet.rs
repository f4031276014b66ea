//! Text in columns, for a file of many megabytes: plain byte pushes into one small buffer.

use std::io::{self, Write};

/// Stays in the cache, and touches few new pages.
const FLUSH_SIZE: usize = 60 << 10;
const SPACES: [u8; 64] = [b' '; 64];

pub struct Sheet<'s> {
    buffer: Vec<u8>,
    line_start: usize,
    sink: &'s mut (dyn Write + Send),
    /// The first failure to write.
    outcome: io::Result<()>,
    /// The hexadecimal digits of an address.
    pub digits: usize,
}

impl<'s> Sheet<'s> {
    pub fn new(sink: &'s mut (dyn Write + Send), digits: usize) -> Self {
        Self { buffer: Vec::with_capacity(FLUSH_SIZE + 4096), line_start: 0, sink, outcome: Ok(()), digits }
    }

    #[inline]
    pub fn put(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        self.buffer.extend_from_slice(text.as_ref());
        self
    }

    /// Pads the line to `column`, which is 64 at the most.
    #[inline]
    pub fn tab(&mut self, column: usize) -> &mut Self {
        // A copy of fixed length needs no call.
        let end = self.buffer.len().max(self.line_start + column);
        self.buffer.extend_from_slice(&SPACES);
        self.buffer.truncate(end);
        self
    }

    /// Moves to `column`, on a new line if that leaves fewer than two spaces on this one.
    #[inline]
    pub fn tab_or_wrap(&mut self, column: usize) -> &mut Self {
        if self.buffer.len() - self.line_start + 2 > column {
            self.end_line();
        }
        self.tab(column)
    }

    #[inline]
    pub fn address(&mut self, address: u64) -> &mut Self {
        self.hex(address, self.digits)
    }

    #[inline]
    pub fn number(&mut self, value: u64) -> &mut Self {
        self.hex(value, digits_of(value))
    }

    /// A number at the right of eleven columns.
    #[inline]
    pub fn size(&mut self, size: u64) -> &mut Self {
        let (digits, start) = (digits_of(size), self.buffer.len());
        self.buffer.extend_from_slice(&SPACES[..8]);
        self.buffer.truncate(start + 9 - digits.min(8));
        self.hex(size, digits)
    }

    /// Two digits for each byte.
    pub fn pattern(&mut self, bytes: &[u8]) -> &mut Self {
        self.buffer.extend(bytes.iter().flat_map(|&byte| [hex_digit(byte >> 4), hex_digit(byte & 15)]));
        self
    }

    #[inline]
    fn hex(&mut self, value: u64, digits: usize) -> &mut Self {
        let (mut text, end) = (*b"0x0000000000000000", self.buffer.len() + 2 + digits);
        for (position, digit) in text[2..2 + digits].iter_mut().rev().enumerate() {
            *digit = hex_digit((value >> (4 * position)) as u8 & 15);
        }
        self.buffer.extend_from_slice(&text);
        self.buffer.truncate(end);
        self
    }

    #[inline]
    pub fn end_line(&mut self) {
        self.buffer.push(b'\n');
        if self.buffer.len() >= FLUSH_SIZE {
            self.flush();
        }
        self.line_start = self.buffer.len();
    }

    pub fn lines(&mut self, lines: &[&str]) {
        lines.iter().for_each(|line| self.put(line).end_line());
    }

    fn flush(&mut self) {
        if self.outcome.is_ok() {
            self.outcome = self.sink.write_all(&self.buffer);
        }
        self.buffer.clear();
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.flush();
        self.outcome
    }
}

#[inline]
fn digits_of(value: u64) -> usize {
    (value | 1).ilog2() as usize / 4 + 1
}

#[inline]
fn hex_digit(nibble: u8) -> u8 {
    b"0123456789abcdef"[usize::from(nibble & 15)]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn agrees_with_the_standard_formatter(name in "[a-z]{0,14}", value: u64, shift in 0..64) {
            let (mut text, value) = (Vec::new(), value >> shift);
            let mut sheet = super::Sheet::new(&mut text, 16);
            sheet.put(&name).tab_or_wrap(16).address(value).size(value).end_line();
            sheet.finish().unwrap();
            prop_assert_eq!(String::from_utf8(text).unwrap(), format!("{name:16}{value:#018x} {value:#10x}\n"));
        }
    }
}
