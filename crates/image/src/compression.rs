//! Decompresses `SHF_COMPRESSED` sections.

use std::io::Read;

use object::elf::{ELFCOMPRESS_ZLIB, ELFCOMPRESS_ZSTD};

use crate::Encoding;

/// The largest size that one section may claim to expand to.
pub const MAX_DECOMPRESSED_SIZE: u64 = 1 << 30;

/// Expands a section's bytes, which start with their compression header. An error completes "the section …".
pub fn decompress(section: &[u8], encoding: Encoding) -> Result<Vec<u8>, String> {
    let (header, mut stream) = encoding.compression_header(section).ok_or("is too short for its compression header")?;
    if header.size > MAX_DECOMPRESSED_SIZE {
        return Err(format!("would expand to {} bytes, past the limit of 1 GiB", header.size));
    }
    let damaged = |error: &dyn std::fmt::Display| format!("has damaged compressed data: {error}");
    // One byte more than promised is enough to see that the promise is false.
    let limit = header.size + 1;
    let mut bytes = Vec::with_capacity(limit as usize);
    match header.format {
        ELFCOMPRESS_ZLIB => {
            let mut decoder = flate2::Decompress::new(true);
            let status = decoder.decompress_vec(stream, &mut bytes, flate2::FlushDecompress::Finish);
            if status.map_err(|error| damaged(&error))? != flate2::Status::StreamEnd && (bytes.len() as u64) < limit {
                return Err(damaged(&"it is cut short"));
            }
        }
        ELFCOMPRESS_ZSTD => {
            // Linkers that compress in parallel write several frames.
            while !stream.is_empty() && (bytes.len() as u64) < limit {
                let frame = ruzstd::decoding::StreamingDecoder::new(&mut stream).map_err(|error| damaged(&error))?;
                frame.take(limit - bytes.len() as u64).read_to_end(&mut bytes).map_err(|error| damaged(&error))?;
            }
        }
        other => return Err(format!("uses the unknown compression type {}", other.0)),
    }
    if bytes.len() as u64 != header.size {
        return Err(format!("does not expand to the {} bytes that its header states", header.size));
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    const ELF32: Encoding = Encoding { is_64: false, big_endian: false };

    fn section(format: u32, size: u32, stream: &[u8]) -> Vec<u8> {
        [&format.to_le_bytes(), &size.to_le_bytes(), &1u32.to_le_bytes(), stream].concat()
    }

    #[test]
    fn expands_zlib_and_checks_the_size() {
        let mut stream = Vec::new();
        flate2::read::ZlibEncoder::new(&b"firmware"[..], Default::default()).read_to_end(&mut stream).unwrap();
        assert_eq!(decompress(&section(1, 8, &stream), ELF32).unwrap(), b"firmware");
        assert!(decompress(&section(1, 7, &stream), ELF32).unwrap_err().contains("7 bytes"));
        assert!(decompress(&section(1, 8, &stream[..stream.len() - 1]), ELF32).unwrap_err().contains("cut short"));
        assert!(decompress(&section(1, u32::MAX, &stream), ELF32).unwrap_err().contains("limit"));
    }

    #[test]
    fn expands_every_zstd_frame() {
        let frame = ruzstd::encoding::compress_to_vec(&b"half"[..], ruzstd::encoding::CompressionLevel::Fastest);
        assert_eq!(decompress(&section(2, 8, &frame.repeat(2)), ELF32).unwrap(), b"halfhalf");
    }
}
