//! A recursive-descent parser. This file has the machinery and `INCLUDE`; the grammar is in the files beside it.

mod commands;
mod expression;
mod rule;
mod section;

use barelink_diag::catalog::link::{SCRIPT_LIMIT, SCRIPT_SYNTAX};
use barelink_diag::{Diagnostic, Result, Severity};

use crate::ast::Word;
use crate::cursor::{Context, Cursor};
use crate::{Sources, Span};

pub const MAX_INCLUDE_DEPTH: usize = 32;
pub const MAX_EXPRESSION_DEPTH: usize = 1000;
/// Bounds scripts that include one another several times at each level.
const MAX_FILES: usize = 65_536;
const MAX_SCRIPT_BYTES: usize = 32 << 20;

/// Finds the files that a script includes.
pub trait Includes<'a> {
    /// The path and text of `name`. The parser adds the place of the `INCLUDE` to an error.
    fn open(&mut self, name: &'a [u8]) -> Result<(String, &'a [u8])>;

    /// Hears of `SEARCH_DIR` at once, because it applies to the next `INCLUDE`.
    fn add_search_dir(&mut self, _dir: &'a [u8]) {}
}

/// For text that stands alone.
pub struct NoIncludes;

impl<'a> Includes<'a> for NoIncludes {
    fn open(&mut self, _: &'a [u8]) -> Result<(String, &'a [u8])> {
        Err(Diagnostic::error(&SCRIPT_SYNTAX, "`INCLUDE` cannot be used here"))
    }
}

pub(crate) struct Parser<'p, 'a> {
    sources: &'p mut Sources<'a>,
    includes: &'p mut dyn Includes<'a>,
    cursor: Cursor<'a>,
    include_depth: usize,
    expression_depth: usize,
    bytes_read: usize,
}

impl<'p, 'a> Parser<'p, 'a> {
    pub fn new(
        sources: &'p mut Sources<'a>,
        path: &str,
        text: &'a [u8],
        includes: &'p mut dyn Includes<'a>,
    ) -> Result<Self> {
        let cursor = Cursor::new(0, b"");
        let mut parser = Self { sources, includes, cursor, include_depth: 0, expression_depth: 0, bytes_read: 0 };
        parser.cursor = parser.open(path, text)?;
        Ok(parser)
    }

    fn open(&mut self, path: &str, text: &'a [u8]) -> Result<Cursor<'a>> {
        self.bytes_read += text.len();
        if self.bytes_read > MAX_SCRIPT_BYTES || self.sources.file_count() >= MAX_FILES {
            let limits = format!("{} MiB and {MAX_FILES} files", MAX_SCRIPT_BYTES >> 20);
            return Err(Diagnostic::error(&SCRIPT_LIMIT, format!("with `{path}` the scripts pass {limits}")));
        }
        if matches!(text, [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..=255, 0, 1..=255, 0, ..]) {
            let message = format!("`{path}` is saved as UTF-16");
            return Err(Diagnostic::error(&SCRIPT_SYNTAX, message).help("save it as UTF-8"));
        }
        Ok(Cursor::new(self.sources.add(path, text), text))
    }

    /// Parses `{ item… }`, following `INCLUDE`.
    fn block(&mut self, item: &mut dyn FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let opening = self.cursor.here();
        self.expect("{")?;
        while !self.cursor.eat("}") {
            if self.cursor.rest().is_empty() {
                return Err(self.error_at(opening, "this `{` is never closed"));
            }
            self.item_or_include(item)?;
        }
        Ok(())
    }

    fn items_to_end(&mut self, item: &mut dyn FnMut(&mut Self) -> Result<()>) -> Result<()> {
        while !self.cursor.rest().is_empty() {
            self.item_or_include(item)?;
        }
        if let Some(span) = self.cursor.stray {
            self.tolerate(self.error_at(span, "ignoring a character that scripts cannot hold"));
        }
        Ok(())
    }

    fn item_or_include(&mut self, item: &mut dyn FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.cursor.eat(";") || self.cursor.eat(",") {
            return Ok(());
        }
        if !self.cursor.eat_keyword("INCLUDE") {
            return item(self);
        }
        let name = self.word(Context::Path, "a file name")?;
        if self.include_depth >= MAX_INCLUDE_DEPTH {
            let message = format!("`INCLUDE` is nested more than {MAX_INCLUDE_DEPTH} deep");
            let excerpt = self.sources.excerpt(name.span, "does this file include itself?");
            return Err(Diagnostic::error(&SCRIPT_LIMIT, message).at(excerpt));
        }
        let (path, text) =
            self.includes.open(name.text).map_err(|error| error.at(self.sources.excerpt(name.span, "")))?;
        let included = self.open(&path, text)?;
        let outer = std::mem::replace(&mut self.cursor, included);
        self.include_depth += 1;
        self.items_to_end(item)?;
        self.include_depth -= 1;
        self.cursor = outer;
        Ok(())
    }

    fn expect(&mut self, punctuation: &str) -> Result<()> {
        if self.cursor.eat(punctuation) { Ok(()) } else { Err(self.expected(&format!("`{punctuation}`"))) }
    }

    fn word(&mut self, context: Context, what: &str) -> Result<Word<'a>> {
        let start = self.cursor.position();
        let text = self.cursor.name(context).ok_or_else(|| self.expected(what))?;
        Ok(Word { text, span: self.cursor.span_from(start) })
    }

    /// Parses what `inner` takes, then the closing parenthesis.
    fn closed<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let value = inner(self)?;
        self.expect(")")?;
        Ok(value)
    }

    /// Names up to a closing parenthesis, with or without commas.
    fn words(&mut self, context: Context) -> Result<Vec<Word<'a>>> {
        let mut words = Vec::new();
        while !self.cursor.eat(")") {
            words.push(self.word(context, "a name or `)`")?);
            self.cursor.eat(",");
        }
        Ok(words)
    }

    fn expected(&self, what: &str) -> Diagnostic {
        let span = self.cursor.here();
        match self.cursor.rest() {
            [] => self.error_at(self.cursor.span_from(0).last_byte(), format!("expected {what}, but the script ends")),
            [b'/', b'*', ..] => self.error_at(span, "this comment is never closed"),
            [b'/', b'/', ..] => self.error_at(span, "`//` starts no comment in a linker script").help("use `/* … */`"),
            [b'"', rest @ ..] if !rest.contains(&b'"') => self.error_at(span, "this string is never closed"),
            _ => self.error_at(span, format!("expected {what}, found `{}`", self.sources.text(span).escape_ascii())),
        }
    }

    /// Passes over a mistake that GNU ld accepts, with a warning.
    fn tolerate(&mut self, mut complaint: Diagnostic) {
        complaint.severity = Severity::Warning;
        self.sources.warnings.push(complaint);
    }

    fn error_at(&self, span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(&SCRIPT_SYNTAX, message).at(self.sources.excerpt(span, ""))
    }
}

impl Span {
    fn last_byte(self) -> Self {
        Self { start: self.end.saturating_sub(1), ..self }
    }
}
