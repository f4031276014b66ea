//! `--crc`: a checksum of the image, stored in the image.

use barelink_diag::Result;
use barelink_image::formats::binary;
use barelink_image::{Chunk, Encoding, LoadAddress, LoadImage};

use super::{Part, Stored, refusal, refuse_overlap};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CrcKind {
    /// zlib's, over bytes.
    #[default]
    Crc32,
    /// That of an STM32's CRC unit after reset: CRC-32/MPEG-2 over 32-bit words.
    Stm32,
}

impl Part<'_> {
    /// Stores the CRC of this part's other bytes at `symbol`, if this part defines it.
    pub(super) fn store_crc(
        &self,
        merged: &mut LoadImage,
        symbol: &str,
        kind: CrcKind,
        fill: u8,
    ) -> Result<Option<Stored>> {
        let Some(firmware) = &self.firmware else { return Ok(None) };
        firmware.symbols()?;
        let Some(found) = firmware.symbol(symbol) else { return Ok(None) };
        let slot = firmware.load_address_of(found.address()).unwrap_or(LoadAddress(found.value));
        // Only the memory that holds the slot is covered, and not, say, option bytes far from it.
        let mut runs = self.image.chunks().chunk_by(|below, above| above.address - below.end() < binary::HUGE_GAP_SIZE);
        let span_of = |run: &[Chunk]| run[0].address..run[run.len() - 1].end();
        let span = runs.by_ref().map(span_of).find(|span| span.start <= slot && slot <= span.end);
        let Some(span) = span.filter(|_| found.size == 0 || found.size >= 4) else {
            return Err(refusal(format!(
                "`{symbol}`, at {slot}, is not a 32-bit word in the image of `{}`",
                self.name
            ))
            .help("define it as a `const uint32_t` in flash, or as a label at the end of the image"));
        };
        let is_label_inside = found.size == 0 && firmware.symbol_at(found.address()).is_some_and(|it| it.size > 0);
        if found.is_function() || is_label_inside {
            return Err(refusal(format!("storing the CRC at `{symbol}` would overwrite code or data at {slot}")));
        }

        let entry = merged.entry;
        let (covered, mut rest): (Vec<_>, Vec<_>) =
            std::mem::take(merged).into_chunks().into_iter().partition(|chunk| span.contains(&chunk.address));
        let mut joined = LoadImage::new(covered, entry).joined(u64::MAX, fill).into_chunks().remove(0);
        let (bytes, at) = (joined.bytes.to_mut(), (slot - span.start) as usize);
        bytes.resize(bytes.len().max(at + 4), 0);
        let encoding = firmware.header.encoding;
        let value = crc(kind, &[&bytes[..at], &bytes[at + 4..]].concat(), encoding)
            .ok_or_else(|| refusal(format!("the STM32 CRC takes whole words, but `{}` ends inside one", self.name)))?;
        encoding.store(&mut bytes[at..at + 4], value.into());
        rest.push(joined);
        *merged = LoadImage::new(rest, entry);
        refuse_overlap(merged)?;
        Ok(Some(Stored { address: slot.0, value }))
    }
}

fn crc(kind: CrcKind, bytes: &[u8], encoding: Encoding) -> Option<u32> {
    const POLYNOMIAL: u32 = 0x04c1_1db7;
    let shift = |crc: u32, _| (crc << 1) ^ ((crc >> 31) * POLYNOMIAL);
    let add_word = |crc: u32, word: &[u8]| (0..32).fold(crc ^ encoding.number(word) as u32, shift);
    match kind {
        CrcKind::Crc32 => Some(crc32(bytes)),
        CrcKind::Stm32 => bytes.len().is_multiple_of(4).then(|| bytes.chunks(4).fold(u32::MAX, add_word)),
    }
}

/// The CRC-32 of zlib and Ethernet.
pub fn crc32(bytes: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn crcs_match_their_published_check_values() {
        assert_eq!(crc(CrcKind::Crc32, b"123456789", Encoding::default()), Some(0xcbf4_3926));
        assert_eq!(crc(CrcKind::Stm32, &0x1234_5678u32.to_le_bytes(), Encoding::default()), Some(0xdf8a_8a2b));
    }
}
