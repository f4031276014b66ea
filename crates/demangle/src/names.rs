//! The grammar of names: whole symbols, scopes, constructors, substitutions and template arguments.

use crate::tree::{Id, LVALUE, Node, Parser, RVALUE, Span};

impl Parser<'_> {
    /// Everything after `_Z`, with suffixes such as `.part.0`.
    pub fn symbol(&mut self) -> Option<Id> {
        let mut symbol = self.encoding()?;
        let is_suffix = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_');
        while self.peek() == b'.' && is_suffix(self.peek_two()[1]) {
            let start = self.at as u32;
            self.skip(1).take_while(is_suffix);
            while matches!(self.peek_two(), [b'.', b'0'..=b'9']) {
                self.skip(1).take_while(|byte| byte.is_ascii_digit());
            }
            symbol = self.add(Node::Clone(symbol, Span(start, self.at as u32)));
        }
        self.rest().is_empty().then_some(symbol)
    }

    pub fn encoding(&mut self) -> Option<Id> {
        self.nested(|parser| {
            if matches!(parser.peek(), b'T' | b'G') {
                return parser.special_name();
            }
            let (name, qualifiers) = parser.name()?;
            if matches!(parser.peek(), 0 | b'E') {
                return Some(name);
            }
            let result = if parser.has_result_type(name) { Some(parser.kind()?) } else { None };
            let parameters = parser.parameters()?;
            let function = parser.add(Node::Function { result, parameters, qualifiers });
            Some(parser.add(Node::Encoding(name, function)))
        })
    }

    /// Only templates mangle their result type, and not those that cannot have one.
    fn has_result_type(&self, mut name: Id) -> bool {
        let mut is_template = false;
        loop {
            match self.node(name) {
                Node::Local(_, inner) => name = inner,
                Node::Template(inner, _) if !is_template => (name, is_template) = (inner, true),
                Node::Nested(_, inner) if is_template => name = inner,
                Node::Structor(..) | Node::Conversion(_) => return false,
                _ => return is_template,
            }
        }
    }

    fn special_name(&mut self) -> Option<Id> {
        let code = self.peek_two();
        self.skip(2);
        let (title, subject) = match &code {
            b"TV" => ("vtable for ", self.kind()?),
            b"TT" => ("VTT for ", self.kind()?),
            b"TI" => ("typeinfo for ", self.kind()?),
            b"TS" => ("typeinfo name for ", self.kind()?),
            b"TH" => ("TLS init function for ", self.name()?.0),
            b"TW" => ("TLS wrapper function for ", self.name()?.0),
            b"TA" => ("template parameter object for ", self.template_argument()?),
            b"GV" => ("guard variable for ", self.name()?.0),
            b"GR" => ("reference temporary #0 for ", self.name()?.0),
            b"GT" if self.eat(b'n') => ("non-transaction clone for ", self.encoding()?),
            b"GT" => ("transaction clone for ", self.skip(1).encoding()?),
            b"Th" => ("non-virtual thunk to ", self.offsets(1)?.encoding()?),
            b"Tv" => ("virtual thunk to ", self.offsets(2)?.encoding()?),
            b"Tc" => {
                for _ in 0..2 {
                    let count = if self.peek() == b'v' { 2 } else { 1 };
                    self.skip(1).offsets(count)?;
                }
                ("covariant return thunk to ", self.encoding()?)
            }
            b"TC" => {
                let (derived, base) = (self.kind()?, self.offsets(1)?.kind()?);
                ("construction vtable for ", self.add(Node::Joined(base, "-in-", derived)))
            }
            _ => return None,
        };
        Some(self.add(Node::Wrapped(title, subject, "")))
    }

    /// Skips the adjustments of a thunk, which are not printed.
    fn offsets(&mut self, count: usize) -> Option<&mut Self> {
        for _ in 0..count {
            self.eat(b'n');
            self.number()?;
            self.expect(b'_')?;
        }
        Some(self)
    }

    /// A name, and the qualifiers that it gives to a member function.
    pub fn name(&mut self) -> Option<(Id, u8)> {
        let name = match self.peek_two() {
            [b'N', _] => return self.skip(1).nested_name(),
            [b'Z', _] => return self.skip(1).nested(Self::local_name),
            [b'S', b't'] => {
                let (scope, name) = (self.add(Node::Fixed("std")), self.skip(2).unqualified_name()?);
                self.add(Node::Nested(scope, name))
            }
            [b'S', _] => {
                let template = self.substitution(false)?;
                return Some((self.with_arguments(template)?, 0));
            }
            _ => self.unqualified_name()?,
        };
        if self.peek() == b'I' {
            self.remember(name);
        }
        Some((self.with_arguments(name)?, 0))
    }

    fn nested_name(&mut self) -> Option<(Id, u8)> {
        let mut qualifiers = self.qualifiers();
        qualifiers |= if self.eat(b'R') { LVALUE } else { u8::from(self.eat(b'O')) * RVALUE };
        Some((self.scopes(true)?, qualifiers))
    }

    /// Names joined by `::`, up to and including an `E`.
    pub fn scopes(&mut self, remembers: bool) -> Option<Id> {
        let mut path = None;
        while !self.eat(b'E') {
            let next = match (self.peek_two(), path) {
                ([b'S', _], None) => {
                    path = Some(self.substitution(true)?);
                    continue;
                }
                // The scope of a lambda in a member's initialiser.
                ([b'M', _], Some(_)) => {
                    self.skip(1);
                    continue;
                }
                ([b'I', _], Some(template)) => self.with_arguments(template)?,
                ([b'T', _], None) => self.template_parameter()?,
                ([b'D', b't' | b'T'], None) => self.kind()?,
                (_, None) => self.unqualified_name()?,
                (_, Some(scope)) => self.unqualified_name().map(|name| self.add(Node::Nested(scope, name)))?,
            };
            if remembers && self.peek() != b'E' {
                self.remember(next);
            }
            path = Some(next);
        }
        path
    }

    fn local_name(&mut self) -> Option<(Id, u8)> {
        let function = self.encoding()?;
        self.expect(b'E')?;
        if let Node::Encoding(_, kind) = self.node(function)
            && let Node::Function { result, .. } = &mut self.tree.nodes[kind as usize]
        {
            // It would read as the result type of what follows.
            *result = None;
        }
        let mut scope = function;
        if self.eat(b'd') {
            let argument = self.ordinal().map(|index| self.add(Node::Numbered("default arg", index)))?;
            scope = self.add(Node::Nested(function, argument));
        }
        let (entity, qualifiers) =
            if self.eat(b's') { (self.add(Node::Fixed("string literal")), 0) } else { self.name()? };
        self.skip_discriminator();
        Some((self.add(Node::Local(scope, entity)), qualifiers))
    }

    fn skip_discriminator(&mut self) {
        if self.eat(b'_') {
            let is_long = self.eat(b'_');
            if self.number().is_some_and(|number| is_long && number >= 10) {
                self.eat(b'_');
            }
        }
    }

    pub fn unqualified_name(&mut self) -> Option<Id> {
        let mut name = match self.peek_two() {
            [b'0'..=b'9', _] => self.identifier()?,
            [b'L', _] => self.skip(1).identifier().inspect(|_| self.skip_discriminator())?,
            [b'C', b'1'..=b'5'] => self.skip(2).last_name.map(|class| self.add(Node::Structor("", class)))?,
            [b'C', b'I'] => self.skip(3).kind().and(self.last_name).map(|class| self.add(Node::Structor("", class)))?,
            [b'D', b'0'..=b'5'] => self.skip(2).last_name.map(|class| self.add(Node::Structor("~", class)))?,
            [b'U', b't'] => {
                let unnamed = self.skip(2).ordinal().map(|index| self.add(Node::Numbered("unnamed type", index)))?;
                self.remember(unnamed)
            }
            [b'U', b'l'] => {
                let parameters = self.skip(2).parameters()?;
                self.expect(b'E')?;
                self.ordinal().map(|index| self.add(Node::Lambda(parameters, index)))?
            }
            [b'D', b'C'] => {
                let names = self.skip(2).closed_list(Self::identifier).map(|names| self.add(Node::Pack(names)))?;
                self.add(Node::Wrapped("[", names, "]"))
            }
            [b'o', b'n'] => self.skip(2).operator_name()?,
            _ => self.operator_name()?,
        };
        while self.eat(b'B') {
            name = self.counted_text().map(|tag| self.add(Node::AbiTag(name, tag)))?;
        }
        Some(name)
    }

    fn operator_name(&mut self) -> Option<Id> {
        let node = match &self.peek_two() {
            b"cv" => {
                let was_in_conversion = std::mem::replace(&mut self.in_conversion, true);
                let target = self.skip(2).kind();
                self.in_conversion = was_in_conversion;
                Node::Conversion(target?)
            }
            b"li" => Node::Wrapped("operator\"\" ", self.skip(2).identifier()?, ""),
            code => {
                self.skip(2);
                Node::Operator(crate::expressions::operator(*code)?.0)
            }
        };
        Some(self.add(node))
    }

    fn counted_text(&mut self) -> Option<Span> {
        let length = self.number().filter(|&length| length > 0 && length as usize <= self.rest().len())?;
        let start = self.at as u32;
        self.skip(length as usize);
        Some(Span(start, start + length))
    }

    pub fn identifier(&mut self) -> Option<Id> {
        let is_anonymous = matches!(self.rest(), [_, _, b'_', b'G', ..]) && self.rest()[2..].starts_with(b"_GLOBAL__N");
        let text = self.counted_text()?;
        self.last_name =
            Some(self.add(if is_anonymous { Node::Fixed("(anonymous namespace)") } else { Node::Name(text) }));
        self.last_name
    }

    /// A constructor of an abbreviated class spells that class out, but only where it `is_scope`.
    pub fn substitution(&mut self, is_scope: bool) -> Option<Id> {
        let (short, full, class) = match self.skip(1).peek() {
            b't' => ("std", "std", ""),
            b'a' => ("std::allocator", "std::allocator", "allocator"),
            b'b' => ("std::basic_string", "std::basic_string", "basic_string"),
            b's' => (
                "std::string",
                "std::basic_string<char, std::char_traits<char>, std::allocator<char> >",
                "basic_string",
            ),
            b'i' => ("std::istream", "std::basic_istream<char, std::char_traits<char> >", "basic_istream"),
            b'o' => ("std::ostream", "std::basic_ostream<char, std::char_traits<char> >", "basic_ostream"),
            b'd' => ("std::iostream", "std::basic_iostream<char, std::char_traits<char> >", "basic_iostream"),
            _ => {
                let mut number = None;
                while !self.eat(b'_') {
                    let digit = char::from(self.peek()).to_digit(36)? as usize;
                    number = Some(number.unwrap_or(0usize).checked_mul(36).filter(|&it| it < 1 << 24)? + digit);
                    self.skip(1);
                }
                return self.tree.substitutions.get(number.map_or(0, |number| number + 1)).copied();
            }
        };
        let is_spelled_out = matches!(self.skip(1).peek(), b'C' | b'D') && is_scope;
        if !class.is_empty() {
            self.last_name = Some(self.add(Node::Fixed(class)));
        }
        Some(self.add(Node::Fixed(if is_spelled_out { full } else { short })))
    }

    /// `template`, with the arguments that follow it if any do.
    pub fn with_arguments(&mut self, template: Id) -> Option<Id> {
        if !self.eat(b'I') {
            return Some(template);
        }
        let outer = (self.last_name, std::mem::take(&mut self.in_conversion));
        let arguments = self.closed_list(Self::template_argument)?;
        (self.last_name, self.in_conversion) = outer;
        Some(self.add(Node::Template(template, arguments)))
    }

    pub fn template_argument(&mut self) -> Option<Id> {
        match self.peek() {
            b'X' => self.skip(1).expression().filter(|_| self.eat(b'E')),
            b'L' => self.expression(),
            b'I' | b'J' => {
                let arguments = self.skip(1).nested(|parser| parser.closed_list(Self::template_argument))?;
                Some(self.add(Node::Pack(arguments)))
            }
            _ => self.kind(),
        }
    }

    pub fn template_parameter(&mut self) -> Option<Id> {
        self.skip(1).ordinal().map(|index| self.add(Node::TemplateParameter(index)))
    }
}
