//! Expressions, assignments and assertions.

use barelink_diag::catalog::link::SCRIPT_LIMIT;
use barelink_diag::{Diagnostic, Result};

use super::{MAX_EXPRESSION_DEPTH, Parser};
use crate::ast::{Assertion, Assignment, BinaryOp, Expr, Query, UnaryOp, Word};
use crate::cursor::Context;

/// With C's precedence. A longer spelling comes before its prefix.
const OPERATORS: [(&str, BinaryOp, u8); 18] = [
    ("||", BinaryOp::LogicalOr, 1),
    ("&&", BinaryOp::LogicalAnd, 2),
    ("|", BinaryOp::Or, 3),
    ("^", BinaryOp::Xor, 4),
    ("&", BinaryOp::And, 5),
    ("==", BinaryOp::Equal, 6),
    ("!=", BinaryOp::NotEqual, 6),
    ("<<", BinaryOp::ShiftLeft, 8),
    (">>", BinaryOp::ShiftRight, 8),
    ("<=", BinaryOp::LessOrEqual, 7),
    (">=", BinaryOp::GreaterOrEqual, 7),
    ("<", BinaryOp::Less, 7),
    (">", BinaryOp::Greater, 7),
    ("+", BinaryOp::Add, 9),
    ("-", BinaryOp::Subtract, 9),
    ("*", BinaryOp::Multiply, 10),
    ("/", BinaryOp::Divide, 10),
    ("%", BinaryOp::Remainder, 10),
];
const COMPOUND_ASSIGNMENTS: [(&str, BinaryOp); 9] = [
    ("+=", BinaryOp::Add),
    ("-=", BinaryOp::Subtract),
    ("*=", BinaryOp::Multiply),
    ("/=", BinaryOp::Divide),
    ("<<=", BinaryOp::ShiftLeft),
    (">>=", BinaryOp::ShiftRight),
    ("&=", BinaryOp::And),
    ("|=", BinaryOp::Or),
    ("^=", BinaryOp::Xor),
];
/// Keyword, provide, hidden.
const WRAPPERS: [(&str, bool, bool); 3] =
    [("PROVIDE", true, false), ("PROVIDE_HIDDEN", true, true), ("HIDDEN", false, true)];

impl<'a> Parser<'_, 'a> {
    pub fn defsym(mut self) -> Result<Assignment<'a>> {
        let assignment = self.bare_assignment()?.ok_or_else(|| self.expected("`symbol=expression`"))?;
        if self.cursor.rest().is_empty() { Ok(assignment) } else { Err(self.expected("the end of the expression")) }
    }

    pub(super) fn assignment(&mut self) -> Result<Option<Assignment<'a>>> {
        let start = self.cursor.position();
        if let Some(&(_, provide, hidden)) = WRAPPERS.iter().find(|wrapper| self.cursor.eat_call(wrapper.0)) {
            let inner =
                self.closed(|parser| parser.bare_assignment()?.ok_or_else(|| parser.expected("an assignment")))?;
            let span = self.cursor.span_from(start);
            if provide && inner.moves_dot() {
                return Err(self.error_at(span, "the location counter cannot be provided"));
            }
            return Ok(Some(Assignment { provide, hidden, span, ..inner }));
        }
        let Some(assignment) = self.bare_assignment()? else { return Ok(None) };
        if !self.cursor.eat(";") && !self.cursor.eat(",") {
            return Err(self.expected("`;`").at(self.sources.excerpt(assignment.span, "to end this assignment")));
        }
        Ok(Some(assignment))
    }

    fn bare_assignment(&mut self) -> Result<Option<Assignment<'a>>> {
        let (start, mut ahead) = (self.cursor.position(), self.cursor);
        let Some(target) = ahead.name(Context::Statement).filter(|name| !name.starts_with(b"//")) else {
            return Ok(None);
        };
        let span = ahead.span_from(start);
        let compound = COMPOUND_ASSIGNMENTS.iter().find(|(spelling, _)| ahead.eat(spelling));
        if compound.is_none() && !ahead.eat("=") {
            return Ok(None);
        }
        self.cursor = ahead;
        let mut value = self.expression()?;
        if let Some(&(_, op)) = compound {
            value = Expr::binary(op, symbol_or_dot(Word { text: target, span }), value, span);
        }
        Ok(Some(Assignment { target, value, provide: false, hidden: false, span: self.cursor.span_from(start) }))
    }

    pub(super) fn assertion(&mut self) -> Result<Option<Assertion<'a>>> {
        let start = self.cursor.position();
        if !self.cursor.eat_call("ASSERT") {
            return Ok(None);
        }
        let condition = self.expression()?;
        self.expect(",")?;
        let message = self.closed(|parser| parser.word(Context::Statement, "a message"))?.text;
        Ok(Some(Assertion { condition, message, span: self.cursor.span_from(start) }))
    }

    /// Parses `keyword(expression)` if it comes next.
    pub(super) fn call(&mut self, keyword: &str) -> Result<Option<Expr<'a>>> {
        self.cursor.eat_call(keyword).then(|| self.closed(Self::expression)).transpose()
    }

    pub(super) fn expression(&mut self) -> Result<Expr<'a>> {
        let depth = self.expression_depth;
        self.deepen()?;
        let mut value = self.operators(1)?;
        if self.cursor.eat("?") {
            let chosen = self.expression()?;
            self.expect(":")?;
            value = Expr::Conditional(Box::new([value, chosen, self.expression()?]));
        }
        self.expression_depth = depth;
        Ok(value)
    }

    /// Counts one more level. A chain of operators counts too, since its tree is as deep as it is long.
    fn deepen(&mut self) -> Result<()> {
        self.expression_depth += 1;
        if self.expression_depth > MAX_EXPRESSION_DEPTH {
            let message = format!("this expression is nested more than {MAX_EXPRESSION_DEPTH} deep");
            return Err(Diagnostic::error(&SCRIPT_LIMIT, message).at(self.sources.excerpt(self.cursor.here(), "")));
        }
        Ok(())
    }

    fn operators(&mut self, weakest: u8) -> Result<Expr<'a>> {
        let mut left = self.operand()?;
        // A fill pattern may be the last thing before `/DISCARD/`.
        while !self.cursor.sees("/DISCARD/")
            && !self.cursor.sees("/*")
            && !self.cursor.sees("//")
            && let Some(&(spelling, op, strength)) = OPERATORS.iter().find(|entry| self.cursor.sees(entry.0))
            && strength >= weakest
        {
            let start = self.cursor.position();
            self.cursor.advance(spelling.len());
            let span = self.cursor.span_from(start);
            self.deepen()?;
            left = Expr::binary(op, left, self.operators(strength + 1)?, span);
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Expr<'a>> {
        while self.cursor.eat("+") {}
        for (spelling, op) in [("-", UnaryOp::Negate), ("!", UnaryOp::Not), ("~", UnaryOp::Complement)] {
            if self.cursor.eat(spelling) {
                self.deepen()?;
                return Ok(Expr::Unary(op, Box::new(self.operand()?)));
            }
        }
        if self.cursor.eat("(") {
            return self.closed(Self::expression);
        }
        if let Some(assertion) = self.assertion()? {
            return Ok(Expr::Assert(Box::new(assertion)));
        }
        let quoted = self.cursor.sees("\"");
        let word = self.word(Context::Expression, "an expression")?;
        if quoted {
            return Ok(symbol_or_dot(word));
        }
        if let Some(number) = number(word.text) {
            return Ok(Expr::Number(number));
        }
        if word.text[0].is_ascii_digit() {
            let complaint = self.error_at(word.span, "this is not a number").help("write 0x8000, 32768 or 32K");
            // GNU ld reads `16B` as binary, up to the first digit that is not.
            let [digits @ .., b'b' | b'B'] = word.text else { return Err(complaint) };
            if !digits.iter().all(u8::is_ascii_digit) {
                return Err(complaint);
            }
            let bits = digits.iter().take_while(|&&digit| digit < b'2');
            let value = bits.fold(0, |value, digit| value << 1 | u64::from(digit - b'0'));
            self.tolerate(complaint.note(format!("`B` means binary, so it is read as {value}")));
            return Ok(Expr::Number(value));
        }
        if matches!(word.text, b"SIZEOF_HEADERS" | b"sizeof_headers") {
            return Ok(Expr::SizeOfHeaders);
        }
        let before = self.cursor;
        if self.cursor.eat("(")
            && let Some(call) = self.function(word)?
        {
            self.expect(")")?;
            return Ok(call);
        }
        // The parenthesis belongs to what follows, as in `.bss start (NOLOAD)`.
        self.cursor = before;
        Ok(symbol_or_dot(word))
    }

    /// The arguments of a built-in function; `None` when `name` is no function.
    fn function(&mut self, name: Word<'a>) -> Result<Option<Expr<'a>>> {
        let query = |parser: &mut Self, query| Ok(Expr::Query(query, parser.word(Context::Statement, "a name")?));
        let unary = |parser: &mut Self, op| Ok(Expr::Unary(op, Box::new(parser.expression()?)));
        let binary = |parser: &mut Self, op| {
            let left = parser.expression()?;
            parser.expect(",")?;
            Ok(Expr::binary(op, left, parser.expression()?, name.span))
        };
        let call = match name.text {
            b"DEFINED" => query(self, Query::Defined),
            b"ADDR" => query(self, Query::Addr),
            b"LOADADDR" => query(self, Query::LoadAddr),
            b"SIZEOF" => query(self, Query::SizeOf),
            b"ALIGNOF" => query(self, Query::AlignOf),
            b"ORIGIN" => query(self, Query::Origin),
            b"LENGTH" => query(self, Query::Length),
            b"ABSOLUTE" => unary(self, UnaryOp::Absolute),
            b"NEXT" => unary(self, UnaryOp::Next),
            b"LOG2CEIL" => unary(self, UnaryOp::Log2Ceil),
            b"DATA_SEGMENT_END" => unary(self, UnaryOp::DataSegmentEnd),
            b"MAX" => binary(self, BinaryOp::Max),
            b"MIN" => binary(self, BinaryOp::Min),
            b"DATA_SEGMENT_ALIGN" => binary(self, BinaryOp::DataSegmentAlign),
            b"DATA_SEGMENT_RELRO_END" => binary(self, BinaryOp::DataSegmentRelroEnd),
            b"ALIGN" | b"BLOCK" => {
                let first = self.expression()?;
                Ok(match self.cursor.eat(",") {
                    true => Expr::binary(BinaryOp::Align, first, self.expression()?, name.span),
                    false => Expr::Unary(UnaryOp::Align, Box::new(first)),
                })
            }
            b"SEGMENT_START" => {
                let segment = self.word(Context::Statement, "a segment name")?;
                self.expect(",")?;
                Ok(Expr::SegmentStart(segment, Box::new(self.expression()?)))
            }
            b"CONSTANT" if self.cursor.eat_keyword("MAXPAGESIZE") => Ok(Expr::MaxPageSize),
            b"CONSTANT" if self.cursor.eat_keyword("COMMONPAGESIZE") => Ok(Expr::CommonPageSize),
            b"CONSTANT" => Err(self.expected("`MAXPAGESIZE` or `COMMONPAGESIZE`")),
            _ => return Ok(None),
        };
        call.map(Some)
    }
}

fn symbol_or_dot(word: Word<'_>) -> Expr<'_> {
    if word.text == b"." { Expr::Dot } else { Expr::Symbol(word) }
}

/// Reads the manual's "Constants": a base by prefix or suffix, and a `K` or `M` scale.
fn number(text: &[u8]) -> Option<u64> {
    if !matches!(text, [b'0'..=b'9' | b'$', ..]) {
        return None;
    }
    let (text, scale) = match text {
        [digits @ .., b'k' | b'K'] => (digits, 1 << 10),
        [digits @ .., b'm' | b'M'] => (digits, 1 << 20),
        _ => (text, 1),
    };
    let (digits, radix) = match text {
        [b'0', b'x' | b'X', digits @ ..] | [b'$', digits @ ..] | [digits @ .., b'h' | b'H' | b'x' | b'X'] => {
            (digits, 16)
        }
        [digits @ .., b'd' | b'D'] => (digits, 10),
        [digits @ .., b'o' | b'O'] => (digits, 8),
        [digits @ .., b'b' | b'B'] => (digits, 2),
        [b'0', ..] => (text, 8),
        _ => (text, 10),
    };
    // A fill pattern may be longer than any number, so too many digits are no error.
    let append = |value: u64, &digit: &u8| {
        Some(value.saturating_mul(radix.into()).saturating_add(char::from(digit).to_digit(radix)?.into()))
    };
    digits.iter().try_fold(0, append).filter(|_| !digits.is_empty()).map(|value| value.wrapping_mul(scale))
}
