//! Motorola S-records.

use barelink_diag::Result;

use super::narrow_address;
use super::records::{RecordReader, RecordWriter, Records};
use crate::{LoadAddress, LoadImage, OutputFile, RunAddress};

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

pub fn read(name: &str, file: &[u8]) -> Result<Records> {
    let (mut reader, mut buffer) = (RecordReader::new(name, file), Vec::new());
    let (mut data_records, mut ends_with_count) = (0, false);
    while let Some(line) = reader.next_line() {
        let [b'S' | b's', kind @ (b'0'..=b'3' | b'5'..=b'9'), ref digits @ ..] = *line else {
            return Err(reader.error("an S-record must start with `S` and a type from 0 to 3 or 5 to 9"));
        };
        let address_size = match kind {
            b'3' | b'7' => 4,
            b'2' | b'6' | b'8' => 3,
            _ => 2,
        };
        let (address, data) = (reader.decode(digits, 1, 0xff, &mut buffer)?.split_at_checked(address_size))
            .ok_or_else(|| reader.error("the record is too short for its address"))?;
        let address = address.iter().fold(0, |value, &byte| value << 8 | u64::from(byte));
        ends_with_count = matches!(kind, b'5' | b'6');
        match kind {
            b'1'..=b'3' => {
                reader.add_data(LoadAddress(address), data);
                data_records += 1;
            }
            b'5' | b'6' if address != data_records % (1 << (8 * address_size)) => {
                return Err(reader.error(format!("the file counts {address} data records, but has {data_records}")));
            }
            b'7'..=b'9' => {
                reader.records.entry = RunAddress(address);
                return reader.finish();
            }
            _ => reader.in_run = false,
        }
    }
    // A file without a start address may close with its record count.
    if ends_with_count { reader.finish() } else { Err(reader.cut_short()) }
}
