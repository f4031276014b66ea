//! Motorola S-records.

use barelink_diag::Result;

use super::{RecordWriter, narrow_address};
use crate::{LoadImage, OutputFile};

/// GNU's tools put this much of the output's path in the header record.
const HEADER_SIZE: usize = 40;

#[derive(Clone, Copy)]
pub struct Options {
    /// Data bytes in a record.
    pub record_size: usize,
    /// Use 32-bit addresses even where shorter ones would do.
    pub force_s3: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { record_size: 16, force_s3: false }
    }
}

pub fn write(image: &LoadImage, options: Options, output: &OutputFile) -> Result<()> {
    let mut writer = RecordWriter::new(output, |sum| !sum);
    let mut record = |kind: u8, address_size: usize, address: u32, data: &[u8]| {
        let mut head = [0; 5];
        head[1..].copy_from_slice(&address.to_be_bytes());
        head[4 - address_size] = (address_size + data.len() + 1) as u8;
        writer.record(&[b'S', b'0' + kind], &head[4 - address_size..], data)
    };
    let address_size = match image.span().map_or(0, |span| span.end.0 - 1).max(image.entry.0) {
        ..=0xffff if !options.force_s3 => 2,
        ..=0xff_ffff if !options.force_s3 => 3,
        _ => 4,
    };
    let path = output.path().as_os_str().as_encoded_bytes();
    record(0, 2, 0, &path[..path.len().min(HEADER_SIZE)])?;
    let record_size = options.record_size.clamp(1, 254 - address_size);
    for chunk in image.chunks() {
        let start = narrow_address(chunk, "an S-record")?;
        for (index, data) in chunk.bytes.chunks(record_size).enumerate() {
            record(address_size as u8 - 1, address_size, start + (index * record_size) as u32, data)?;
        }
    }
    record(11 - address_size as u8, address_size, image.entry.0 as u32, &[])?;
    writer.flush()
}
