//! Intel HEX. Like GNU's tools, the writer uses segment records in the first MiB and linear records above it.

use barelink_diag::Result;

use super::narrow_address;
use super::records::{RecordReader, RecordWriter, Records};
use crate::{LoadAddress, LoadImage, OutputFile, RunAddress};

const DATA: u8 = 0;
const END: u8 = 1;
const SEGMENT_BASE: u8 = 2;
const SEGMENT_START: u8 = 3;
const LINEAR_BASE: u8 = 4;
const LINEAR_START: u8 = 5;

const RECORD_SIZE: usize = 16;
const SEGMENTED_LIMIT: u32 = 1 << 20;

pub fn write(image: &LoadImage, output: &OutputFile) -> Result<()> {
    let mut writer = RecordWriter::new(output, u8::wrapping_neg);
    let mut record = |kind: u8, offset: u16, data: &[u8]| {
        let [high, low] = offset.to_be_bytes();
        writer.record(b":", &[data.len() as u8, high, low, kind], data)
    };
    let (mut base, mut is_linear) = (0, false);
    for chunk in image.chunks() {
        let (mut address, mut rest) = (narrow_address(chunk, "Intel HEX")?, &*chunk.bytes);
        while !rest.is_empty() {
            if address & !0xffff != base {
                if address >= SEGMENTED_LIMIT && !is_linear {
                    // Some readers add both kinds of base together.
                    if base != 0 {
                        record(SEGMENT_BASE, 0, &[0, 0])?;
                    }
                    is_linear = true;
                }
                base = address & !0xffff;
                let (kind, shift) = if is_linear { (LINEAR_BASE, 16) } else { (SEGMENT_BASE, 4) };
                record(kind, 0, &((base >> shift) as u16).to_be_bytes())?;
            }
            let room = 0x1_0000 - (address - base) as usize;
            let (data, later) = rest.split_at(rest.len().min(RECORD_SIZE).min(room));
            record(DATA, address as u16, data)?;
            (address, rest) = (address.wrapping_add(data.len() as u32), later);
        }
    }
    match image.entry.0 as u32 {
        0 => {}
        entry @ ..SEGMENTED_LIMIT => {
            record(SEGMENT_START, 0, &((entry & 0xf_0000) << 12 | entry & 0xffff).to_be_bytes())?
        }
        entry => record(LINEAR_START, 0, &entry.to_be_bytes())?,
    }
    record(END, 0, &[])?;
    writer.flush()
}

pub fn read(name: &str, file: &[u8]) -> Result<Records> {
    let (mut reader, mut buffer) = (RecordReader::new(name, file), Vec::new());
    let (mut segment_base, mut linear_base) = (0, 0);
    let number = |high: u8, low: u8| u64::from(u16::from_be_bytes([high, low]));
    while let Some(line) = reader.next_line() {
        let digits = line.strip_prefix(b":").ok_or_else(|| reader.error("an Intel HEX record must start with `:`"))?;
        match *reader.decode(digits, 5, 0, &mut buffer)? {
            [high, low, DATA, ref data @ ..] => {
                reader.add_data(LoadAddress(linear_base + segment_base + number(high, low)), data);
                continue;
            }
            [_, _, END] => return reader.finish(),
            [_, _, SEGMENT_BASE, high, low] => segment_base = number(high, low) << 4,
            [_, _, LINEAR_BASE, high, low] => linear_base = number(high, low) << 16,
            [_, _, SEGMENT_START, a, b, c, d] => reader.records.entry = RunAddress((number(a, b) << 4) + number(c, d)),
            [_, _, LINEAR_START, a, b, c, d] => reader.records.entry = RunAddress(number(a, b) << 16 | number(c, d)),
            _ => return Err(reader.error("the record's type is unknown, or its length is wrong for its type")),
        }
        reader.in_run = false;
    }
    Err(reader.cut_short())
}
