//! The boot proof, as the gate that every image passes before it is loaded.

use barelink_check::{Gravity, Subject, Verdict};
use barelink_chips::Chip;
use barelink_diag::catalog::project::NOT_LOADED;
use barelink_diag::{Diagnostic, Result};
use barelink_image::Firmware;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Proof {
    /// `pass`, `fault` or `unknown`.
    pub verdict: String,
    pub summary: String,
    pub findings: usize,
}

/// Shows the findings on standard error.
pub fn prove(firmware: &Firmware, chip: &Chip) -> Result<Proof> {
    // A subject borrows its firmware for as long as that lives, so it gets its own.
    let firmware = &Firmware::parse(&firmware.name, firmware.data)?;
    let report = barelink_check::check(Subject { firmware, chip: Some(chip), record: None, script: None }, None)?;
    report.findings.iter().for_each(|finding| finding.diagnostic(Gravity::Fault).emit());
    Ok(Proof { verdict: report.verdict().name().into(), summary: report.summary(), findings: report.findings.len() })
}

impl Proof {
    pub fn shows_fault(&self) -> bool {
        self.verdict == Verdict::Fault.name()
    }

    /// Refuses the image called `name` if it has a fault.
    pub fn admit(&self, name: &str) -> Result<()> {
        if !self.shows_fault() {
            return Ok(());
        }
        Err(Diagnostic::error(&NOT_LOADED, format!("`{name}` was not loaded, because the boot proof shows a fault"))
            .help("`--force` loads it anyway"))
    }
}
