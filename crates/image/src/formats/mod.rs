//! The file formats that flashers take.

pub mod binary;
pub mod ihex;
pub mod srec;

use barelink_diag::catalog::image::ADDRESS_RANGE;
use barelink_diag::{Diagnostic, Result};

use crate::{Chunk, LoadImage, OutputFile};

/// The formats that GNU's `objcopy -O` and `ld --oformat` know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Binary,
    IntelHex,
    SRecord,
}

impl Format {
    pub fn from_gnu_name(name: &str) -> Option<Self> {
        match name {
            "binary" => Some(Self::Binary),
            "ihex" => Some(Self::IntelHex),
            "srec" => Some(Self::SRecord),
            _ => None,
        }
    }

    /// Writes the same bytes as GNU's tools. The caller commits the output.
    pub fn write(self, image: &LoadImage, output: &OutputFile) -> Result<()> {
        match self {
            Self::Binary => binary::write(image, output),
            Self::IntelHex => ihex::write(image, output),
            Self::SRecord => srec::write(image, srec::Options::default(), output),
        }
    }
}

/// The chunk's address, for a format that has only 32 bits for it.
fn narrow_address(chunk: &Chunk, format: &str) -> Result<u32> {
    if chunk.end().0 > 1 << 32 {
        let message = format!("`{}` is stored at {}, beyond what {format} can address", chunk.name, chunk.address);
        return Err(Diagnostic::error(&ADDRESS_RANGE, message));
    }
    Ok(chunk.address.0 as u32)
}

/// Writes records: a prefix, then bytes and their checksum in hexadecimal.
struct RecordWriter<'o> {
    output: &'o OutputFile,
    text: Vec<u8>,
    /// Turns the sum of a record's bytes into its checksum.
    checksum: fn(u8) -> u8,
}

impl<'o> RecordWriter<'o> {
    const BUFFER_SIZE: usize = 64 << 10;

    fn new(output: &'o OutputFile, checksum: fn(u8) -> u8) -> Self {
        Self { output, text: Vec::with_capacity(Self::BUFFER_SIZE + 1024), checksum }
    }

    #[inline]
    fn record(&mut self, prefix: &[u8], head: &[u8], data: &[u8]) -> Result<()> {
        self.text.extend_from_slice(prefix);
        let sum = self.hex(head).wrapping_add(self.hex(data));
        self.hex(&[(self.checksum)(sum)]);
        self.text.extend_from_slice(b"\r\n");
        if self.text.len() >= Self::BUFFER_SIZE { self.flush() } else { Ok(()) }
    }

    /// Returns the sum of the bytes.
    #[inline]
    fn hex(&mut self, bytes: &[u8]) -> u8 {
        let digit = |nibble: u8| nibble + if nibble < 10 { b'0' } else { b'A' - 10 };
        self.text.extend(bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]));
        byte_sum(bytes)
    }

    fn flush(&mut self) -> Result<()> {
        std::io::Write::write_all(&mut self.output.file(), &self.text).map_err(|error| self.output.error(&error))?;
        self.text.clear();
        Ok(())
    }
}

fn byte_sum(bytes: &[u8]) -> u8 {
    bytes.iter().fold(0, |sum, &byte| sum.wrapping_add(byte))
}
