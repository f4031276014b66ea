//! What a link has to say, besides its output file.

use barelink_diag::Diagnostic;

#[derive(Default)]
pub struct Log {
    pub diagnostics: Vec<Diagnostic>,
    /// Reports in GNU's formats.
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// Why a link ended early.
pub enum Stop {
    Error(Diagnostic),
    /// The errors are in the log.
    Logged,
}

impl From<Diagnostic> for Stop {
    fn from(error: Diagnostic) -> Self {
        Self::Error(error)
    }
}

impl Log {
    pub fn add(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic);
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }

    pub(crate) fn stop_on_errors(&self) -> Result<(), Stop> {
        if self.has_errors() { Err(Stop::Logged) } else { Ok(()) }
    }
}
