//! What a check takes from a linker script: the lines to quote, and for another linker's image the memory regions.

use barelink_diag::{Excerpt, Result};
use barelink_image::record::{ScriptItem, ScriptText};
use barelink_image::{Firmware, Region};
use barelink_script::ast::{Assignment, Command, Item, OutputSection, Query, Word};
use barelink_script::eval::{self, Outcome, Problem, Scope, Settings, Value};
use barelink_script::{Sources, Span};

#[derive(Clone, Copy)]
pub struct Script<'s> {
    pub sources: &'s Sources<'s>,
    pub commands: &'s [Command<'s>],
}

impl<'s> Script<'s> {
    /// `firmware` supplies the symbols that came from the command line, such as a `--defsym` size.
    pub fn regions(&self, firmware: &Firmware) -> Result<Vec<Region>> {
        let mut scope = Constants {
            script: *self,
            firmware,
            regions: Vec::new(),
            depth: 0,
            steps: 0,
            settings: Settings::default(),
        };
        for command in self.commands {
            let Command::Region(region) = command else { continue };
            let mut number =
                |expr| eval::evaluate(expr, &mut scope).map_err(|problem| problem.diagnostic(self.sources));
            let (origin, length) = (number(&region.origin)?.amount, number(&region.length)?.amount);
            let [name, attributes] = [region.name.text, region.attributes].map(|it| String::from_utf8_lossy(it).into());
            scope.regions.push(Region { name, origin, length, attributes });
        }
        Ok(scope.regions)
    }

    fn sections(&self) -> impl Iterator<Item = &'s OutputSection<'s>> {
        self.commands.iter().flat_map(|command| match command {
            Command::Section(section) => std::slice::from_ref(&**section),
            Command::Overlay(overlay) => &overlay.sections,
            _ => &[],
        })
    }

    /// The last assignment to `symbol`.
    fn assignment(&self, symbol: &[u8]) -> Option<&'s Assignment<'s>> {
        let outer = self.commands.iter().filter_map(|it| if let Command::Assign(it) = it { Some(it) } else { None });
        let items = self.sections().flat_map(|section| &section.items);
        let inner = items.filter_map(|it| if let Item::Assign(it) = it { Some(it) } else { None });
        inner.chain(outer).filter(|assignment| assignment.target == symbol).last()
    }

    fn span_of(&self, item: ScriptItem) -> Option<Span> {
        match item {
            ScriptItem::Section(name) => self.sections().find(|it| it.name == name.as_bytes()).map(|it| it.span),
            ScriptItem::Symbol(name) => self.assignment(name.as_bytes()).map(|it| it.span),
            ScriptItem::Region(name) => self.commands.iter().find_map(|command| match command {
                Command::Region(region) if region.name.text == name.as_bytes() => Some(region.name.span),
                _ => None,
            }),
        }
    }
}

impl ScriptText for Script<'_> {
    fn quote(&self, item: ScriptItem) -> Option<Excerpt> {
        self.span_of(item).map(|span| self.sources.excerpt(span, ""))
    }
}

/// Evaluates the expressions of `MEMORY`, which come before any layout.
struct Constants<'s, 'f, 'd> {
    script: Script<'s>,
    firmware: &'f Firmware<'d>,
    regions: Vec<Region>,
    /// Symbols may be defined in a circle, or each by several others.
    depth: u32,
    steps: u32,
    settings: Settings,
}

impl<'s> Scope<'s> for Constants<'s, '_, '_> {
    type Section = ();

    fn current_section(&self) -> Option<()> {
        None
    }

    fn section_address(&self, (): ()) -> u64 {
        0
    }

    fn dot(&mut self) -> std::result::Result<u64, Problem<'s>> {
        Err(Problem::TooEarly)
    }

    fn symbol(&mut self, name: Word<'s>) -> Outcome<'s, ()> {
        const MOST_DEPTH: u32 = 8;
        const MOST_STEPS: u32 = 4096;
        if let Some(symbol) = self.firmware.symbol(&String::from_utf8_lossy(name.text)) {
            return Ok(Value::absolute(symbol.value));
        }
        let is_within_limits = self.depth < MOST_DEPTH && self.steps < MOST_STEPS;
        let assignment =
            self.script.assignment(name.text).filter(|_| is_within_limits).ok_or(Problem::UndefinedSymbol(name))?;
        (self.depth, self.steps) = (self.depth + 1, self.steps + 1);
        let value = eval::evaluate(&assignment.value, self);
        self.depth -= 1;
        value
    }

    fn query(&mut self, query: Query, name: Word<'s>) -> Outcome<'s, ()> {
        let real_name = self.script.commands.iter().find_map(|command| match command {
            Command::RegionAlias { alias, region } if alias.text == name.text => Some(region.text),
            _ => None,
        });
        let region = self.regions.iter().find(|region| region.name.as_bytes() == real_name.unwrap_or(name.text));
        match query {
            Query::Origin => region.map(|it| Value::absolute(it.origin)).ok_or(Problem::UnknownRegion(name)),
            Query::Length => region.map(|it| Value::number(it.length)).ok_or(Problem::UnknownRegion(name)),
            Query::Defined => Ok(Value::number(self.symbol(name).is_ok().into())),
            _ => Err(Problem::UnknownSection(name)),
        }
    }

    fn settings(&self) -> &Settings {
        &self.settings
    }
}
