//! Text in columns, for a file of many megabytes: plain byte pushes into one small buffer.

use std::io::{self, Write};

use barelink_image::hex;

use crate::parallel;

/// Stays in the cache, and touches few new pages. The kernel takes whole, aligned blocks twice as fast as others.
const BLOCK_SIZE: usize = 64 << 10;
/// How many parts each thread prints before their text is written.
const PARTS_AT_ONCE: usize = 3;
/// Fewer would not repay the buffers.
const MANY_PARTS: usize = 24;
const SPACES: [u8; 64] = [b' '; 64];

pub struct Sheet<'s> {
    buffer: Vec<u8>,
    line_start: usize,
    /// `None` for a draft, which another sheet writes.
    sink: Option<&'s mut (dyn Write + Send)>,
    /// The first failure to write.
    outcome: io::Result<()>,
    /// The hexadecimal digits of an address.
    pub digits: usize,
}

impl<'s> Sheet<'s> {
    pub fn new(sink: &'s mut (dyn Write + Send), digits: usize) -> Self {
        Self { buffer: Vec::with_capacity(BLOCK_SIZE + 4096), line_start: 0, sink: Some(sink), outcome: Ok(()), digits }
    }

    /// A sheet like this one that only fills `buffer`.
    pub fn draft(&self, buffer: Vec<u8>) -> Sheet<'static> {
        Sheet { buffer, line_start: 0, sink: None, outcome: Ok(()), digits: self.digits }
    }

    pub fn text(&self) -> &[u8] {
        &self.buffer
    }

    pub fn whole_lines(&mut self, text: &[u8]) {
        self.buffer.extend_from_slice(text);
        self.start_line();
    }

    /// Prints whole lines for each of `parts`, in order. Threads share the work if they are running.
    pub fn in_parts<T: Send>(&mut self, parts: impl IntoIterator<Item = T>, print: impl Fn(&mut Sheet, &T) + Sync) {
        let parts: Vec<_> = parts.into_iter().collect();
        if parts.len() < MANY_PARTS || parallel::threads(false) == 1 {
            return parts.iter().for_each(|part| print(self, part));
        }
        let mut parts = parts.into_iter();
        let (mut printed, mut spare) = (Vec::<(T, Sheet)>::new(), Vec::new());
        while parts.len() > 0 || !printed.is_empty() {
            let with_draft = |part| (part, self.draft(spare.pop().unwrap_or_else(|| Vec::with_capacity(BLOCK_SIZE))));
            let mut next: Vec<_> =
                parts.by_ref().take(PARTS_AT_ONCE * parallel::threads(false)).map(with_draft).collect();
            let print_next = || parallel::map_mut(&mut next, true, |(part, draft)| print(draft, part));
            let write_printed = || {
                for (_, Sheet { mut buffer, .. }) in printed.drain(..) {
                    self.whole_lines(&buffer);
                    buffer.clear();
                    spare.push(buffer);
                }
            };
            parallel::join(true, write_printed, print_next);
            printed = next;
        }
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
        self.hex(value, hex::length(value))
    }

    /// A number at the right of eleven columns.
    #[inline]
    pub fn size(&mut self, size: u64) -> &mut Self {
        let (digits, start) = (hex::length(size), self.buffer.len());
        self.buffer.extend_from_slice(&SPACES[..8]);
        self.buffer.truncate(start + 9 - digits.min(8));
        self.hex(size, digits)
    }

    /// Two digits for each byte.
    pub fn pattern(&mut self, bytes: &[u8]) -> &mut Self {
        bytes.iter().for_each(|&byte| self.buffer.extend_from_slice(&hex::digits(byte.into())[14..]));
        self
    }

    #[inline]
    fn hex(&mut self, value: u64, digits: usize) -> &mut Self {
        let end = self.buffer.len() + 2 + digits;
        self.buffer.extend_from_slice(b"0x");
        self.buffer.extend_from_slice(&hex::digits(value << (64 - 4 * digits)));
        self.buffer.truncate(end);
        self
    }

    #[inline]
    pub fn end_line(&mut self) {
        self.buffer.push(b'\n');
        self.start_line();
    }

    #[inline]
    fn start_line(&mut self) {
        if self.buffer.len() >= BLOCK_SIZE {
            self.flush(self.buffer.len() / BLOCK_SIZE * BLOCK_SIZE);
        }
        self.line_start = self.buffer.len();
    }

    pub fn lines(&mut self, lines: &[&str]) {
        lines.iter().for_each(|line| self.put(line).end_line());
    }

    fn flush(&mut self, length: usize) {
        let Some(sink) = &mut self.sink else { return };
        if self.outcome.is_ok() {
            self.outcome = sink.write_all(&self.buffer[..length]);
        }
        self.buffer.drain(..length);
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.flush(self.buffer.len());
        self.outcome
    }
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
