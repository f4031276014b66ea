//! Evaluates expressions by the rules of "The Section of an Expression" in the ld manual.
//!
//! A value is a number, an absolute address or an offset into a section. The kind decides what an assignment
//! means: inside a section at 0x2000, `x = 0x20` gives 0x2020, while `x = ABSOLUTE(0x20)` gives 0x20.

use barelink_diag::catalog::link::{SCRIPT_ASSERTION, SCRIPT_VALUE};
use barelink_diag::{Diagnostic, demangle};

use crate::ast::{Assertion, BinaryOp, Expr, Name, Query, UnaryOp, Word};
use crate::{Sources, Span};

/// `S` identifies a section.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind<S> {
    Number,
    Absolute,
    Relative(S),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value<S> {
    pub kind: Kind<S>,
    /// The offset of a relative value, else the whole value.
    pub amount: u64,
}

impl<S> Value<S> {
    pub fn number(amount: u64) -> Self {
        Self { kind: Kind::Number, amount }
    }

    pub fn absolute(amount: u64) -> Self {
        Self { kind: Kind::Absolute, amount }
    }

    pub fn relative(section: S, amount: u64) -> Self {
        Self { kind: Kind::Relative(section), amount }
    }
}

/// Why an expression has no value. Early layout passes meet these and move on, so they are cheap to make.
#[derive(Clone, Copy, Debug)]
pub enum Problem<'a> {
    UndefinedSymbol(Word<'a>),
    UnknownSection(Word<'a>),
    UnknownRegion(Word<'a>),
    DivisionByZero(Span),
    Assertion(Name<'a>, Span),
    /// The scope is asked for an address before there is a layout.
    TooEarly,
}

pub type Outcome<'a, S> = Result<Value<S>, Problem<'a>>;

/// What an expression can ask about the link.
pub trait Scope<'a> {
    type Section: Copy + Eq;

    /// The output section being defined, if any.
    fn current_section(&self) -> Option<Self::Section>;
    fn section_address(&self, section: Self::Section) -> u64;
    /// The location counter, as an absolute address.
    fn dot(&mut self) -> Result<u64, Problem<'a>>;
    fn symbol(&mut self, name: Word<'a>) -> Outcome<'a, Self::Section>;
    /// `ORIGIN` answers with an absolute value; the evaluator makes it relative where the rules say so.
    fn query(&mut self, query: Query, name: Word<'a>) -> Outcome<'a, Self::Section>;
    fn settings(&self) -> &Settings;

    fn size_of_headers(&mut self) -> Result<u64, Problem<'a>> {
        Err(Problem::TooEarly)
    }

    /// The address that an option such as `-Ttext` gave to the segment.
    fn segment_start(&mut self, _name: Name<'a>) -> Option<u64> {
        None
    }

    /// Where the data segment starts, given the location counter and the two page sizes.
    fn data_segment_start(&mut self, dot: u64, max_page: u64, _common_page: u64) -> u64 {
        align_up(dot, max_page).wrapping_add(dot & max_page.wrapping_sub(1))
    }

    fn data_segment_ends(&mut self, _address: u64) {}

    /// Evaluates the condition of `?:`, whose symbols are no part of the result.
    fn condition(&mut self, condition: &Expr<'a>) -> Outcome<'a, Self::Section>
    where
        Self: Sized,
    {
        evaluate(condition, self)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// `LD_FEATURE("SANE_EXPR")`.
    pub sane_expressions: bool,
    pub max_page_size: u64,
    pub common_page_size: u64,
}

/// Rounds up to a multiple of `alignment`, which need not be a power of two.
pub fn align_up(value: u64, alignment: u64) -> u64 {
    if alignment <= 1 { value } else { (value.wrapping_add(alignment - 1) / alignment).wrapping_mul(alignment) }
}

/// The address that `value` stands for; a number stands for itself.
pub fn address_of<'a, C: Scope<'a>>(value: Value<C::Section>, scope: &C) -> u64 {
    match value.kind {
        Kind::Relative(section) => scope.section_address(section).wrapping_add(value.amount),
        Kind::Number | Kind::Absolute => value.amount,
    }
}

pub fn check_assertion<'a, C: Scope<'a>>(assertion: &Assertion<'a>, scope: &mut C) -> Outcome<'a, C::Section> {
    let value = evaluate(&assertion.condition, scope)?;
    if value.amount == 0 { Err(Problem::Assertion(assertion.message, assertion.span)) } else { Ok(value) }
}

pub fn evaluate<'a, C: Scope<'a>>(expr: &Expr<'a>, scope: &mut C) -> Outcome<'a, C::Section> {
    Ok(match expr {
        Expr::Number(number) => plain(*number, scope),
        Expr::Dot => in_current_section(scope.dot()?, scope),
        Expr::Symbol(name) => match scope.symbol(*name)? {
            Value { kind: Kind::Absolute, amount } => plain(amount, scope),
            value => value,
        },
        Expr::Query(Query::Origin, name) => in_current_section(scope.query(Query::Origin, *name)?.amount, scope),
        Expr::Query(query, name) => scope.query(*query, *name)?,
        Expr::SizeOfHeaders => Value::number(scope.size_of_headers()?),
        Expr::MaxPageSize => Value::number(scope.settings().max_page_size),
        Expr::CommonPageSize => Value::number(scope.settings().common_page_size),
        Expr::Unary(op, operand) => unary(*op, evaluate(operand, scope)?, scope)?,
        Expr::Binary(op, operands, span) => {
            // Both sides are evaluated even if one fails, so that the scope hears of every symbol.
            let (left, right) = (evaluate(&operands[0], scope), evaluate(&operands[1], scope));
            binary(*op, left?, right?, *span, scope)?
        }
        Expr::Conditional(parts) => {
            let chosen = if scope.condition(&parts[0])?.amount != 0 { 1 } else { 2 };
            evaluate(&parts[chosen], scope)?
        }
        Expr::SegmentStart(name, default) => match scope.segment_start(name.text) {
            Some(address) => in_current_section(address, scope),
            None => evaluate(default, scope)?,
        },
        Expr::Assert(assertion) => check_assertion(assertion, scope)?,
    })
}

/// A constant, an absolute symbol or a distance: an address outside sections, a number inside them.
fn plain<'a, C: Scope<'a>>(amount: u64, scope: &C) -> Value<C::Section> {
    let is_address = scope.current_section().is_none() && !scope.settings().sane_expressions;
    if is_address { Value::absolute(amount) } else { Value::number(amount) }
}

fn in_current_section<'a, C: Scope<'a>>(address: u64, scope: &C) -> Value<C::Section> {
    match scope.current_section() {
        Some(section) => Value::relative(section, address.wrapping_sub(scope.section_address(section))),
        None => Value::absolute(address),
    }
}

fn unary<'a, C: Scope<'a>>(op: UnaryOp, operand: Value<C::Section>, scope: &mut C) -> Outcome<'a, C::Section> {
    let same_kind = |amount| Value { amount, ..operand };
    let address = address_of(operand, scope);
    Ok(match op {
        UnaryOp::Negate => same_kind(operand.amount.wrapping_neg()),
        UnaryOp::Not => same_kind((operand.amount == 0).into()),
        UnaryOp::Complement => same_kind(!operand.amount),
        UnaryOp::Log2Ceil => same_kind((u64::BITS - operand.amount.saturating_sub(1).leading_zeros()).into()),
        UnaryOp::Absolute => Value::absolute(address),
        UnaryOp::Align => in_current_section(align_up(scope.dot()?, operand.amount), scope),
        UnaryOp::Next => Value::absolute(align_up(scope.dot()?, address)),
        UnaryOp::DataSegmentEnd => {
            scope.data_segment_ends(address);
            operand
        }
    })
}

fn binary<'a, C: Scope<'a>>(
    op: BinaryOp,
    left: Value<C::Section>,
    right: Value<C::Section>,
    span: Span,
    scope: &mut C,
) -> Outcome<'a, C::Section> {
    let (kind, a, b) = match (left.kind, right.kind) {
        (kind, Kind::Number) | (Kind::Number, kind) => (kind, left.amount, right.amount),
        (one, other) if one == other => (one, left.amount, right.amount),
        _ => (Kind::Absolute, address_of(left, scope), address_of(right, scope)),
    };
    let truth = |holds: bool| Ok(Value::number(holds.into()));
    let same_kind = |amount| Ok(Value { kind, amount });
    let amount = match op {
        BinaryOp::Equal => return truth(a == b),
        BinaryOp::NotEqual => return truth(a != b),
        BinaryOp::Less => return truth(a < b),
        BinaryOp::LessOrEqual => return truth(a <= b),
        BinaryOp::Greater => return truth(a > b),
        BinaryOp::GreaterOrEqual => return truth(a >= b),
        BinaryOp::LogicalAnd => return truth(a != 0 && b != 0),
        BinaryOp::LogicalOr => return truth(a != 0 || b != 0),
        BinaryOp::Max => return same_kind(a.max(b)),
        BinaryOp::Min => return same_kind(a.min(b)),
        BinaryOp::Align => return same_kind(align_up(a, b)),
        BinaryOp::DataSegmentRelroEnd => return Ok(right),
        BinaryOp::DataSegmentAlign => {
            let dot = scope.dot()?;
            return Ok(Value::absolute(scope.data_segment_start(dot, a, b)));
        }
        BinaryOp::Divide | BinaryOp::Remainder if b == 0 => return Err(Problem::DivisionByZero(span)),
        BinaryOp::Divide => (a as i64).wrapping_div(b as i64) as u64,
        BinaryOp::Remainder => (a as i64).wrapping_rem(b as i64) as u64,
        BinaryOp::Add => a.wrapping_add(b),
        BinaryOp::Subtract => a.wrapping_sub(b),
        BinaryOp::Multiply => a.wrapping_mul(b),
        BinaryOp::ShiftLeft => a.wrapping_shl(b as u32),
        BinaryOp::ShiftRight => a.wrapping_shr(b as u32),
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
    };
    // Two addresses, or two numbers, give a plain value. An address and a number give an address.
    if (left.kind == Kind::Number) == (right.kind == Kind::Number) {
        Ok(plain(amount, scope))
    } else {
        same_kind(amount)
    }
}

impl Problem<'_> {
    pub fn diagnostic(self, sources: &Sources<'_>) -> Diagnostic {
        let about = |word: Word<'_>, before: &str, after: &str| {
            let message = format!("{before} `{}`{after}", demangle(word.text));
            Diagnostic::error(&SCRIPT_VALUE, message).at(sources.excerpt(word.span, ""))
        };
        match self {
            Self::UndefinedSymbol(word) => about(word, "undefined symbol", " referenced in expression")
                .help("define it in the script, in an object or with `--defsym`, or test it with `DEFINED`"),
            Self::UnknownSection(word) => about(word, "undefined section", " referenced in expression"),
            Self::UnknownRegion(word) => about(word, "there is no memory region", "").help("declare it in `MEMORY`"),
            Self::DivisionByZero(span) => {
                Diagnostic::error(&SCRIPT_VALUE, "division by zero").at(sources.excerpt(span, ""))
            }
            Self::Assertion(message, span) => {
                Diagnostic::error(&SCRIPT_ASSERTION, String::from_utf8_lossy(message.trim_ascii()))
                    .at(sources.excerpt(span, "this assertion fails"))
            }
            Self::TooEarly => Diagnostic::error(&SCRIPT_VALUE, "an address is used where a constant is needed"),
        }
    }
}
