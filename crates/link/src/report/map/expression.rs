//! Script syntax as GNU ld prints it back: arithmetic on literals is done, and every operator has its parentheses.

use barelink_script::ast::{Assertion, Assignment, BinaryOp, Expr, InputRule, Order, Query, SortKey, UnaryOp, Word};
use barelink_script::eval::{Outcome, Problem, Scope, Settings, evaluate};

use super::sheet::Sheet;
use crate::bytes::Bytes;

/// A scope that knows nothing, which is enough for arithmetic on literals.
#[derive(Default)]
struct Literals(Settings);

impl Scope<'static> for Literals {
    type Section = ();

    fn current_section(&self) -> Option<()> {
        None
    }

    fn section_address(&self, (): ()) -> u64 {
        0
    }

    fn dot(&mut self) -> Result<u64, Problem<'static>> {
        Err(Problem::TooEarly)
    }

    fn symbol(&mut self, _: Word<'static>) -> Outcome<'static, ()> {
        Err(Problem::TooEarly)
    }

    fn query(&mut self, _: Query, _: Word<'static>) -> Outcome<'static, ()> {
        Err(Problem::TooEarly)
    }

    fn settings(&self) -> &Settings {
        &self.0
    }
}

fn is_literal(expr: &Expr) -> bool {
    match expr {
        Expr::Number(_) => true,
        Expr::Unary(UnaryOp::Negate | UnaryOp::Not | UnaryOp::Complement | UnaryOp::Log2Ceil, inner) => {
            is_literal(inner)
        }
        Expr::Binary(BinaryOp::Align | BinaryOp::DataSegmentAlign | BinaryOp::DataSegmentRelroEnd, ..) => false,
        // The right side first: in a long chain it is the short one.
        Expr::Binary(_, operands, _) => operands.iter().rev().all(is_literal),
        _ => false,
    }
}

pub fn literal(expr: &Expr<'static>) -> Option<u64> {
    is_literal(expr).then(|| evaluate(expr, &mut Literals::default()).ok()).flatten().map(|value| value.amount)
}

impl Sheet<'_> {
    pub fn assignment(&mut self, assignment: &Assignment<'static>) -> &mut Self {
        let [open, close] = if assignment.provide { ["PROVIDE (", ")"] } else { ["", ""] };
        self.put(open).put(assignment.target).put(" = ").expression(&assignment.value).put(close)
    }

    pub fn assertion(&mut self, assertion: &Assertion<'static>) -> &mut Self {
        self.put("ASSERT (").expression(&assertion.condition).put(", ").put(assertion.message).put(")")
    }

    pub fn expression(&mut self, expr: &Expr<'static>) -> &mut Self {
        if let Some(value) = literal(expr) {
            return self.number(value);
        }
        match expr {
            Expr::Number(value) => self.number(*value),
            Expr::Dot => self.put("."),
            Expr::Symbol(name) => self.put(name.text),
            Expr::Query(query, name) => self.put(query_name(*query)).put(" (").put(name.text).put(")"),
            Expr::SizeOfHeaders => self.put("SIZEOF_HEADERS"),
            Expr::MaxPageSize => self.put("CONSTANT (MAXPAGESIZE)"),
            Expr::CommonPageSize => self.put("CONSTANT (COMMONPAGESIZE)"),
            Expr::Unary(op, inner) => self.put(unary_name(*op)).put(" (").expression(inner).put(")"),
            Expr::Binary(op, operands, _) => {
                let ([left, right], name) = (&**operands, binary_name(*op));
                let [left, right] = if *op == BinaryOp::DataSegmentRelroEnd { [right, left] } else { [left, right] };
                if name.starts_with(char::is_alphabetic) {
                    self.put(name).put(" (").expression(left).put(", ").expression(right).put(")")
                } else {
                    self.put("(").expression(left).put(" ").put(name).put(" ").expression(right).put(")")
                }
            }
            Expr::Conditional(parts) => {
                self.expression(&parts[0]).put("?").expression(&parts[1]).put(":").expression(&parts[2])
            }
            Expr::SegmentStart(name, default) => {
                self.put("SEGMENT_START (\"").put(name.text).put("\", ").expression(default).put(")")
            }
            Expr::Assert(assertion) => self.assertion(assertion),
        }
    }

    /// `orders` has the order of each of the rule's section patterns that is shown.
    pub fn rule(&mut self, rule: &InputRule<'static>, orders: impl Iterator<Item = Order>) -> &mut Self {
        let by_name = rule.file_order.first.filter(|&key| key != SortKey::Never);
        self.exclusions(&rule.excluded_files);
        self.sorted(Order { first: by_name, ..rule.file_order }, |sheet| sheet.put(rule.file)).put("(");
        for (index, (pattern, order)) in rule.patterns.iter().zip(orders).enumerate() {
            self.put(if index > 0 { " " } else { "" });
            self.sorted(order, |sheet| sheet.exclusions(&pattern.excluded_files).put(pattern.glob));
        }
        self.put(")")
    }

    fn sorted(&mut self, order: Order, inner: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        let keys = [order.first, order.second].into_iter().flatten().map(|key| match key {
            SortKey::Name => "SORT_BY_NAME(",
            SortKey::Alignment => "SORT_BY_ALIGNMENT(",
            SortKey::InitPriority => "SORT_BY_INIT_PRIORITY(",
            SortKey::Never => "SORT_NONE(",
        });
        let mut depth = 0;
        for opening in keys.chain(order.reversed.then_some("REVERSE(")) {
            self.put(opening);
            depth += 1;
        }
        inner(self).put(&")))"[..depth])
    }

    fn exclusions(&mut self, files: &[Bytes]) -> &mut Self {
        for (index, file) in files.iter().rev().enumerate() {
            self.put(if index == 0 { "EXCLUDE_FILE(" } else { " " }).put(file);
        }
        self.put(if files.is_empty() { "" } else { ") " })
    }
}

fn query_name(query: Query) -> &'static str {
    match query {
        Query::Defined => "DEFINED",
        Query::Addr => "ADDR",
        Query::LoadAddr => "LOADADDR",
        Query::SizeOf => "SIZEOF",
        Query::AlignOf => "ALIGNOF",
        Query::Origin => "ORIGIN",
        Query::Length => "LENGTH",
    }
}

fn unary_name(op: UnaryOp) -> &'static str {
    match op {
        UnaryOp::Negate => "-",
        UnaryOp::Not => "!",
        UnaryOp::Complement => "~",
        UnaryOp::Absolute => "ABSOLUTE",
        UnaryOp::Align => "ALIGN",
        UnaryOp::Next => "NEXT",
        UnaryOp::Log2Ceil => "LOG2CEIL",
        UnaryOp::DataSegmentEnd => "DATA_SEGMENT_END",
    }
}

fn binary_name(op: BinaryOp) -> &'static str {
    match op {
        BinaryOp::Add => "+",
        BinaryOp::Subtract => "-",
        BinaryOp::Multiply => "*",
        BinaryOp::Divide => "/",
        BinaryOp::Remainder => "%",
        BinaryOp::ShiftLeft => "<<",
        BinaryOp::ShiftRight => ">>",
        BinaryOp::And => "&",
        BinaryOp::Or => "|",
        BinaryOp::Xor => "^",
        BinaryOp::Equal => "==",
        BinaryOp::NotEqual => "!=",
        BinaryOp::Less => "<",
        BinaryOp::LessOrEqual => "<=",
        BinaryOp::Greater => ">",
        BinaryOp::GreaterOrEqual => ">=",
        BinaryOp::LogicalAnd => "&&",
        BinaryOp::LogicalOr => "||",
        BinaryOp::Max => "MAX",
        BinaryOp::Min => "MIN",
        BinaryOp::Align => "ALIGN",
        BinaryOp::DataSegmentAlign => "DATA_SEGMENT_ALIGN",
        BinaryOp::DataSegmentRelroEnd => "DATA_SEGMENT_RELRO_END",
    }
}
