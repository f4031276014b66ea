//! The lexer. What counts as one token depends on where it stands (`a-b` is a file name or a difference, `*` a
//! wildcard or a product), so the parser asks for the kind of token that it expects.

use crate::Span;

/// The bytes that may form a name in each context.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Context {
    Expression,
    /// Keywords, and the names of sections, regions and assigned symbols.
    Statement,
    Path,
    Pattern,
}

impl Context {
    fn allows(self, byte: u8) -> bool {
        let extra: &[u8] = match self {
            Self::Expression => b"_.$\\",
            Self::Statement => b"_.$\\/~-+[]",
            Self::Path => b"_.$\\/~-+[]:=@%",
            Self::Pattern => b"_.$\\/~-+[]:=@%*?^!",
        };
        byte.is_ascii_alphanumeric() || extra.contains(&byte) || (byte >= 0x80 && self == Self::Path)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    text: &'a [u8],
    file: u32,
    at: usize,
    /// Where the last token ended, before any space.
    token_end: usize,
    /// The first byte that belongs to no token, and was passed over as GNU ld does.
    pub stray: Option<Span>,
}

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
const NO_BREAK_SPACE: &[u8] = b"\xc2\xa0";

impl<'a> Cursor<'a> {
    pub fn new(file: u32, text: &'a [u8]) -> Self {
        let mut cursor = Self { text, file, at: 0, token_end: 0, stray: None };
        cursor.skip_space();
        cursor
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    pub fn position(&self) -> usize {
        self.at
    }

    /// From `start` to the end of the last token.
    pub fn span_from(&self, start: usize) -> Span {
        Span { file: self.file, start: start as u32, end: self.token_end.max(start) as u32 }
    }

    /// The next token, roughly: enough to underline it.
    pub fn here(&self) -> Span {
        let length = self.peek_name(Context::Statement).len().max(1).min(self.rest().len());
        Span { file: self.file, start: self.at as u32, end: (self.at + length) as u32 }
    }

    pub fn advance(&mut self, length: usize) {
        self.at += length;
        self.token_end = self.at;
        self.skip_space();
    }

    pub fn sees(&self, punctuation: &str) -> bool {
        self.rest().starts_with(punctuation.as_bytes())
    }

    pub fn eat(&mut self, punctuation: &str) -> bool {
        let found = self.sees(punctuation);
        if found {
            self.advance(punctuation.len());
        }
        found
    }

    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.sees(keyword) && self.peek_name(Context::Expression) == keyword.as_bytes() && self.eat(keyword)
    }

    /// Takes `keyword (` when both are there.
    pub fn eat_call(&mut self, keyword: &str) -> bool {
        let mut ahead = *self;
        let found = ahead.eat_keyword(keyword) && ahead.eat("(");
        if found {
            *self = ahead;
        }
        found
    }

    /// The unquoted name that comes next; empty when there is none.
    pub fn peek_name(&self, context: Context) -> &'a [u8] {
        let rest = self.rest();
        let ends_at = |at: usize| {
            let tail = &rest[at..];
            !context.allows(rest[at])
                || (tail.starts_with(b"/*") && (context != Context::Pattern || at == 0))
                || tail.starts_with(NO_BREAK_SPACE)
                || (context == Context::Statement && matches!(tail, [b'+' | b'-' | b'/', b'=', ..]))
        };
        &rest[..(0..rest.len()).find(|&at| ends_at(at)).unwrap_or(rest.len())]
    }

    /// Takes a name, quoted or not.
    pub fn name(&mut self, context: Context) -> Option<&'a [u8]> {
        if let Some(quoted) = self.rest().strip_prefix(b"\"") {
            let length = memchr::memchr(b'"', quoted)?;
            self.advance(length + 2);
            return Some(&quoted[..length]);
        }
        let name = Some(self.peek_name(context)).filter(|name| !name.is_empty())?;
        self.advance(name.len());
        Some(name)
    }

    fn skip_space(&mut self) {
        loop {
            let rest = self.rest();
            self.at += match rest {
                [b' ' | b'\t' | b'\n' | b'\r' | b'\x0c' | b'\xa0', ..] => 1,
                // The line markers of the C preprocessor.
                [b'#', ..] => memchr::memchr(b'\n', rest).unwrap_or(rest.len()),
                [b'/', b'*', body @ ..] => match memchr::memmem::find(body, b"*/") {
                    Some(length) => length + 4,
                    None => return,
                },
                _ if rest.starts_with(BYTE_ORDER_MARK) => BYTE_ORDER_MARK.len(),
                _ if rest.starts_with(NO_BREAK_SPACE) => NO_BREAK_SPACE.len(),
                [0x80.. | b'\x1a' | b'`' | b'\'', ..] => {
                    self.stray.get_or_insert(Span { file: self.file, start: self.at as u32, end: self.at as u32 + 1 });
                    1
                }
                _ => return,
            };
        }
    }
}
