//! Output sections and overlays.

use barelink_diag::Result;

use super::Parser;
use crate::ast::{Command, Constraint, Expr, Fill, Item, OutputSection, Overlay, SectionKind, Trailer};
use crate::cursor::Context;

const SECTION_TYPES: [(&str, u64); 7] = [
    ("SHT_PROGBITS", 1),
    ("SHT_STRTAB", 3),
    ("SHT_NOTE", 7),
    ("SHT_NOBITS", 8),
    ("SHT_INIT_ARRAY", 14),
    ("SHT_FINI_ARRAY", 15),
    ("SHT_PREINIT_ARRAY", 16),
];
const KINDS: [&str; 7] = ["NOLOAD", "COPY", "INFO", "DSECT", "OVERLAY", "READONLY", "TYPE"];
const DATA_WIDTHS: [(&str, u8); 5] = [("BYTE", 1), ("SHORT", 2), ("LONG", 4), ("QUAD", 8), ("SQUAD", 8)];
const CONSTRAINTS: [(&str, Constraint); 3] = [
    ("ONLY_IF_RO", Constraint::OnlyIfReadOnly),
    ("ONLY_IF_RW", Constraint::OnlyIfWritable),
    ("SPECIAL", Constraint::Special),
];

impl<'a> Parser<'_, 'a> {
    pub(super) fn sections_command(&mut self) -> Result<Command<'a>> {
        if let Some(command) = self.command_of_any_level()? {
            return Ok(command);
        }
        if self.cursor.eat_keyword("OVERLAY") {
            return Ok(Command::Overlay(Box::new(self.overlay()?)));
        }
        Ok(Command::Section(Box::new(self.output_section()?)))
    }

    fn section_name(&mut self) -> Result<OutputSection<'a>> {
        if self.cursor.sees("//") {
            return Err(self.expected("an output section"));
        }
        let name = self.word(Context::Statement, "an output section or an assignment")?;
        Ok(OutputSection { name: name.text, span: name.span, ..OutputSection::default() })
    }

    fn output_section(&mut self) -> Result<OutputSection<'a>> {
        let mut section = self.section_name()?;
        if !self.cursor.sees(":") && !self.sees_kind() {
            section.address = Some(self.expression()?);
        }
        if self.cursor.eat("(") {
            self.closed(|parser| parser.kind(&mut section))?;
        }
        self.expect(":")?;
        section.load_address = self.call("AT")?;
        section.align = self.call("ALIGN")?;
        section.align_with_input = self.cursor.eat_keyword("ALIGN_WITH_INPUT");
        section.subalign = self.call("SUBALIGN")?;
        section.constraint = CONSTRAINTS.iter().find(|(name, _)| self.cursor.eat_keyword(name)).map(|entry| entry.1);
        self.body(&mut section)?;
        if let (Some(_), Some(region)) = (&section.load_address, section.trailer.load_region) {
            return Err(self.error_at(region.span, "a section cannot have both `AT(…)` and `AT>`"));
        }
        if section.align.is_some() && section.align_with_input {
            return Err(self.error_at(section.span, "a section cannot have both `ALIGN` and `ALIGN_WITH_INPUT`"));
        }
        Ok(section)
    }

    /// Tells `(NOLOAD)` from an address in parentheses.
    fn sees_kind(&self) -> bool {
        let mut ahead = self.cursor;
        ahead.eat("(") && (ahead.sees(")") || KINDS.iter().any(|kind| ahead.eat_keyword(kind)))
    }

    fn kind(&mut self, section: &mut OutputSection<'a>) -> Result<()> {
        section.read_only = self.cursor.eat_keyword("READONLY");
        let nested = section.read_only && self.cursor.eat("(");
        if self.cursor.eat_keyword("TYPE") {
            self.expect("=")?;
            section.elf_type = Some(self.named_number(&SECTION_TYPES, "section type")?);
        } else if self.cursor.eat_keyword("NOLOAD") {
            section.kind = SectionKind::NoLoad;
        } else if ["COPY", "INFO", "DSECT", "OVERLAY"].iter().any(|kind| self.cursor.eat_keyword(kind)) {
            section.kind = SectionKind::NotAllocated;
        }
        if nested { self.expect(")") } else { Ok(()) }
    }

    fn body(&mut self, section: &mut OutputSection<'a>) -> Result<()> {
        self.block(&mut |parser| parser.item().map(|item| section.items.extend(item)))?;
        section.trailer = self.trailer()?;
        Ok(())
    }

    fn trailer(&mut self) -> Result<Trailer<'a>> {
        let mut trailer = Trailer::default();
        if self.cursor.eat(">") {
            trailer.region = Some(self.word(Context::Statement, "a region name")?);
        }
        let mut ahead = self.cursor;
        if ahead.eat_keyword("AT") && ahead.eat(">") {
            self.cursor = ahead;
            trailer.load_region = Some(self.word(Context::Statement, "a region name")?);
        }
        while self.cursor.eat(":") {
            trailer.segments.push(self.word(Context::Statement, "a segment name")?);
        }
        if self.cursor.eat("=") {
            trailer.fill = Some(self.fill()?);
        }
        Ok(trailer)
    }

    fn overlay(&mut self) -> Result<Overlay<'a>> {
        let address = if self.cursor.sees(":") { None } else { Some(self.expression()?) };
        self.expect(":")?;
        let no_cross_refs = self.cursor.eat_keyword("NOCROSSREFS");
        let (load_address, subalign) = (self.call("AT")?, self.call("SUBALIGN")?);
        let mut sections = Vec::new();
        self.block(&mut |parser| {
            let mut section = parser.section_name()?;
            parser.body(&mut section).map(|()| sections.push(section))
        })?;
        Ok(Overlay { address, no_cross_refs, load_address, subalign, sections, trailer: self.trailer()? })
    }

    fn item(&mut self) -> Result<Option<Item<'a>>> {
        if let Some(assertion) = self.assertion()? {
            return Ok(Some(Item::Assert(assertion)));
        }
        if let Some(assignment) = self.assignment()? {
            return Ok(Some(Item::Assign(assignment)));
        }
        for (keyword, width) in DATA_WIDTHS {
            if let Some(value) = self.call(keyword)? {
                return Ok(Some(Item::Data { width, value }));
            }
        }
        if self.cursor.eat_call("FILL") {
            return Ok(Some(Item::Fill(self.closed(Self::fill)?)));
        }
        if self.cursor.eat_keyword("ASCIZ") {
            return Ok(Some(Item::Text(unescape(self.word(Context::Statement, "a string")?.text))));
        }
        // These serve the a.out format, or an option that is off by default.
        if ["CONSTRUCTORS", "CREATE_OBJECT_SYMBOLS", "LINKER_VERSION"].iter().any(|word| self.cursor.eat_keyword(word))
        {
            return Ok(None);
        }
        let rule = self.input_rule()?;
        Ok((rule.file != b"CONSTRUCTORS").then_some(Item::Rule(rule)))
    }

    fn fill(&mut self) -> Result<Fill<'a>> {
        let start = self.cursor.position();
        let value = self.expression()?;
        let digits = match (&value, self.sources.text(self.cursor.span_from(start))) {
            (Expr::Number(_), [b'0', b'x' | b'X', digits @ ..]) => digits,
            _ => &[],
        };
        let nibbles: Option<Vec<u32>> = digits.iter().map(|&digit| char::from(digit).to_digit(16)).collect();
        Ok(match nibbles.filter(|nibbles| !nibbles.is_empty()) {
            Some(nibbles) => {
                let byte = |pair: &[u32]| pair.iter().fold(0, |byte, &nibble| byte << 4 | nibble as u8);
                Fill::Pattern(nibbles.rchunks(2).rev().map(byte).collect())
            }
            None => Fill::Word(value),
        })
    }
}

/// The bytes of an `ASCIZ` string: `\n`, `\r`, `\t` and octal escapes, then a zero.
fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    while !text.is_empty() {
        let (byte, length) = match text {
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b'r', ..] => (b'\r', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', b'0'..=b'7', ..] => {
                let digits = text[1..].iter().take(3).take_while(|digit| matches!(digit, b'0'..=b'7'));
                digits.fold((0, 1), |(byte, length), digit| (byte << 3 | (digit - b'0'), length + 1))
            }
            _ => (text[0], 1),
        };
        bytes.push(byte);
        text = &text[length..];
    }
    bytes.push(0);
    bytes
}
