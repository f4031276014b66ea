//! Input section descriptions: file and section patterns, with `KEEP`, sorting and exclusions.

use barelink_diag::Result;

use super::Parser;
use crate::ast::{InputRule, Order, SectionPattern, SortKey};
use crate::cursor::Context;

const SORTS: [(&str, SortKey); 5] = [
    ("SORT", SortKey::Name),
    ("SORT_BY_NAME", SortKey::Name),
    ("SORT_BY_ALIGNMENT", SortKey::Alignment),
    ("SORT_BY_INIT_PRIORITY", SortKey::InitPriority),
    ("SORT_NONE", SortKey::Never),
];
const SECTION_FLAGS: [(&str, u64); 13] = [
    ("SHF_WRITE", 0x1),
    ("SHF_ALLOC", 0x2),
    ("SHF_EXECINSTR", 0x4),
    ("SHF_MERGE", 0x10),
    ("SHF_STRINGS", 0x20),
    ("SHF_INFO_LINK", 0x40),
    ("SHF_LINK_ORDER", 0x80),
    ("SHF_OS_NONCONFORMING", 0x100),
    ("SHF_GROUP", 0x200),
    ("SHF_TLS", 0x400),
    ("SHF_MASKOS", 0x0ff0_0000),
    ("SHF_ARM_PURECODE", 0x2000_0000),
    ("SHF_EXCLUDE", 0x8000_0000),
];

impl<'a> Parser<'_, 'a> {
    pub(super) fn input_rule(&mut self) -> Result<InputRule<'a>> {
        let start = self.cursor.position();
        if self.cursor.sees("//") {
            // GNU ld reads `//*(.text)` as a rule for files that do not exist.
            let complaint = self.expected("a file pattern");
            if !crate::has_wildcard(self.cursor.peek_name(Context::Pattern)) {
                return Err(complaint);
            }
            self.tolerate(complaint);
        }
        let mut rule = InputRule { keep: self.cursor.eat_call("KEEP"), ..InputRule::default() };
        if self.cursor.eat_call("INPUT_SECTION_FLAGS") {
            self.closed(|parser| parser.section_flags(&mut rule))?;
        }
        // `[ .text .data ]` is an old spelling of `*(.text .data)`.
        let is_bracketed = self.cursor.peek_name(Context::Pattern) == b"[";
        let file = match is_bracketed {
            true => SectionPattern { glob: b"*", ..SectionPattern::default() },
            false => self.pattern("a file pattern, an assignment or `}`")?,
        };
        if matches!(file.order.first, Some(SortKey::Alignment | SortKey::InitPriority)) {
            return Err(self.error_at(self.cursor.span_from(start), "files can be sorted only by name"));
        }
        (rule.file, rule.file_order, rule.excluded_files) = (file.glob, file.order, file.excluded_files);
        let (opening, closing) = if is_bracketed { ("[", "]") } else { ("(", ")") };
        if self.cursor.eat(opening) {
            while !self.cursor.eat(closing) {
                rule.patterns.push(self.pattern("a section pattern or `)`")?);
                self.cursor.eat(",");
            }
        } else {
            rule.patterns.push(SectionPattern { glob: b"*", ..SectionPattern::default() });
        }
        if rule.keep {
            self.expect(")")?;
        }
        rule.span = self.cursor.span_from(start);
        Ok(rule)
    }

    fn section_flags(&mut self, rule: &mut InputRule<'a>) -> Result<()> {
        loop {
            let set = if self.cursor.eat("!") { &mut rule.forbidden_flags } else { &mut rule.required_flags };
            let flag = SECTION_FLAGS.iter().find(|(name, _)| self.cursor.eat_keyword(name));
            *set |= flag.ok_or_else(|| self.expected("a section flag such as `SHF_ALLOC`"))?.1;
            if !self.cursor.eat("&") {
                return Ok(());
            }
        }
    }

    /// A wildcard with what may surround it. Files and sections share this form.
    fn pattern(&mut self, what: &str) -> Result<SectionPattern<'a>> {
        let (mut order, mut open) = (Order::default(), 0);
        loop {
            let here = self.cursor.here();
            if self.cursor.eat_call("REVERSE") {
                order.reversed = true;
            } else if let Some(&(_, key)) = SORTS.iter().find(|(name, _)| self.cursor.eat_call(name)) {
                match order {
                    Order { first: None, .. } => order.first = Some(key),
                    Order { second: None, .. } => order.second = Some(key),
                    _ => return Err(self.error_at(here, "sorts nest two deep at the most")),
                }
            } else {
                break;
            }
            open += 1;
        }
        order.second = order.second.filter(|&key| Some(key) != order.first);
        if order.reversed {
            order.first.get_or_insert(SortKey::Name);
        }
        let excluded = if self.cursor.eat_call("EXCLUDE_FILE") { self.words(Context::Pattern)? } else { Vec::new() };
        let glob = self.word(Context::Pattern, what)?.text;
        (0..open).try_for_each(|_| self.expect(")"))?;
        Ok(SectionPattern { glob, excluded_files: excluded.iter().map(|word| word.text).collect(), order })
    }
}
