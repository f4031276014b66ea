//! Allwinner's eGON.BT0 image, which the boot ROM copies from an SD card or SPI flash into SRAM.

use barelink_diag::catalog::image::IMAGE_REQUEST;
use barelink_diag::{Diagnostic, Result};

use crate::elf::abi;
use crate::{LoadAddress, LoadImage};

const MAGIC: &[u8] = b"eGON.BT0";
const MAGIC_AT: usize = 4;
const CHECKSUM_AT: usize = 0x0c;
const LENGTH_AT: usize = 0x10;
const HEADER_SIZE: usize = 0x60;
const CHECKSUM_SEED: u32 = 0x5f0a_6c39;
/// A multiple of every boot medium's block size.
const PADDING: usize = 8 << 10;
/// Larger than any Allwinner SRAM.
const MAX_SIZE: u64 = 1 << 20;
/// Every boot ROM loads the header at a multiple of this.
const LOAD_ALIGNMENT: u64 = 0x1000;

/// The image and its header's load address. A header is put in front, unless the program starts with its own.
pub fn encode(image: &LoadImage, machine: Option<abi::Machine>, fill: u8) -> Result<(Vec<u8>, LoadAddress)> {
    let error = |message: String| Diagnostic::error(&IMAGE_REQUEST, message);
    let span = image.span().unwrap_or_default();
    if span.end - span.start > MAX_SIZE {
        return Err(error(format!(
            "{}..{} is too large for the SRAM that an eGON image runs in",
            span.start, span.end
        )));
    }
    let program = image.joined(MAX_SIZE, fill).into_chunks().pop().map(|chunk| chunk.bytes).unwrap_or_default();
    let has_header = program.get(MAGIC_AT..).is_some_and(|rest| rest.starts_with(MAGIC));
    let header_address = LoadAddress(span.start.0.wrapping_sub(if has_header { 0 } else { HEADER_SIZE as u64 }));
    if !header_address.0.is_multiple_of(LOAD_ALIGNMENT) {
        let right = LoadAddress(span.start.0 & !(LOAD_ALIGNMENT - 1)) + (span.start - header_address);
        return Err(error(format!(
            "the program is linked for {}, but the boot ROM would put it at {right}",
            span.start
        ))
        .note("the ROM loads the 0x60-byte eGON header at the start of SRAM, and the program after it")
        .help(format!("link the program for {right}, or start it with its own header")));
    }
    let mut file = Vec::new();
    if !has_header {
        let jump_over_header: u32 = match machine {
            Some(abi::EM_RISCV) => 0x0600_006f,
            Some(abi::EM_ARM) => 0xea00_0016,
            _ => return Err(error("an eGON header needs to know the processor".into()).help("add `--chip NAME`")),
        };
        // `SPL` and a version, as U-Boot's tools expect after the length.
        file = [&jump_over_header.to_le_bytes(), MAGIC, &[0; 8], b"SPL\x01"].concat();
        file.resize(HEADER_SIZE, 0);
    }
    file.extend_from_slice(&program);
    let length = file.len().next_multiple_of(PADDING);
    file.resize(length, 0);
    file[LENGTH_AT..][..4].copy_from_slice(&(length as u32).to_le_bytes());
    file[CHECKSUM_AT..][..4].copy_from_slice(&CHECKSUM_SEED.to_le_bytes());
    let checksum = file.as_chunks().0.iter().copied().map(u32::from_le_bytes).fold(0, u32::wrapping_add);
    file[CHECKSUM_AT..][..4].copy_from_slice(&checksum.to_le_bytes());
    Ok((file, header_address))
}
