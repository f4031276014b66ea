//! The top level of a script, `MEMORY` and `PHDRS`.

use barelink_diag::Result;

use super::Parser;
use crate::ast::{Command, Expr, NoCrossRefs, Region, Segment, Word};
use crate::cursor::Context;

const SEGMENT_TYPES: [(&str, u64); 12] = [
    ("PT_NULL", 0),
    ("PT_LOAD", 1),
    ("PT_DYNAMIC", 2),
    ("PT_INTERP", 3),
    ("PT_NOTE", 4),
    ("PT_SHLIB", 5),
    ("PT_PHDR", 6),
    ("PT_TLS", 7),
    ("PT_GNU_EH_FRAME", 0x6474_e550),
    ("PT_GNU_STACK", 0x6474_e551),
    ("PT_GNU_RELRO", 0x6474_e552),
    ("PT_GNU_PROPERTY", 0x6474_e553),
];

impl<'a> Parser<'_, 'a> {
    pub fn script(mut self) -> Result<Vec<Command<'a>>> {
        let mut commands = Vec::new();
        self.items_to_end(&mut |parser| parser.command(&mut commands))?;
        Ok(commands)
    }

    fn command(&mut self, commands: &mut Vec<Command<'a>>) -> Result<()> {
        if let Some(command) = self.command_of_any_level()? {
            commands.push(command);
            return Ok(());
        }
        let unknown = self.cursor;
        let command = match self.word(Context::Statement, "a command")?.text {
            b"SECTIONS" => return self.block(&mut |parser| parser.sections_command().map(|one| commands.push(one))),
            b"MEMORY" => return self.block(&mut |parser| parser.region().map(|one| commands.push(one))),
            b"PHDRS" => return self.block(&mut |parser| parser.segment().map(|one| commands.push(one))),
            // Symbol versions exist only for shared libraries, and the float commands for no target of ours.
            b"VERSION" => return self.skip_braces(),
            b"FLOAT" | b"NOFLOAT" => return Ok(()),
            b"INSERT" => {
                let after = self.cursor.eat_keyword("AFTER");
                if !after && !self.cursor.eat_keyword("BEFORE") {
                    return Err(self.expected("`AFTER` or `BEFORE`"));
                }
                Command::Insert { after, anchor: self.word(Context::Statement, "a section name")? }
            }
            b"FORCE_COMMON_ALLOCATION" => Command::CommonAllocation(true),
            b"INHIBIT_COMMON_ALLOCATION" => Command::CommonAllocation(false),
            b"FORCE_GROUP_ALLOCATION" => Command::ForceGroupAllocation,
            b"EXTERN" => Command::Extern(self.arguments(Context::Statement)?),
            b"INPUT" => Command::Input(self.file_list()?),
            b"GROUP" => Command::Group(self.file_list()?),
            b"STARTUP" => Command::Startup(self.argument()?),
            b"OUTPUT" => Command::Output(self.argument()?),
            b"MAP" => Command::Map(self.argument()?),
            b"OUTPUT_ARCH" => Command::OutputArch(self.argument()?),
            b"OUTPUT_FORMAT" => Command::OutputFormat(self.arguments(Context::Path)?),
            b"TARGET" => Command::Target(self.argument()?),
            b"SEARCH_DIR" => {
                let dir = self.argument()?;
                self.includes.add_search_dir(dir.text);
                Command::SearchDir(dir)
            }
            b"REGION_ALIAS" => match self.arguments(Context::Statement)?[..] {
                [alias, region] => Command::RegionAlias { alias, region },
                _ => return Err(self.error_at(unknown.here(), "`REGION_ALIAS` takes an alias and a region")),
            },
            keyword @ (b"NOCROSSREFS" | b"NOCROSSREFS_TO") => Command::NoCrossRefs(NoCrossRefs {
                sections: self.arguments(Context::Statement)?,
                only_to_first: keyword.ends_with(b"_TO"),
            }),
            b"LD_FEATURE" => match self.argument()? {
                feature if feature.text.eq_ignore_ascii_case(b"SANE_EXPR") => Command::SaneExpressions,
                feature => return Err(self.error_at(feature.span, "the only feature is `SANE_EXPR`")),
            },
            _ => {
                self.cursor = unknown;
                return Err(self.expected("a command or an assignment"));
            }
        };
        commands.push(command);
        Ok(())
    }

    /// The commands that may stand both inside and outside `SECTIONS`.
    pub(super) fn command_of_any_level(&mut self) -> Result<Option<Command<'a>>> {
        if self.cursor.eat_call("ENTRY") {
            return Ok(Some(Command::Entry(self.closed(|parser| parser.word(Context::Statement, "a symbol"))?)));
        }
        if let Some(assertion) = self.assertion()? {
            return Ok(Some(Command::Assert(assertion)));
        }
        Ok(self.assignment()?.map(Command::Assign))
    }

    fn argument(&mut self) -> Result<Word<'a>> {
        self.expect("(")?;
        self.closed(|parser| parser.word(Context::Path, "a name"))
    }

    fn arguments(&mut self, context: Context) -> Result<Vec<Word<'a>>> {
        self.expect("(")?;
        self.words(context)
    }

    /// `AS_NEEDED` concerns shared libraries alone, so its files join the list.
    fn file_list(&mut self) -> Result<Vec<Word<'a>>> {
        self.expect("(")?;
        let (mut files, mut depth) = (Vec::new(), 1);
        while depth > 0 {
            if self.cursor.eat(")") {
                depth -= 1;
            } else if self.cursor.eat_call("AS_NEEDED") {
                depth += 1;
            } else if !self.cursor.eat(",") {
                files.push(self.word(Context::Path, "a file name or `)`")?);
            }
        }
        Ok(files)
    }

    fn skip_braces(&mut self) -> Result<()> {
        self.expect("{")?;
        let mut depth = 1;
        while depth > 0 {
            match self.cursor.rest().first() {
                None => return Err(self.expected("`}`")),
                Some(b'{') => depth += 1,
                Some(b'}') => depth -= 1,
                Some(_) => {}
            }
            self.cursor.advance(1);
        }
        Ok(())
    }

    fn region(&mut self) -> Result<Command<'a>> {
        let name = self.word(Context::Statement, "a region name")?;
        let mut attributes = &[][..];
        if self.cursor.eat("(") {
            let rest = self.cursor.rest();
            let length = rest.iter().take_while(|byte| b"rwxailRWXAIL! \t".contains(byte)).count();
            attributes = rest[..length].trim_ascii();
            self.cursor.advance(length);
            if !self.cursor.eat(")") {
                return Err(self.expected("the attributes `r`, `w`, `x`, `a`, `i`, `l` and `!`"));
            }
        }
        self.expect(":")?;
        let origin = self.region_field(["ORIGIN", "org", "o"])?;
        self.cursor.eat(",");
        let length = self.region_field(["LENGTH", "len", "l"])?;
        Ok(Command::Region(Region { name, attributes, origin, length }))
    }

    fn region_field(&mut self, spellings: [&str; 3]) -> Result<Expr<'a>> {
        if !spellings.iter().any(|spelling| self.cursor.eat_keyword(spelling)) {
            return Err(self.expected(&format!("`{}`", spellings[0])));
        }
        self.expect("=")?;
        self.expression()
    }

    fn segment(&mut self) -> Result<Command<'a>> {
        let name = self.word(Context::Statement, "a segment name")?;
        let kind = self.named_number(&SEGMENT_TYPES, "segment type")?;
        let mut segment =
            Segment { name, kind, file_header: false, program_headers: false, load_address: None, flags: None };
        while !self.cursor.eat(";") {
            if self.cursor.eat_keyword("FILEHDR") {
                segment.file_header = true;
            } else if self.cursor.eat_keyword("PHDRS") {
                segment.program_headers = true;
            } else if let Some(address) = self.call("AT")? {
                segment.load_address = Some(address);
            } else if let Some(flags) = self.call("FLAGS")? {
                segment.flags = Some(flags);
            } else {
                return Err(self.expected("`FILEHDR`, `PHDRS`, `AT`, `FLAGS` or `;`"));
            }
        }
        Ok(Command::Segment(segment))
    }

    /// An expression in which a lone name must be one of `names`.
    pub(super) fn named_number(&mut self, names: &[(&str, u64)], what: &str) -> Result<Expr<'a>> {
        match self.expression()? {
            Expr::Symbol(word) => (names.iter().find(|(name, _)| name.as_bytes() == word.text))
                .map(|&(_, number)| Expr::Number(number))
                .ok_or_else(|| self.error_at(word.span, format!("unknown {what}"))),
            number => Ok(number),
        }
    }
}
