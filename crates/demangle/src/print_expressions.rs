//! Prints expressions. GNU ignores precedence, and puts every operand that is not a plain name in parentheses.

use crate::print::{At, Printer};
use crate::tree::{Node, Span};

impl Printer<'_> {
    pub fn expression(&mut self, at: At) -> Option<&mut Self> {
        Some(match self.node(at) {
            Node::Literal { kind, digits } => self.literal(at.to(kind), digits)?,
            Node::Prefix(operator, operand) => {
                let operand = match self.node(at.to(operand)) {
                    // The address of a member function is printed without its parameters.
                    Node::Encoding(name, function)
                        if operator == "&"
                            && matches!(self.node(at.to(name)), Node::Nested(..))
                            && matches!(self.node(at.to(function)), Node::Function { qualifiers: 0, .. }) =>
                    {
                        name
                    }
                    _ => operand,
                };
                self.text(operator).operand(at.to(operand))?
            }
            Node::Postfix(operand, operator) => self.operand(at.to(operand))?.text(operator),
            Node::Binary(array, "[]", index) => self.operand(at.to(array))?.text("[").whole(at.to(index))?.text("]"),
            // Without them, the `>` would close the template's arguments.
            Node::Binary(left, ">", right) => {
                self.text("(").operand(at.to(left))?.text(">").operand(at.to(right))?.text(")")
            }
            Node::Binary(left, operator, right) => self.operand(at.to(left))?.text(operator).operand(at.to(right))?,
            Node::Conditional(test, yes, no) => {
                self.operand(at.to(test))?.text("?").operand(at.to(yes))?.text(" : ").operand(at.to(no))?
            }
            Node::Call(callee, arguments) => {
                let callee = if let Node::Encoding(name, _) = self.node(at.to(callee)) { name } else { callee };
                self.operand(at.to(callee))?.text("(").list(at, arguments)?.text(")")
            }
            Node::Cast(kind, operand) => self.text("(").whole(at.to(kind))?.text(")").operand(at.to(operand))?,
            Node::NamedCast(cast, kind, operand) => {
                self.text(cast).whole(at.to(kind))?.text(">(").whole(at.to(operand))?.text(")")
            }
            Node::Braces(Some(kind), items) => self.whole(at.to(kind))?.text("{").list(at, items)?.text("}"),
            Node::Braces(None, items) => self.text("{").list(at, items)?.text("}"),
            Node::PackSize(pack) => {
                let length = self.pack_length(at.to(pack)).unwrap_or(0);
                self.text(&length.to_string())
            }
            _ => return None,
        })
    }

    pub fn operand(&mut self, at: At) -> Option<&mut Self> {
        match self.node(at) {
            Node::Name(_) | Node::Fixed("this") | Node::Nested(..) | Node::Braces(..) | Node::Numbered("parm", _) => {
                self.whole(at)
            }
            _ => Some(self.text("(").whole(at)?.text(")")),
        }
    }

    fn literal(&mut self, kind: At, digits: Span) -> Option<&mut Self> {
        let digits = self.source(digits)?;
        let (sign, digits) = digits.strip_prefix('n').map_or(("", digits), |digits| ("-", digits));
        let letter = if let Node::Builtin(_, letter) = self.node(kind) { letter } else { 0 };
        let suffix = match (letter, sign, digits) {
            (b'b', "", "0") => return Some(self.text("false")),
            (b'b', "", "1") => return Some(self.text("true")),
            (b'i', ..) => "",
            (b'j', ..) => "u",
            (b'l', ..) => "l",
            (b'm', ..) => "ul",
            (b'x', ..) => "ll",
            (b'y', ..) => "ull",
            // A floating-point value is given as its bits.
            (b'f' | b'd' | b'e' | b'g', ..) => {
                return Some(self.text("(").whole(kind)?.text(")[").text(digits).text("]"));
            }
            _ => return Some(self.text("(").whole(kind)?.text(")").text(sign).text(digits)),
        };
        Some(self.text(sign).text(digits).text(suffix))
    }
}
