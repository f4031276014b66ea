//! Keeps a command from writing over its own input.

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
