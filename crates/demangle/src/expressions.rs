//! The grammar of expressions, which appear in template arguments and `decltype`.

use crate::tree::{Id, Node, Parser};

/// An operator's spelling and its number of operands.
pub fn operator(code: [u8; 2]) -> Option<(&'static str, u8)> {
    // Each entry is the code, the number of operands and the spelling.
    const ALL: &str = "aS2=|cl0()|ix2[]|ls2<<|rs2>>|eq2==|ne2!=|lt2<|gt2>|le2<=|ge2>=|ss2<=>|nt1!|aa2&&|pl2+|mi2-|\
        ml2*|dv2/|rm2%|an2&|eo2^|pL2+=|mI2-=|mL2*=|dV2/=|rM2%=|aN2&=|eO2^=|lS2<<=|rS2>>=|ps1+|ng1-|ad1&|de1*|co1~|\
        pp1++|mm1--|cm2,|pm2->*|pt2->|dt2.|ds2.*|qu3?|nw0new|na0new[]|dl1delete |da1delete[] |aw1co_await |\
        sz1sizeof |az1alignof |tw1throw ";
    match &code {
        b"or" => Some(("|", 2)),
        b"oo" => Some(("||", 2)),
        b"oR" => Some(("|=", 2)),
        _ => ALL
            .split('|')
            .find(|entry| entry.as_bytes()[..2] == code)
            .map(|entry| (&entry[3..], entry.as_bytes()[2] - b'0')),
    }
}

impl Parser<'_> {
    pub fn expression(&mut self) -> Option<Id> {
        self.nested(|parser| match parser.peek_two() {
            [b'L', _] => parser.skip(1).literal().filter(|_| parser.eat(b'E')),
            [b'T', _] => parser.template_parameter(),
            [b'0'..=b'9', _] | [b'o', b'n'] => parser.simple_name(),
            [b's', b'r'] => parser.skip(2).scoped_name(),
            code => parser.skip(2).operation(code).map(|node| parser.add(node)),
        })
    }

    fn literal(&mut self) -> Option<Id> {
        self.eat(b'_');
        if self.eat(b'Z') {
            return self.encoding();
        }
        let (kind, digits) = (self.kind()?, self.take_while(|byte| byte != b'E'));
        Some(if digits.range().is_empty() { kind } else { self.add(Node::Literal { kind, digits }) })
    }

    fn simple_name(&mut self) -> Option<Id> {
        let name = self.unqualified_name()?;
        self.with_arguments(name)
    }

    /// `A::b`. Clang closes a scope that starts with an identifier by an `E`; GCC gives just a type.
    fn scoped_name(&mut self) -> Option<Id> {
        let is_closed = self.peek().is_ascii_digit() && self.closes_scopes;
        self.has_closed_scopes |= is_closed;
        let scope = if is_closed { self.scopes(false)? } else { self.kind()? };
        let name = self.unqualified_name().map(|name| self.add(Node::Nested(scope, name)))?;
        self.with_arguments(name)
    }

    fn operation(&mut self, code: [u8; 2]) -> Option<Node> {
        Some(match &code {
            b"fp" if self.eat(b'T') => Node::Fixed("this"),
            b"fp" => Node::Numbered("parm", self.ordinal()?),
            b"sp" => Node::Expansion(self.expression()?),
            b"sZ" => Node::PackSize(self.expression()?),
            b"st" => Node::Wrapped("sizeof (", self.kind()?, ")"),
            b"at" => Node::Prefix("alignof ", self.kind()?),
            b"gs" => Node::Wrapped("::", self.expression()?, ""),
            b"tr" => Node::Wrapped("", self.add(Node::Fixed("throw")), ""),
            b"il" => Node::Braces(None, self.closed_list(Self::expression)?),
            b"tl" => Node::Braces(Some(self.kind()?), self.closed_list(Self::expression)?),
            b"cl" => Node::Call(self.expression()?, self.closed_list(Self::expression)?),
            b"cv" => {
                let kind = self.kind()?;
                Node::Cast(kind, if self.eat(b'_') { self.expression_list()? } else { self.expression()? })
            }
            b"sc" => Node::NamedCast("static_cast<", self.kind()?, self.expression()?),
            b"dc" => Node::NamedCast("dynamic_cast<", self.kind()?, self.expression()?),
            b"cc" => Node::NamedCast("const_cast<", self.kind()?, self.expression()?),
            b"rc" => Node::NamedCast("reinterpret_cast<", self.kind()?, self.expression()?),
            b"nw" | b"na" => self.new_expression()?,
            b"pp" | b"mm" if !self.eat(b'_') => Node::Postfix(self.expression()?, operator(code)?.0),
            _ => match operator(code)? {
                (spelling, 1) => Node::Prefix(spelling, self.expression()?),
                (spelling, 2) => Node::Binary(self.expression()?, spelling, self.expression()?),
                _ => Node::Conditional(self.expression()?, self.expression()?, self.expression()?),
            },
        })
    }

    fn expression_list(&mut self) -> Option<Id> {
        self.closed_list(Self::expression).map(|list| self.add(Node::Pack(list)))
    }

    /// `new (PLACE) TYPE(ARGUMENTS)`
    fn new_expression(&mut self) -> Option<Node> {
        let place = self.list(|parser| parser.peek() == b'_', Self::expression)?;
        let mut made = self.skip(1).kind()?;
        if !self.eat(b'E') {
            let initialiser = match &self.peek_two() {
                b"pi" => self.skip(2).expression_list().map(|list| self.add(Node::Wrapped("(", list, ")")))?,
                _ => self.expression()?,
            };
            made = self.add(Node::Joined(made, "", initialiser));
        }
        if place.range().is_empty() {
            return Some(Node::Wrapped("new ", made, ""));
        }
        let place = self.add(Node::Pack(place));
        Some(Node::Wrapped("new (", self.add(Node::Joined(place, ") ", made)), ""))
    }
}
