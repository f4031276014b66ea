//! The file formats that flashers take.

pub mod binary;
pub mod egon;
pub mod ihex;
mod records;
pub mod srec;
pub mod uf2;

use barelink_diag::catalog::image::ADDRESS_RANGE;
use barelink_diag::{Diagnostic, Result};

use crate::{Chunk, LoadImage, OutputFile};
pub use records::{Records, Run};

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

    pub fn gnu_name(self) -> &'static str {
        match self {
            Self::Binary => "binary",
            Self::IntelHex => "ihex",
            Self::SRecord => "srec",
        }
    }

    /// The text format that a file starts like. A raw binary has no signature.
    pub fn detect(file: &[u8]) -> Option<Self> {
        match crate::text::without_bom(file).trim_ascii_start() {
            [b':', digit, ..] if digit.is_ascii_hexdigit() => Some(Self::IntelHex),
            [b'S' | b's', b'0'..=b'9', digit, ..] if digit.is_ascii_hexdigit() => Some(Self::SRecord),
            _ => None,
        }
    }

    /// `name` is what messages call the file. A raw binary starts at address 0.
    pub fn read(self, name: &str, file: &[u8]) -> Result<Records> {
        match self {
            Self::Binary => Ok(Records::raw(file)),
            Self::IntelHex => ihex::read(name, file),
            Self::SRecord => srec::read(name, file),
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
