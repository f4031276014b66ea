//! All the scripts and `--defsym` options of a link, as one list of statements.

use barelink_diag::catalog::link::SCRIPT_VALUE;
use barelink_diag::{Diagnostic, Result, Severity};
use barelink_script::ast::{self, BinaryOp, Command, Expr, Query, Word};
use barelink_script::eval::Problem;
use barelink_script::{Sources, Span};

use crate::bytes::{Bytes, join, keep, text};
use crate::ids::{AssignId, IdVec, OutputId, RegionId, RuleId, SlotId};
use crate::input::Format;

/// How many symbols may each be defined from a later one. Each costs a run through the whole script.
pub const MAX_CHAIN: usize = 200;

#[derive(Default)]
pub struct Script {
    pub sources: Sources<'static>,
    pub statements: Vec<Statement>,
    pub assignments: IdVec<AssignId, Assignment>,
    pub sections: IdVec<OutputId, SectionStatement>,
    pub rules: IdVec<RuleId, Rule>,
    pub regions: IdVec<RegionId, &'static ast::Region<'static>>,
    aliases: Vec<(Bytes, Word<'static>)>,
    pub segments: Vec<&'static ast::Segment<'static>>,
    pub no_cross_refs: Vec<ast::NoCrossRefs<'static>>,
    pub entry: Option<Bytes>,
    pub externs: Vec<Bytes>,
    pub output: Option<Bytes>,
    pub output_formats: &'static [Word<'static>],
    pub map: Option<Bytes>,
    pub define_common: Option<bool>,
    pub resolve_groups: bool,
    pub sane_expressions: bool,
}

#[derive(Clone, Copy)]
pub enum Statement {
    Assign(AssignId),
    Assert(&'static ast::Assertion<'static>),
    Section(OutputId),
    Insert {
        after: bool,
        anchor: Word<'static>,
    },
    /// Where the command line or a script names an input. Only the map shows these.
    Mention(Mention),
}

#[derive(Clone, Copy)]
pub enum Mention {
    /// An index into the paths that the loader opened for its requests.
    Load(usize),
    StartGroup,
    EndGroup,
    Output,
}

pub struct Assignment {
    pub syntax: &'static ast::Assignment<'static>,
    pub section: Option<OutputId>,
    /// `None` for the location counter, and for a `PROVIDE` that nothing needs.
    pub slot: Option<SlotId>,
}

pub struct Rule {
    pub syntax: &'static ast::InputRule<'static>,
    pub section: OutputId,
}

#[derive(Clone)]
pub struct SectionStatement {
    pub syntax: &'static ast::OutputSection<'static>,
    pub items: Vec<Item>,
    pub overlay: Option<OverlayPart>,
}

#[derive(Clone, Copy)]
pub struct OverlayPart {
    pub first: OutputId,
    pub is_last: bool,
}

#[derive(Clone, Copy)]
pub enum Item {
    Assign(AssignId),
    Assert(&'static ast::Assertion<'static>),
    Rule(RuleId),
    Data { width: u8, value: &'static Expr<'static> },
    Text(Bytes),
    Fill(&'static ast::Fill<'static>),
}

impl SectionStatement {
    pub fn discards(&self) -> bool {
        self.syntax.name == b"/DISCARD/"
    }
}

impl Script {
    /// Takes in a command that does not name input files.
    pub fn add(&mut self, command: &'static Command<'static>) -> Result<()> {
        match command {
            Command::Assign(syntax) => self.add_assignment(syntax),
            Command::Assert(assertion) => self.statements.push(Statement::Assert(assertion)),
            Command::Section(syntax) => self.add_section(syntax, None),
            Command::Overlay(overlay) => self.add_overlay(overlay),
            &Command::Insert { after, anchor } => self.statements.push(Statement::Insert { after, anchor }),
            // As in GNU ld, a second region of one name replaces the first.
            Command::Region(region) => match self.region(region.name.text) {
                Some(id) => self.regions[id] = region,
                None => self.regions.push(region),
            },
            Command::RegionAlias { alias, region } => {
                if self.region(region.text).is_none() {
                    return Err(Problem::UnknownRegion(*region).diagnostic(&self.sources));
                }
                if self.region(alias.text).is_some() || alias.text == b"*default*" {
                    return Err(self.error(alias.span, format!("the region `{}` exists already", text(alias.text))));
                }
                let region = self.aliases.iter().find(|known| known.0 == region.text).map_or(*region, |known| known.1);
                self.aliases.push((alias.text, region));
            }
            Command::Segment(segment) => self.segments.push(segment),
            Command::Entry(symbol) => self.entry = Some(symbol.text),
            Command::Extern(symbols) => self.externs.extend(symbols.iter().map(|symbol| symbol.text)),
            Command::Output(path) => self.output = self.output.or(Some(path.text)),
            Command::Map(path) => self.map = Some(path.text),
            Command::OutputFormat(names) if self.output_formats.is_empty() => self.output_formats = names,
            Command::NoCrossRefs(rule) => self.no_cross_refs.push(rule.clone()),
            Command::CommonAllocation(define) => self.define_common = Some(*define),
            Command::ForceGroupAllocation => self.resolve_groups = true,
            Command::SaneExpressions => self.sane_expressions = true,
            // The inputs decide the architecture, and the loader handles the rest.
            Command::OutputFormat(_) | Command::OutputArch(_) | Command::SearchDir(_) | Command::Target(_) => {}
            Command::Input(_) | Command::Group(_) | Command::Startup(_) => {}
        }
        Ok(())
    }

    pub fn add_assignment(&mut self, syntax: &'static ast::Assignment<'static>) {
        let id = self.assignments.add(Assignment { syntax, section: None, slot: None });
        self.statements.push(Statement::Assign(id));
    }

    fn add_section(&mut self, syntax: &'static ast::OutputSection<'static>, overlay: Option<OverlayPart>) {
        let section = self.sections.next_id();
        let items = syntax.items.iter().map(|item| match item {
            ast::Item::Assign(syntax) => {
                Item::Assign(self.assignments.add(Assignment { syntax, section: Some(section), slot: None }))
            }
            ast::Item::Assert(assertion) => Item::Assert(assertion),
            ast::Item::Rule(syntax) => Item::Rule(self.rules.add(Rule { syntax, section })),
            ast::Item::Data { width, value } => Item::Data { width: *width, value },
            ast::Item::Text(bytes) => Item::Text(bytes),
            ast::Item::Fill(fill) => Item::Fill(fill),
        });
        self.sections.push(SectionStatement { syntax, items: items.collect(), overlay });
        self.statements.push(Statement::Section(section));
    }

    /// An overlay is its sections with the shared settings filled in, and two symbols for each.
    fn add_overlay(&mut self, overlay: &'static ast::Overlay<'static>) {
        let first = self.sections.next_id();
        let word = |section: &ast::OutputSection<'static>| Word { text: section.name, span: section.span };
        for (index, section) in overlay.sections.iter().enumerate() {
            let mut trailer = overlay.trailer.clone();
            trailer.fill = section.trailer.fill.clone().or(trailer.fill);
            if !section.trailer.segments.is_empty() {
                trailer.segments.clone_from(&section.trailer.segments);
            }
            let syntax = keep(ast::OutputSection {
                address: overlay.address.clone(),
                load_address: overlay.load_address.clone().filter(|_| index == 0),
                subalign: overlay.subalign.clone(),
                trailer,
                ..section.clone()
            });
            self.add_section(syntax, Some(OverlayPart { first, is_last: index + 1 == overlay.sections.len() }));

            let stem: Vec<u8> =
                section.name.iter().copied().filter(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').collect();
            let start = Expr::Query(Query::LoadAddr, word(section));
            let stop =
                Expr::binary(BinaryOp::Add, start.clone(), Expr::Query(Query::SizeOf, word(section)), section.span);
            for (prefix, value) in [(&b"__load_start_"[..], start), (b"__load_stop_", stop)] {
                let target = join(&[prefix, &stem]);
                self.add_assignment(keep(ast::Assignment {
                    target,
                    value,
                    provide: true,
                    hidden: false,
                    span: section.span,
                }));
            }
        }
        if overlay.no_cross_refs {
            self.no_cross_refs
                .push(ast::NoCrossRefs { sections: overlay.sections.iter().map(word).collect(), only_to_first: false });
        }
    }

    /// As in GNU ld, a region that is used but not declared gets a warning, and all of memory.
    pub fn declare_missing_regions(&mut self) {
        let trailers = self.sections.iter().map(|section| &section.syntax.trailer);
        let mut used: Vec<_> = trailers.flat_map(|trailer| [trailer.region, trailer.load_region]).flatten().collect();
        for expr in self
            .assignments
            .iter()
            .filter(|assignment| !assignment.syntax.provide)
            .map(|assignment| &assignment.syntax.value)
        {
            expr.walk(&mut |part| {
                used.extend(if let Expr::Query(Query::Origin | Query::Length, name) = part {
                    Some(*name)
                } else {
                    None
                })
            });
        }
        for name in used {
            if self.region(name.text).is_none() {
                let mut warning =
                    Problem::UnknownRegion(name).diagnostic(&self.sources).note("it is taken to start at address 0");
                warning.severity = Severity::Warning;
                self.sources.warnings.push(warning);
                self.regions.push(keep(ast::Region {
                    name,
                    attributes: b"",
                    origin: Expr::Number(0),
                    length: Expr::Number(u64::MAX),
                }));
            }
        }
    }

    pub fn region(&self, name: &[u8]) -> Option<RegionId> {
        let name = self.aliases.iter().find(|alias| alias.0 == name).map_or(name, |alias| alias.1.text);
        self.regions.entries().find(|(_, region)| region.name.text == name).map(|entry| entry.0)
    }

    /// The name that `OUTPUT_FORMAT` gives for this byte order.
    pub fn output_format(&self, big_endian: Option<bool>) -> Option<Bytes> {
        let chosen = big_endian.and_then(|big| self.output_formats.get(if big { 1 } else { 2 }));
        chosen.or(self.output_formats.first()).map(|name| name.text)
    }

    pub fn elf_format(&self, big_endian: Option<bool>) -> Option<Format> {
        self.output_format(big_endian).and_then(Format::from_name)
    }

    /// Every expression that is not the value of an assignment.
    pub fn other_expressions(&self) -> Vec<&'static Expr<'static>> {
        let fill =
            |fill: &'static ast::Fill<'static>| if let ast::Fill::Word(value) = fill { Some(value) } else { None };
        let mut all: Vec<_> = self.regions.iter().flat_map(|region| [&region.origin, &region.length]).collect();
        all.extend(self.segments.iter().flat_map(|segment| segment.load_address.iter().chain(&segment.flags)));
        all.extend(self.statements.iter().filter_map(|statement| match statement {
            Statement::Assert(assertion) => Some(&assertion.condition),
            _ => None,
        }));
        for SectionStatement { syntax, items, .. } in self.sections.iter() {
            all.extend([&syntax.address, &syntax.load_address, &syntax.align, &syntax.subalign].into_iter().flatten());
            all.extend(syntax.trailer.fill.iter().filter_map(fill));
            all.extend(items.iter().filter_map(|item| match *item {
                Item::Assert(assertion) => Some(&assertion.condition),
                Item::Data { value, .. } => Some(value),
                Item::Fill(pattern) => fill(pattern),
                _ => None,
            }));
        }
        all
    }

    /// Visits every part of every expression.
    pub fn walk_expressions(&self, visit: &mut impl FnMut(&Expr<'static>)) {
        let assigned = self.assignments.iter().map(|assignment| &assignment.syntax.value);
        assigned.chain(self.other_expressions()).for_each(|expr| expr.walk(visit));
    }

    pub fn error(&self, span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(&SCRIPT_VALUE, message).at(self.sources.excerpt(span, ""))
    }
}
