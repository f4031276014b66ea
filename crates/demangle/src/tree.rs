//! The syntax tree of a mangled name, and the cursor that the three parts of the grammar share.

/// Real names nest a few dozen levels deep.
pub const MAX_DEPTH: u32 = 256;

pub const CONST: u8 = 1;
pub const VOLATILE: u8 = 2;
pub const RESTRICT: u8 = 4;
pub const LVALUE: u8 = 8;
pub const RVALUE: u8 = 16;
pub const NOEXCEPT: u8 = 32;

pub type Id = u32;

/// A range of the mangled name, or of [`Tree::lists`].
#[derive(Clone, Copy, Default)]
pub struct Span(pub u32, pub u32);

impl Span {
    pub fn range(self) -> std::ops::Range<usize> {
        self.0 as usize..self.1 as usize
    }
}

#[derive(Clone, Copy)]
pub enum Node {
    Name(Span),
    Fixed(&'static str),
    /// With its letter in the mangling, or 0.
    Builtin(&'static str, u8),
    Nested(Id, Id),
    /// A function, and something declared in it.
    Local(Id, Id),
    Template(Id, Span),
    AbiTag(Id, Span),
    /// The class's own name, and `~` for a destructor.
    Structor(&'static str, Id),
    Operator(&'static str),
    Conversion(Id),
    Lambda(Span, u32),
    /// Such as `{unnamed type#1}`.
    Numbered(&'static str, u32),
    /// Fixed text before and after.
    Wrapped(&'static str, Id, &'static str),
    /// Fixed text between.
    Joined(Id, &'static str, Id),
    Clone(Id, Span),
    /// A function's name and type.
    Encoding(Id, Id),

    Function {
        result: Option<Id>,
        parameters: Span,
        qualifiers: u8,
    },
    Qualified(Id, u8),
    Pointer(Id),
    Reference {
        target: Id,
        is_rvalue: bool,
    },
    MemberPointer {
        class: Id,
        member: Id,
    },
    Array {
        length: Option<Id>,
        element: Id,
    },
    TemplateParameter(u32),
    Pack(Span),
    Expansion(Id),

    Literal {
        kind: Id,
        digits: Span,
    },
    Prefix(&'static str, Id),
    Postfix(Id, &'static str),
    Binary(Id, &'static str, Id),
    Conditional(Id, Id, Id),
    Call(Id, Span),
    /// `(TYPE)(LIST)`
    Cast(Id, Id),
    NamedCast(&'static str, Id, Id),
    Braces(Option<Id>, Span),
    PackSize(Id),
}

#[derive(Default)]
pub struct Tree {
    pub nodes: Vec<Node>,
    pub lists: Vec<Id>,
    /// What `S_`, `S0_` and so on stand for.
    pub substitutions: Vec<Id>,
    /// The items of the lists that are still open.
    pending: Vec<Id>,
}

pub struct Parser<'p> {
    input: &'p [u8],
    pub at: usize,
    pub tree: &'p mut Tree,
    depth: u32,
    /// The last identifier, which a constructor or destructor repeats.
    pub last_name: Option<Id>,
    /// In `operator T<int>`, the arguments are the operator's and not those of `T`.
    pub in_conversion: bool,
    /// Which way to read a scope in an expression, and whether that has mattered. Only the whole name can tell.
    pub closes_scopes: bool,
    pub has_closed_scopes: bool,
}

impl<'p> Parser<'p> {
    pub fn new(mangled: &'p str, tree: &'p mut Tree, closes_scopes: bool) -> Self {
        tree.nodes.clear();
        tree.lists.clear();
        tree.substitutions.clear();
        tree.pending.clear();
        let (input, last_name) = (mangled.as_bytes(), None);
        Self { input, at: 2, tree, depth: 0, last_name, in_conversion: false, closes_scopes, has_closed_scopes: false }
    }

    pub fn rest(&self) -> &'p [u8] {
        self.input.get(self.at..).unwrap_or_default()
    }

    /// 0 at the end.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.input.get(self.at).copied().unwrap_or(0)
    }

    #[inline]
    pub fn peek_two(&self) -> [u8; 2] {
        [self.peek(), self.input.get(self.at + 1).copied().unwrap_or(0)]
    }

    #[inline]
    pub fn skip(&mut self, count: usize) -> &mut Self {
        self.at += count;
        self
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let is_there = self.peek() == byte;
        self.at += usize::from(is_there);
        is_there
    }

    pub fn expect(&mut self, byte: u8) -> Option<()> {
        self.eat(byte).then_some(())
    }

    pub fn take_while(&mut self, test: impl Fn(u8) -> bool) -> Span {
        let start = self.at;
        self.at += self.rest().iter().take_while(|&&byte| test(byte)).count();
        Span(start as u32, self.at as u32)
    }

    pub fn number(&mut self) -> Option<u32> {
        let (start, mut value) = (self.at, 0u32);
        while self.peek().is_ascii_digit() {
            value = value.checked_mul(10)?.checked_add(u32::from(self.peek() - b'0'))?;
            self.at += 1;
        }
        (self.at > start).then_some(value)
    }

    /// 0 for `_`, 1 for `0_`, and so on.
    pub fn ordinal(&mut self) -> Option<u32> {
        let value = if self.peek() == b'_' { 0 } else { self.number().filter(|&value| value < 1 << 30)? + 1 };
        self.expect(b'_').map(|()| value)
    }

    #[inline]
    pub fn add(&mut self, node: Node) -> Id {
        self.tree.nodes.push(node);
        self.tree.nodes.len() as Id - 1
    }

    pub fn node(&self, id: Id) -> Node {
        self.tree.nodes[id as usize]
    }

    /// Makes a node available to later substitutions.
    pub fn remember(&mut self, id: Id) -> Id {
        self.tree.substitutions.push(id);
        id
    }

    /// Runs one level of the recursive descent.
    #[inline]
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let result = if self.depth < MAX_DEPTH { parse(self) } else { None };
        self.depth -= 1;
        result
    }

    pub fn list(&mut self, is_end: impl Fn(&Self) -> bool, item: impl Fn(&mut Self) -> Option<Id>) -> Option<Span> {
        let first = self.tree.pending.len();
        while !is_end(self) {
            let id = item(self)?;
            self.tree.pending.push(id);
        }
        let start = self.tree.lists.len() as u32;
        self.tree.lists.extend(self.tree.pending.drain(first..));
        Some(Span(start, self.tree.lists.len() as u32))
    }

    /// Items up to and including an `E`.
    pub fn closed_list(&mut self, item: impl Fn(&mut Self) -> Option<Id>) -> Option<Span> {
        let list = self.list(|parser| parser.peek() == b'E', item)?;
        self.expect(b'E').map(|()| list)
    }
}
