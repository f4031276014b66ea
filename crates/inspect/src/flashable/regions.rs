//! An image that lies in several memories: refuses a binary that would span them, or gives each a file.

use std::path::{Path, PathBuf};

use barelink_diag::catalog::image::HUGE_GAP;
use barelink_diag::{Diagnostic, Result, Severity};
use barelink_image::formats::binary;
use barelink_image::{Chunk, LoadAddress, LoadImage};

use crate::memory::{Kind, Memory};

fn memory_at(memories: &[Memory], LoadAddress(address): LoadAddress) -> Option<&Memory> {
    memories.iter().find(|memory| memory.spans.iter().any(|span| span.addresses.contains(&address)))
}

pub fn refuse_to_span(image: &LoadImage, memories: &[Memory]) -> Result<()> {
    let kind_of = |chunk: &Chunk| memory_at(memories, chunk.address).map(|memory| memory.kind);
    let in_kind = |kind| image.chunks().iter().find(|chunk| kind_of(chunk) == Some(kind));
    let error = match (in_kind(Kind::Flash), in_kind(Kind::Ram)) {
        (Some(flash), Some(ram)) => {
            let message = format!("the binary would span flash to RAM: `{}` is stored at {}", ram.name, ram.address);
            let error = Diagnostic::error(&HUGE_GAP, message);
            Some(error.note(format!("`{}` is stored at {}", flash.name, flash.address)).help(binary::GAP_HELP))
        }
        _ => binary::huge_gap(image, Severity::Error),
    };
    error.map_or(Ok(()), |error| Err(error.help("to load both memories, write a .hex file, or add `--per-region`")))
}

/// A chunk that lies in no known memory joins its neighbour, or is named by its address.
pub fn split<'a>(image: LoadImage<'a>, memories: &[Memory]) -> Vec<(Option<String>, LoadImage<'a>)> {
    let (entry, mut groups) = (image.entry, Vec::<(String, Vec<Chunk>)>::new());
    for chunk in image.into_chunks() {
        let name = memory_at(memories, chunk.address).map(|memory| memory.name.clone());
        let is_near = |chunks: &[Chunk]| chunk.address - chunks[chunks.len() - 1].end() < binary::HUGE_GAP_SIZE;
        match groups.last_mut() {
            Some((last, chunks)) if name.as_ref().is_none_or(|name| name == last) && is_near(chunks) => {
                chunks.push(chunk)
            }
            _ => {
                let is_free = |name: &String| {
                    groups.iter().all(|(taken, _)| !file_word(taken).eq_ignore_ascii_case(&file_word(name)))
                };
                groups.push((name.filter(is_free).unwrap_or_else(|| chunk.address.to_string()), vec![chunk]));
            }
        }
    }
    groups.into_iter().map(|(name, chunks)| (Some(name), LoadImage::new(chunks, entry))).collect()
}

/// A region's name comes from the firmware, so it must not steer the path.
fn file_word(name: &str) -> String {
    name.chars().map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' }).collect()
}

/// `fw.FLASH.bin` for `fw.bin`.
pub fn path_for_region(output: &Path, region: &str) -> PathBuf {
    let mut extension = std::ffi::OsString::from(file_word(region));
    if let Some(old) = output.extension() {
        extension.extend([".".as_ref(), old]);
    }
    output.with_extension(extension)
}
