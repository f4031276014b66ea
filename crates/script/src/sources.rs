//! The script files of a link, kept so that a diagnostic can quote them.

use barelink_diag::{Diagnostic, Excerpt, Result};

use crate::ast::{Assignment, Command};
use crate::parse::{Includes, NoIncludes, Parser};

/// A range of bytes in one of the [`Sources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub(crate) file: u32,
    pub(crate) start: u32,
    pub(crate) end: u32,
}

#[derive(Default)]
pub struct Sources<'a> {
    files: Vec<(String, &'a [u8])>,
    /// What the parser passed over but the user should hear of.
    pub warnings: Vec<Diagnostic>,
}

impl<'a> Sources<'a> {
    /// Parses a whole script. The commands inside `SECTIONS` join the top-level list, in order.
    pub fn parse(&mut self, path: &str, text: &'a [u8], includes: &mut dyn Includes<'a>) -> Result<Vec<Command<'a>>> {
        Parser::new(self, path, text, includes)?.script()
    }

    /// Parses the `symbol=expression` of `--defsym`.
    pub fn parse_defsym(&mut self, text: &'a [u8]) -> Result<Assignment<'a>> {
        Parser::new(self, "--defsym", text, &mut NoIncludes)?.defsym()
    }

    pub fn excerpt(&self, span: Span, label: impl Into<String>) -> Excerpt {
        let (path, text) = self.files.get(span.file as usize).map_or(("", &[][..]), |(path, text)| (path, text));
        Excerpt::new(path, text, span.start as usize..span.end as usize, label)
    }

    /// The source text of `span`.
    pub fn text(&self, span: Span) -> &'a [u8] {
        let text = self.files.get(span.file as usize).map_or(&[][..], |file| file.1);
        text.get(span.start as usize..span.end as usize).unwrap_or_default()
    }

    pub(crate) fn add(&mut self, path: &str, text: &'a [u8]) -> u32 {
        self.files.push((path.to_owned(), text));
        self.files.len() as u32 - 1
    }

    pub(crate) fn file_count(&self) -> usize {
        self.files.len()
    }
}
