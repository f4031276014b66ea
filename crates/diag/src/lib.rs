//! Diagnostics: what went wrong, where, and what to do about it.
//!
//! Invariants:
//! - Every diagnostic has a [`Code`] from the [`catalog`], so `barelink explain` knows it.
//! - A diagnostic owns its text. It outlives the files that it quotes.

pub mod catalog;
mod demangle;
mod render;

use std::ops::Range;

pub use catalog::Code;
pub use demangle::{demangle, may_be_mangled};
pub use render::{print, say};

/// The result of any step that stops at its first error.
pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Warning,
    Error,
}

/// One message for the user. It is boxed so that a `Result` stays small on hot paths.
#[derive(Clone, Debug)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone, Debug)]
pub struct Details {
    pub severity: Severity,
    pub code: &'static Code,
    pub message: String,
    pub excerpts: Vec<Excerpt>,
    pub notes: Vec<String>,
    pub helps: Vec<String>,
}

/// One line of a text file, with a labelled part.
#[derive(Clone, Debug)]
pub struct Excerpt {
    pub path: String,
    /// Counted from 1.
    pub line: usize,
    pub text: String,
    pub highlight: Range<usize>,
    pub label: String,
}

impl Excerpt {
    /// Quotes the line of `file` in which the byte range `span` starts.
    pub fn new(path: impl Into<String>, file: &[u8], span: Range<usize>, label: impl Into<String>) -> Self {
        let start = span.start.min(file.len());
        let line_start = file[..start].iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        let line_end = file[start..].iter().position(|byte| b"\r\n".contains(byte)).map_or(file.len(), |at| start + at);
        let end = span.end.clamp(start, line_end);
        let [before, marked, after] =
            [line_start..start, start..end, end..line_end].map(|part| String::from_utf8_lossy(&file[part]));
        Self {
            path: path.into(),
            line: file[..line_start].iter().filter(|&&byte| byte == b'\n').count() + 1,
            highlight: before.len()..before.len() + marked.len(),
            text: format!("{before}{marked}{after}"),
            label: label.into(),
        }
    }
}

impl Diagnostic {
    pub fn error(code: &'static Code, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, code, message)
    }

    pub fn warning(code: &'static Code, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, code, message)
    }

    pub fn new(severity: Severity, code: &'static Code, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Details { severity, code, message, excerpts: Vec::new(), notes: Vec::new(), helps: Vec::new() }))
    }

    /// A failed file operation; `verb` completes "cannot …".
    pub fn io(verb: &str, path: &std::path::Path, error: &std::io::Error) -> Self {
        Self::error(&catalog::general::FILE_ACCESS, format!("cannot {verb} `{}`: {error}", path.display()))
    }

    #[must_use]
    pub fn at(mut self, excerpt: Excerpt) -> Self {
        self.excerpts.push(excerpt);
        self
    }

    #[must_use]
    pub fn note(mut self, text: impl Into<String>) -> Self {
        self.notes.push(text.into());
        self
    }

    #[must_use]
    pub fn help(mut self, text: impl Into<String>) -> Self {
        self.helps.push(text.into());
        self
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl std::ops::Deref for Diagnostic {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl std::ops::DerefMut for Diagnostic {
    fn deref_mut(&mut self) -> &mut Details {
        &mut self.0
    }
}

impl std::error::Error for Diagnostic {}
