//! What Intel HEX and S-records share: lines of hexadecimal bytes that end in a checksum.

use barelink_diag::catalog::image::BAD_RECORD;
use barelink_diag::{Diagnostic, Result};

use crate::text::without_bom;
use crate::{Chunk, LoadAddress, LoadImage, OutputFile, RunAddress};

/// 0xff for a byte that is not a hexadecimal digit. A table has no branches for random data to defeat.
const DIGIT_VALUES: &[u8; 256] = &{
    let (mut values, mut value) = ([0xff; 256], 0);
    while value < 16 {
        values[b"0123456789ABCDEF"[value] as usize] = value as u8;
        values[b"0123456789abcdef"[value] as usize] = value as u8;
        value += 1;
    }
    values
};

/// The contents of a file that is not ELF.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Records {
    /// In file order.
    pub runs: Vec<Run>,
    pub entry: RunAddress,
}

/// Data records that follow each other in the file and in memory.
#[derive(Debug, PartialEq, Eq)]
pub struct Run {
    /// GNU's name for it as a section.
    pub name: String,
    pub address: LoadAddress,
    pub bytes: Vec<u8>,
    /// Where its first record starts in the file.
    pub offset: usize,
}

impl Records {
    pub(super) fn raw(file: &[u8]) -> Self {
        let run = Run { name: ".data".into(), address: LoadAddress(0), bytes: file.to_vec(), offset: 0 };
        Self { runs: vec![run], entry: RunAddress(0) }
    }

    pub fn into_image(self) -> LoadImage<'static> {
        let chunk = |run: Run| Chunk { name: run.name.into(), address: run.address, bytes: run.bytes.into() };
        LoadImage::new(self.runs.into_iter().map(chunk).collect(), self.entry)
    }
}

/// Walks a file's lines, and gathers the data that the format finds in them.
pub(super) struct RecordReader<'f> {
    name: &'f str,
    file: &'f [u8],
    rest: &'f [u8],
    line_start: usize,
    pub records: Records,
    /// Whether the last record was data, so that the next may extend its run.
    pub in_run: bool,
}

impl<'f> RecordReader<'f> {
    pub fn new(name: &'f str, file: &'f [u8]) -> Self {
        // DOS tools end a text file with Ctrl-Z.
        let file = file.strip_suffix(b"\x1a").unwrap_or(file);
        Self { name, file, rest: without_bom(file), line_start: 0, records: Records::default(), in_run: false }
    }

    /// The next line that is not blank, trimmed.
    pub fn next_line(&mut self) -> Option<&'f [u8]> {
        let rest = Some(self.rest.trim_ascii_start()).filter(|rest| !rest.is_empty())?;
        self.line_start = self.file.len() - rest.len();
        let line;
        (line, self.rest) = rest.split_at(memchr::memchr2(b'\r', b'\n', rest).unwrap_or(rest.len()));
        Some(line.trim_ascii_end())
    }

    /// Decodes a record whose first byte counts all but `uncounted` of its bytes, and whose bytes add up to `total`.
    /// Returns it without the count and the checksum.
    pub fn decode<'b>(&self, digits: &[u8], uncounted: usize, total: u8, bytes: &'b mut Vec<u8>) -> Result<&'b [u8]> {
        let (pairs, mut seen) = (digits.as_chunks().0, 0);
        bytes.clear();
        bytes.extend(pairs.iter().map(|&[high, low]| {
            let [high, low] = [DIGIT_VALUES[usize::from(high)], DIGIT_VALUES[usize::from(low)]];
            seen |= high | low;
            high << 4 | low
        }));
        if seen > 15
            && let Some(stray) = digits.iter().find(|digit| !digit.is_ascii_hexdigit())
        {
            return Err(self.error(format!("`{}` is not a hexadecimal digit", stray.escape_ascii())));
        }
        let [count, ref body @ .., checksum] = bytes[..] else { return Err(self.error("the record is cut short")) };
        let expected = 2 * (usize::from(count) + uncounted);
        if digits.len() != expected {
            return Err(
                self.error(format!("the record has {} digits, but its count asks for {expected}", digits.len()))
            );
        }
        let right = total.wrapping_sub(count).wrapping_sub(byte_sum(body));
        if checksum != right {
            return Err(self.error(format!("the checksum is {checksum:02X}, but the record's bytes give {right:02X}")));
        }
        Ok(body)
    }

    pub fn add_data(&mut self, address: LoadAddress, data: &[u8]) {
        let runs = &mut self.records.runs;
        match runs.last_mut() {
            _ if data.is_empty() => return,
            Some(run) if self.in_run && run.address + run.bytes.len() as u64 == address => run.bytes.extend(data),
            _ => {
                let name = format!(".sec{}", runs.len() + 1);
                runs.push(Run { name, address, bytes: data.to_vec(), offset: self.line_start });
            }
        }
        self.in_run = true;
    }

    /// Call after the closing record. Anything that follows it would be lost.
    pub fn finish(mut self) -> Result<Records> {
        if self.next_line().is_some() {
            let help = "to join files, use `barelink image FIRST SECOND -o OUT`";
            return Err(self.error("there is more after the closing record").help(help));
        }
        let mut by_address: Vec<&Run> = self.records.runs.iter().collect();
        by_address.sort_by_key(|run| run.address);
        let mut furthest: Option<&Run> = None;
        for run in by_address {
            let end = |run: &Run| run.address + run.bytes.len() as u64;
            if let Some(below) = furthest.filter(|below| run.address < end(below)) {
                let shared = below.bytes[(run.address - below.address) as usize..].iter().zip(&run.bytes);
                if let Some(at) = shared.into_iter().position(|(one, other)| one != other) {
                    self.line_start = run.offset.max(below.offset);
                    let address = run.address + at as u64;
                    return Err(self.error(format!("the data from here on gives {address} a second, different value")));
                }
            }
            furthest = furthest.filter(|below| end(below) >= end(run)).or(Some(run));
        }
        Ok(self.records)
    }

    pub fn cut_short(&self) -> Diagnostic {
        self.error("the file ends without its closing record, so it is probably cut short")
    }

    /// An error at the current line.
    pub fn error(&self, cause: impl std::fmt::Display) -> Diagnostic {
        let before = &self.file[..self.line_start];
        let [feeds, returns] = b"\n\r".map(|end| memchr::memchr_iter(end, before).count());
        let line = 1 + if feeds > 0 { feeds } else { returns };
        Diagnostic::error(&BAD_RECORD, format!("`{}`, line {line}: {cause}", self.name))
    }
}

/// Writes records: a prefix, then bytes and their checksum in hexadecimal.
pub(super) struct RecordWriter<'o> {
    output: &'o OutputFile,
    text: Vec<u8>,
    /// Turns the sum of a record's bytes into its checksum.
    checksum: fn(u8) -> u8,
}

impl<'o> RecordWriter<'o> {
    /// The kernel takes whole, aligned blocks quickest.
    const BUFFER_SIZE: usize = 64 << 10;

    pub fn new(output: &'o OutputFile, checksum: fn(u8) -> u8) -> Self {
        Self { output, text: Vec::with_capacity(Self::BUFFER_SIZE + 1024), checksum }
    }

    #[inline]
    pub fn record(&mut self, prefix: &[u8], head: &[u8], data: &[u8]) -> Result<()> {
        // One step of growth for the whole line.
        let start = self.text.len();
        self.text.resize(start + prefix.len() + 2 * (head.len() + data.len() + 2), 0);
        let (line_start, rest) = self.text[start..].split_at_mut(prefix.len());
        line_start.iter_mut().zip(prefix).for_each(|(to, from)| *to = *from);
        let (mut pairs, mut sum) = (rest.as_chunks_mut::<2>().0.iter_mut(), 0_u8);
        for part in [head, data] {
            for (&byte, digits) in part.iter().zip(&mut pairs) {
                (*digits, sum) = (DIGITS_OF_BYTE[usize::from(byte)], sum.wrapping_add(byte));
            }
        }
        pairs.into_slice().copy_from_slice(&[DIGITS_OF_BYTE[usize::from((self.checksum)(sum))], *b"\r\n"]);
        if self.text.len() >= Self::BUFFER_SIZE { self.write(Self::BUFFER_SIZE) } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result<()> {
        self.write(self.text.len())
    }

    fn write(&mut self, length: usize) -> Result<()> {
        let written = std::io::Write::write_all(&mut self.output.file(), &self.text[..length]);
        self.text.drain(..length);
        written.map_err(|error| self.output.error(&error))
    }
}

static DIGITS_OF_BYTE: [[u8; 2]; 256] = {
    let (digits, mut table, mut byte) = (b"0123456789ABCDEF", [[0; 2]; 256], 0);
    while byte < 256 {
        table[byte] = [digits[byte >> 4], digits[byte & 15]];
        byte += 1;
    }
    table
};

fn byte_sum(bytes: &[u8]) -> u8 {
    bytes.iter().fold(0, |sum, &byte| sum.wrapping_add(byte))
}
