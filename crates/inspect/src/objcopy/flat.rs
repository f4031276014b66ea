//! objcopy's output as a raw binary, Intel HEX or S-records.

use barelink_diag::{Diagnostic, Result, Severity};
use barelink_image::formats::{Format, binary, srec};
use barelink_image::{Chunk, Elf, LoadImage, OutputFile};

use super::request::Request;
use super::sections::{self, MAX_FILL};
use super::{refusal, text};

/// GNU fills a gap in pieces of this size, and starts a new record with each.
const FILL_PIECE: usize = 8 << 10;

pub fn write(request: &Request, elf: &Elf, format: Format, output: &OutputFile) -> Result<()> {
    if elf.sections.is_empty() {
        return Err(refusal(format!("`{}` has no sections", elf.name)).help("`barelink image` can use its segments"));
    }
    let sections = sections::copy(request, elf)?;
    let mut chunks = Vec::new();
    for section in sections.iter().filter(|section| section.header.is_loaded()) {
        let (name, address) = (text(&section.name), section.header.load_address);
        chunks.push(Chunk { name, address, bytes: (*section.contents).into() });
    }
    let fill = [request.gap_fill.unwrap_or(0); FILL_PIECE];
    let gaps = sections::gaps(request, &sections);
    if format == Format::Binary || request.gap_fill.is_some() {
        let image = LoadImage::new(chunks.clone(), request.entry(elf));
        binary::huge_gap(&image, Severity::Warning).iter().for_each(Diagnostic::emit);
    }
    for (at, length) in gaps {
        let (name, start) = (text(&sections[at].name), sections[at].header.load_range().end);
        if length > 2 * MAX_FILL {
            return Err(refusal(format!("the gap after `{name}`, from {start}, is past the limit of 2 GiB")));
        }
        chunks.extend((0..length).step_by(FILL_PIECE).map(|offset| {
            let bytes = fill[..(length - offset).min(FILL_PIECE as u64) as usize].into();
            Chunk { name: name.clone(), address: start + offset, bytes }
        }));
    }
    let image = LoadImage::new(chunks, request.entry(elf));
    if format == Format::SRecord { srec::write(&image, request.srec, output) } else { format.write(&image, output) }
}
