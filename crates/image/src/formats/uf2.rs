//! UF2, the format of boot loaders that appear as a USB drive: one 512-byte block for each 256-byte page.

use std::collections::BTreeMap;

use barelink_diag::Result;

use super::narrow_address;
use crate::LoadImage;

const MAGIC_START: [u32; 2] = [0x0a32_4655, 0x9e5d_5157];
const MAGIC_END: u32 = 0x0ab1_6f30;
const FAMILY_PRESENT: u32 = 0x2000;
const BLOCK_SIZE: usize = 512;
/// The format allows any payload, but boot loaders take only whole, aligned pages.
const PAGE_SIZE: usize = 256;

/// `fill` completes the pages that the image covers in part.
pub fn encode(image: &LoadImage, family: u32, fill: u8) -> Result<Vec<u8>> {
    let mut pages = BTreeMap::new();
    for chunk in image.chunks() {
        let (mut address, mut rest) = (narrow_address(chunk, "UF2")?, &*chunk.bytes);
        while !rest.is_empty() {
            let start = address as usize % PAGE_SIZE;
            let (data, later) = rest.split_at(rest.len().min(PAGE_SIZE - start));
            pages.entry(address - start as u32).or_insert([fill; PAGE_SIZE])[start..][..data.len()]
                .copy_from_slice(data);
            (address, rest) = (address.wrapping_add(data.len() as u32), later);
        }
    }
    let mut file = Vec::with_capacity(pages.len() * BLOCK_SIZE);
    for (number, (&address, page)) in pages.iter().enumerate() {
        let fields = [FAMILY_PRESENT, address, PAGE_SIZE as u32, number as u32, pages.len() as u32, family];
        file.extend(MAGIC_START.into_iter().chain(fields).flat_map(u32::to_le_bytes));
        file.extend(page);
        file.resize((number + 1) * BLOCK_SIZE - 4, 0);
        file.extend(MAGIC_END.to_le_bytes());
    }
    Ok(file)
}
