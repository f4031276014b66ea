//! The grammar of types. (`kind` stands in for the reserved word.)

use crate::tree::{CONST, Id, LVALUE, NOEXCEPT, Node, Parser, RESTRICT, RVALUE, Span, VOLATILE};

fn builtin(code: [u8; 2]) -> Option<&'static str> {
    Some(match code {
        [b'v', _] => "void",
        [b'b', _] => "bool",
        [b'c', _] => "char",
        [b'a', _] => "signed char",
        [b'h', _] => "unsigned char",
        [b'w', _] => "wchar_t",
        [b's', _] => "short",
        [b't', _] => "unsigned short",
        [b'i', _] => "int",
        [b'j', _] => "unsigned int",
        [b'l', _] => "long",
        [b'm', _] => "unsigned long",
        [b'x', _] => "long long",
        [b'y', _] => "unsigned long long",
        [b'n', _] => "__int128",
        [b'o', _] => "unsigned __int128",
        [b'f', _] => "float",
        [b'd', _] => "double",
        [b'e', _] => "long double",
        [b'g', _] => "__float128",
        [b'z', _] => "...",
        [b'D', b'u'] => "char8_t",
        [b'D', b's'] => "char16_t",
        [b'D', b'i'] => "char32_t",
        [b'D', b'h'] => "half",
        [b'D', b'f'] => "decimal32",
        [b'D', b'd'] => "decimal64",
        [b'D', b'e'] => "decimal128",
        [b'D', b'a'] => "auto",
        [b'D', b'c'] => "decltype(auto)",
        [b'D', b'n'] => "decltype(nullptr)",
        _ => return None,
    })
}

impl Parser<'_> {
    pub fn kind(&mut self) -> Option<Id> {
        let code = self.peek_two();
        match builtin(code) {
            Some(name) if code[0] == b'D' => Some(self.skip(2).add(Node::Builtin(name, 0))),
            Some(name) => Some(self.skip(1).add(Node::Builtin(name, code[0]))),
            None => self.nested(Self::compound),
        }
    }

    /// Any type but a built-in one. Each becomes a substitution, unless it is one already.
    fn compound(&mut self) -> Option<Id> {
        let node = match self.peek_two() {
            [b'r' | b'V' | b'K' | b'F', _] | [b'D', b'o'] => match self.qualifiers() {
                qualifiers if self.eat(b'F') => self.function(qualifiers)?,
                qualifiers => Node::Qualified(self.kind()?, qualifiers),
            },
            [b'P', _] => Node::Pointer(self.skip(1).kind()?),
            [sign @ (b'R' | b'O'), _] => Node::Reference { target: self.skip(1).kind()?, is_rvalue: sign == b'O' },
            [b'C', _] => Node::Wrapped("", self.skip(1).kind()?, " _Complex"),
            [b'M', _] => Node::MemberPointer { class: self.skip(1).kind()?, member: self.kind()? },
            [b'A', b'_'] => Node::Array { length: None, element: self.skip(2).kind()? },
            [b'A', _] => Node::Array { length: Some(self.skip(1).length()?), element: self.kind()? },
            [b'D', b'v'] => {
                let length = self.skip(2).length().map(|length| self.add(Node::Wrapped("__vector(", length, ")")))?;
                Node::Joined(self.kind()?, " ", length)
            }
            [b'D', b'F'] => return self.skip(2).length().map(|bits| self.add(Node::Wrapped("_Float", bits, ""))),
            [b'D', b'p'] => Node::Expansion(self.skip(2).kind()?),
            [b'D', b't' | b'T'] => {
                Node::Wrapped("decltype (", self.skip(2).expression().filter(|_| self.eat(b'E'))?, ")")
            }
            [b'U', b'0'..=b'9'] => {
                let qualifier = self.skip(1).identifier().and_then(|name| self.with_arguments(name))?;
                Node::Joined(self.kind()?, " ", qualifier)
            }
            [b'u', _] => self.skip(1).identifier().map(|name| self.node(name))?,
            [b'T', _] => {
                let parameter = self.template_parameter().map(|parameter| self.remember(parameter))?;
                if self.peek() != b'I' || self.in_conversion {
                    return Some(parameter);
                }
                return self.with_arguments(parameter).map(|id| self.remember(id));
            }
            [b'S', second] if second != b't' => {
                let known = self.substitution(false)?;
                return self.with_arguments(known).map(|id| if id == known { id } else { self.remember(id) });
            }
            [b'0'..=b'9' | b'N' | b'Z' | b'S' | b'L' | b'U', _] => {
                return self.name().map(|(name, _)| self.remember(name));
            }
            _ => return None,
        };
        let id = self.add(node);
        Some(self.remember(id))
    }

    /// A number or an expression, and the `_` after it.
    fn length(&mut self) -> Option<Id> {
        let digits = self.take_while(|byte| byte.is_ascii_digit());
        let length = if digits.range().is_empty() { self.expression()? } else { self.add(Node::Name(digits)) };
        self.expect(b'_').map(|()| length)
    }

    pub fn qualifiers(&mut self) -> u8 {
        let mut qualifiers = 0;
        loop {
            let (qualifier, size) = match self.peek_two() {
                [b'r', _] => (RESTRICT, 1),
                [b'V', _] => (VOLATILE, 1),
                [b'K', _] => (CONST, 1),
                [b'D', b'o'] => (NOEXCEPT, 2),
                _ => return qualifiers,
            };
            qualifiers |= qualifier;
            self.skip(size);
        }
    }

    fn function(&mut self, mut qualifiers: u8) -> Option<Node> {
        // `extern "C"` is not printed.
        self.eat(b'Y');
        let (result, parameters) = (Some(self.kind()?), self.parameters()?);
        qualifiers |= if self.eat(b'R') { LVALUE } else { u8::from(self.eat(b'O')) * RVALUE };
        self.expect(b'E').map(|()| Node::Function { result, parameters, qualifiers })
    }

    pub fn parameters(&mut self) -> Option<Span> {
        let is_end = |parser: &Self| matches!(parser.peek_two(), [0 | b'E' | b'.', _] | [b'R' | b'O', b'E']);
        let list = self.list(is_end, Self::kind)?;
        match self.tree.lists[list.range()] {
            [] => None,
            [only] if matches!(self.node(only), Node::Builtin(_, b'v')) => Some(Span::default()),
            _ => Some(list),
        }
    }
}
