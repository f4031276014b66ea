//! Prints names and types.
//!
//! A C++ declarator wraps around what it declares, as in `void (*f())(int)`, so a type is printed in a left and a right
//! part. A template parameter stands for an argument of the function that is being printed; an [`At`] says which.

use crate::tree::{CONST, Id, LVALUE, MAX_DEPTH, NOEXCEPT, Node, RESTRICT, RVALUE, Span, Tree, VOLATILE};

/// Substitutions let a short name expand exponentially.
const MAX_STEPS: u32 = 1 << 20;
const MAX_LENGTH: usize = 1 << 20;

/// A node, and the index in [`Printer::scopes`] of the arguments that its template parameters stand for.
#[derive(Clone, Copy)]
pub struct At {
    id: Id,
    scope: Option<u16>,
}

impl At {
    pub fn to(self, id: Id) -> Self {
        Self { id, ..self }
    }
}

pub struct Printer<'p> {
    mangled: &'p str,
    tree: &'p Tree,
    pub out: String,
    /// Lists of template arguments, each with the scope around it.
    scopes: Vec<(Span, Option<u16>)>,
    /// Template parameters seen behind a reference. A substitution repeats one in the scope of its first use.
    referenced: Vec<At>,
    /// The element of each pack that an expansion has reached.
    pack_index: usize,
    /// In a lambda's parameters, a template parameter is an `auto`.
    in_lambda: bool,
    /// Where a `, ` was last taken back, after which GNU does not part `>>`.
    retracted_at: usize,
    depth: u32,
    steps: u32,
}

pub fn print(mangled: &str, tree: &Tree, root: Id) -> Option<String> {
    let (out, scopes, referenced) = (String::with_capacity(4 * mangled.len()), Vec::new(), Vec::new());
    let mut printer = Printer {
        mangled,
        tree,
        out,
        scopes,
        referenced,
        pack_index: 0,
        in_lambda: false,
        retracted_at: 0,
        depth: 0,
        steps: 0,
    };
    printer.whole(At { id: root, scope: None })?;
    Some(printer.out)
}

impl<'p> Printer<'p> {
    pub fn node(&self, at: At) -> Node {
        self.tree.nodes[at.id as usize]
    }

    fn items(&self, list: Span) -> &'p [Id] {
        &self.tree.lists[list.range()]
    }

    #[inline]
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.out.push_str(text);
        self
    }

    pub fn source(&self, span: Span) -> Option<&'p str> {
        self.mangled.get(span.range())
    }

    /// Runs one level of the recursion.
    #[inline]
    fn nested<T>(&mut self, print: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        (self.depth, self.steps) = (self.depth + 1, self.steps + 1);
        let is_within_limits = self.depth < MAX_DEPTH && self.steps < MAX_STEPS && self.out.len() < MAX_LENGTH;
        let result = if is_within_limits { print(self) } else { None };
        self.depth -= 1;
        result
    }

    /// The argument for a template parameter, which may be a pack.
    fn argument(&self, at: At, index: u32) -> Option<At> {
        let (arguments, scope) = self.scopes[usize::from(at.scope?)];
        Some(At { id: *self.items(arguments).get(index as usize)?, scope })
    }

    /// Follows template parameters to what they stand for. Each step leaves a scope, so this ends.
    #[inline]
    fn resolve(&self, mut at: At) -> Option<At> {
        while let Node::TemplateParameter(index) = self.node(at)
            && !self.in_lambda
        {
            at = self.argument(at, index)?;
            if let Node::Pack(elements) = self.node(at) {
                at.id = *self.items(elements).get(self.pack_index)?;
            }
        }
        Some(at)
    }

    pub fn whole(&mut self, at: At) -> Option<&mut Self> {
        match self.node(at) {
            Node::Name(span) => self.out.push_str(self.source(span)?),
            Node::Fixed(text) | Node::Builtin(text, _) => self.out.push_str(text),
            _ if self.left(at, 0)? => self.right(at)?,
            _ => {}
        }
        Some(self)
    }

    /// Items with commas between them. Empty packs at the end leave no comma.
    pub fn list(&mut self, at: At, list: Span) -> Option<&mut Self> {
        let mut end = self.out.len();
        for (index, &item) in self.items(list).iter().enumerate() {
            let start = self.text(if index > 0 { ", " } else { "" }).out.len();
            if self.whole(at.to(item))?.out.len() > start {
                end = self.out.len();
            }
        }
        if end < self.out.len() {
            self.out.truncate(end);
            self.retracted_at = end;
        }
        Some(self)
    }

    /// What a pointer or reference leads to, and its sign. A reference to a reference collapses.
    fn target(&mut self, at: At) -> Option<(At, &'static str)> {
        match self.node(at) {
            Node::Reference { target, is_rvalue } => {
                let mut target = at.to(target);
                if matches!(self.node(target), Node::TemplateParameter(_)) && !self.in_lambda {
                    match self.referenced.iter().find(|seen| seen.id == target.id) {
                        Some(&seen) => target = seen,
                        None => self.referenced.push(target),
                    }
                }
                let target = self.resolve(target)?;
                Some(match self.node(target) {
                    Node::Reference { target: inner, is_rvalue: also } => {
                        (target.to(inner), if is_rvalue && also { "&&" } else { "&" })
                    }
                    _ => (target, if is_rvalue { "&&" } else { "&" }),
                })
            }
            Node::Pointer(target) => Some((at.to(target), "*")),
            Node::MemberPointer { member, .. } => Some((at.to(member), "::*")),
            _ => None,
        }
    }

    /// The opening parenthesis that a pointer to this type needs, if it does.
    fn opening(&mut self, at: At) -> Option<&'static str> {
        let at = self.resolve(at)?;
        match self.node(at) {
            Node::Function { .. } => Some("("),
            Node::Array { .. } => Some(" ("),
            Node::Qualified(inner, _) => self.nested(|printer| printer.opening(at.to(inner))),
            _ => Some(""),
        }
    }

    /// Prints the left part, and returns whether there is a right one. The caller will print the `outer` qualifiers.
    fn left(&mut self, at: At, outer: u8) -> Option<bool> {
        let at = self.resolve(at)?;
        self.nested(|printer| match printer.node(at) {
            Node::Qualified(inner, qualifiers) => {
                let has_right = printer.left(at.to(inner), outer | qualifiers)?;
                printer.qualifiers(qualifiers & !outer);
                Some(has_right)
            }
            node @ (Node::Pointer(_) | Node::Reference { .. } | Node::MemberPointer { .. }) => {
                let (target, sign) = printer.target(at)?;
                let has_right = printer.left(target, 0)?;
                let opening = if has_right { printer.opening(target)? } else { "" };
                let is_member = matches!(node, Node::MemberPointer { .. });
                let may_touch = if is_member { &[' '][..] } else { &[' ', '(', '*'] };
                if opening == "(" && !printer.out.ends_with(may_touch) || opening.is_empty() && is_member {
                    printer.text(" ");
                }
                printer.text(opening);
                if let Node::MemberPointer { class, .. } = node {
                    printer.whole(at.to(class))?;
                }
                printer.text(sign);
                Some(has_right)
            }
            Node::Function { result, .. } => {
                if let Some(result) = result
                    && !printer.left(at.to(result), 0)?
                {
                    printer.text(" ");
                }
                Some(true)
            }
            Node::Array { element, .. } => printer.left(at.to(element), outer).map(|_| true),
            _ => printer.name(at).map(|_| false),
        })
    }

    fn right(&mut self, at: At) -> Option<()> {
        let at = self.resolve(at)?;
        self.nested(|printer| match printer.node(at) {
            Node::Qualified(inner, _) => printer.right(at.to(inner)),
            Node::Pointer(_) | Node::Reference { .. } | Node::MemberPointer { .. } => {
                let (target, _) = printer.target(at)?;
                if !printer.opening(target)?.is_empty() {
                    printer.text(")");
                }
                printer.right(target)
            }
            Node::Function { result, parameters, qualifiers } => {
                printer.text("(").list(at, parameters)?.text(")").qualifiers(qualifiers);
                result.map_or(Some(()), |result| printer.right(at.to(result)))
            }
            Node::Array { length, element } => {
                printer.text(if printer.out.ends_with(']') { "[" } else { " [" });
                if let Some(length) = length {
                    printer.whole(at.to(length))?;
                }
                printer.text("]").right(at.to(element))
            }
            _ => Some(()),
        })
    }

    fn qualifiers(&mut self, qualifiers: u8) {
        for bit in [NOEXCEPT, CONST, VOLATILE, RESTRICT, LVALUE, RVALUE].into_iter().filter(|bit| qualifiers & bit != 0)
        {
            self.text(match bit {
                NOEXCEPT => " noexcept",
                CONST => " const",
                VOLATILE => " volatile",
                RESTRICT => " restrict",
                LVALUE => " &",
                _ => " &&",
            });
        }
    }

    /// Anything that is printed in one part.
    fn name(&mut self, at: At) -> Option<&mut Self> {
        Some(match self.node(at) {
            Node::Name(_) | Node::Fixed(_) | Node::Builtin(..) => self.whole(at)?,
            Node::Nested(scope, name) | Node::Local(scope, name) => {
                self.whole(at.to(scope))?.text("::").whole(at.to(name))?
            }
            Node::Template(name, arguments) => {
                let is_conversion = matches!(self.node(self.last_part(at.to(name))), Node::Conversion(_));
                let name = if is_conversion { self.enter(at, arguments)? } else { at }.to(name);
                let opening = if self.whole(name)?.out.ends_with('<') { " <" } else { "<" };
                self.text(opening).list(at, arguments)?;
                self.text(if self.out.ends_with('>') && self.retracted_at != self.out.len() { " >" } else { ">" })
            }
            Node::AbiTag(name, tag) => {
                self.source(tag).and_then(|tag| Some(self.whole(at.to(name))?.text("[abi:").text(tag).text("]")))?
            }
            Node::Clone(name, suffix) => {
                let suffix = self.source(suffix)?;
                self.whole(at.to(name))?.text(" [clone ").text(suffix).text("]")
            }
            Node::Structor(sign, class) => self.text(sign).whole(at.to(class))?,
            Node::Operator(spelling) => {
                let is_word = spelling.starts_with(|letter: char| letter.is_ascii_lowercase());
                self.text(if is_word { "operator " } else { "operator" }).text(spelling.trim_end())
            }
            Node::Conversion(target) => self.text("operator ").whole(at.to(target))?,
            Node::Lambda(parameters, index) => {
                let was_in_lambda = std::mem::replace(&mut self.in_lambda, true);
                self.text("{lambda(").list(at, parameters)?.in_lambda = was_in_lambda;
                self.text(&format!(")#{}}}", index + 1))
            }
            Node::Numbered(what, index) => self.text(&format!("{{{what}#{}}}", index + 1)),
            Node::TemplateParameter(index) => self.text(&format!("auto:{}", index + 1)),
            Node::Wrapped(before, inner, after) => self.text(before).whole(at.to(inner))?.text(after),
            Node::Joined(first, between, second) => self.whole(at.to(first))?.text(between).whole(at.to(second))?,
            Node::Encoding(name, function) => self.function(at.to(name), function)?,
            Node::Pack(elements) => self.list(at, elements)?,
            Node::Expansion(pattern) => self.expansion(at.to(pattern))?,
            _ => self.expression(at)?,
        })
    }

    fn last_part(&self, mut at: At) -> At {
        while let Node::Local(_, inner) | Node::Nested(_, inner) = self.node(at) {
            at.id = inner;
        }
        at
    }

    fn enter(&mut self, at: At, arguments: Span) -> Option<At> {
        self.scopes.push((arguments, at.scope));
        Some(At { id: at.id, scope: Some((self.scopes.len() - 1).try_into().ok()?) })
    }

    fn function(&mut self, name: At, function: Id) -> Option<&mut Self> {
        let function = match self.node(self.last_part(name)) {
            Node::Template(_, arguments) => self.enter(name, arguments)?.to(function),
            _ => name.to(function),
        };
        self.left(function, 0)?;
        self.whole(name)?.right(function)?;
        Some(self)
    }

    fn expansion(&mut self, pattern: At) -> Option<&mut Self> {
        let Some(length) = self.pack_length(pattern) else { return Some(self.operand(pattern)?.text("...")) };
        for index in 0..length {
            self.pack_index = index;
            self.text(if index > 0 { ", " } else { "" }).whole(pattern)?;
        }
        Some(self)
    }

    /// The length of the first pack that a pattern mentions.
    pub fn pack_length(&mut self, at: At) -> Option<usize> {
        let (parts, list) = match self.node(at) {
            Node::TemplateParameter(index) if !self.in_lambda => {
                let Node::Pack(elements) = self.node(self.argument(at, index)?) else { return None };
                return Some(elements.range().len());
            }
            Node::Nested(one, other)
            | Node::Local(one, other)
            | Node::Joined(one, _, other)
            | Node::Binary(one, _, other)
            | Node::Cast(one, other)
            | Node::NamedCast(_, one, other)
            | Node::MemberPointer { class: one, member: other } => ([Some(one), Some(other), None], Span::default()),
            Node::Qualified(inner, _)
            | Node::Pointer(inner)
            | Node::Reference { target: inner, .. }
            | Node::Wrapped(_, inner, _)
            | Node::Prefix(_, inner)
            | Node::Postfix(inner, _)
            | Node::Literal { kind: inner, .. } => ([Some(inner), None, None], Span::default()),
            Node::Conditional(test, yes, no) => ([test, yes, no].map(Some), Span::default()),
            Node::Array { length, element } => ([length, Some(element), None], Span::default()),
            Node::Template(head, list) | Node::Call(head, list) => ([Some(head), None, None], list),
            Node::Function { result: head, parameters: list, .. } | Node::Braces(head, list) => {
                ([head, None, None], list)
            }
            Node::Pack(list) => ([None; 3], list),
            _ => return None,
        };
        let mut parts = parts.into_iter().flatten().chain(self.items(list).iter().copied());
        self.nested(|printer| parts.find_map(|part| printer.pack_length(at.to(part))))
    }
}
