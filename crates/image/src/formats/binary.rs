//! Raw binaries: every byte from the lowest load address to the highest.

use std::io::{Seek, SeekFrom, Write};

use barelink_diag::catalog::image::HUGE_GAP;
use barelink_diag::{Diagnostic, Result, Severity};

use crate::{LoadImage, OutputFile};

/// A gap this wide lies between two memories, not inside one.
pub const HUGE_GAP_SIZE: u64 = 16 << 20;
pub const GAP_HELP: &str = "store the section in flash with `AT> FLASH`, or mark it `(NOLOAD)` if it needs no contents";

/// Gaps are skipped, so they read as zeros and take no room on disk.
pub fn write(image: &LoadImage, output: &OutputFile) -> Result<()> {
    let Some(span) = image.span() else { return Ok(()) };
    let mut file = output.file();
    for chunk in image.chunks() {
        (file.seek(SeekFrom::Start(chunk.address - span.start)).and_then(|_| file.write_all(&chunk.bytes)))
            .map_err(|error| output.error(&error))?;
    }
    Ok(())
}

/// Names the section that makes the binary span a huge gap, if there is one.
pub fn huge_gap(image: &LoadImage, severity: Severity) -> Option<Diagnostic> {
    let (below, above) = image.widest_gap().filter(|(below, above)| above.address - below.end() >= HUGE_GAP_SIZE)?;
    // The stray side is the one with fewer bytes.
    let (low, high) = image.chunks().split_at(image.chunks().partition_point(|chunk| chunk.address < above.address));
    let [low, high] = [low, high].map(|side| side.iter().map(|chunk| chunk.bytes.len()).sum::<usize>());
    let (stray, neighbour) = if high <= low { (above, below) } else { (below, above) };
    let span = image.span()?;
    let message = format!(
        "`{}` is stored at {}, which makes the binary {} MiB long",
        stray.name,
        stray.address,
        (span.end - span.start) >> 20
    );
    let note = format!("across the gap, `{}` is stored at {}..{}", neighbour.name, neighbour.address, neighbour.end());
    Some(Diagnostic::new(severity, &HUGE_GAP, message).note(note).help(GAP_HELP))
}
