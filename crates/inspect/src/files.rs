//! Small facts about files that several commands need.

use std::path::Path;

use barelink_diag::catalog::image::OUTPUT_IS_INPUT;
use barelink_diag::{Diagnostic, Result};

/// Fails if writing `output` would replace one of `inputs`, under whatever name.
pub fn refuse_to_replace<'p>(output: &Path, inputs: impl IntoIterator<Item = &'p Path>) -> Result<()> {
    let Some(target) = output.canonicalize().ok().filter(|target| target.is_file()) else { return Ok(()) };
    match inputs.into_iter().find(|input| input.canonicalize().is_ok_and(|input| input == target)) {
        Some(input) => {
            let message = format!("writing `{}` would destroy the input `{}`", output.display(), input.display());
            Err(Diagnostic::error(&OUTPUT_IS_INPUT, message))
        }
        None => Ok(()),
    }
}

/// The CRC-32 of zlib and Ethernet.
pub fn crc32(bytes: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum()
}
