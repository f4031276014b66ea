//! "Linker script and memory map": every statement with its value, and every input section with its symbols.

use barelink_script::ast::{Assertion, Fill};

use super::Names;
use super::expression::literal;
use super::sheet::Sheet;
use crate::bytes::Bytes;
use crate::deliver::output_path;
use crate::ids::{AssignId, Id, OutputId, RuleId, SectionId, SymbolId};
use crate::input::{Flags, Machine, Made, Role};
use crate::layout::Mark;
use crate::plan::{Part, imposed_order};
use crate::report::collected::Leftovers;
use crate::script::{Item, Mention, Statement};
use crate::view::View;

/// Where addresses start on a line.
const ADDRESS_COLUMN: usize = 16;
const STATEMENT_COLUMN: usize = 50;
const INPUTS_IN_PART: usize = 256;

/// The global symbols of each input section, by address.
pub struct SectionSymbols {
    symbols: Vec<SymbolId>,
    /// Where each section's symbols start, and last their end.
    bounds: Vec<u32>,
}

impl SectionSymbols {
    pub fn of(view: &View) -> Self {
        let all = &view.loaded.symbols;
        let homes = || all.all.ids().filter_map(|id| Some((id, all.definition(id).section()?.index())));
        let mut bounds = vec![0; view.loaded.inputs.sections.len() + 1];
        homes().for_each(|(_, home)| bounds[home] += 1);
        let total = bounds.iter_mut().fold(0, |before, bound| {
            *bound += before;
            *bound
        });
        let mut symbols = vec![SymbolId::new(0); total as usize];
        for (id, home) in homes().rev() {
            bounds[home] -= 1;
            symbols[bounds[home] as usize] = id;
        }
        for pair in bounds.windows(2).filter(|pair| pair[1] - pair[0] > 1) {
            symbols[pair[0] as usize..pair[1] as usize].sort_by_key(|&id| all[id].own.value);
        }
        Self { symbols, bounds }
    }

    pub fn in_section(&self, id: SectionId) -> &[SymbolId] {
        &self.symbols[self.bounds[id.index()] as usize..self.bounds[id.index() + 1] as usize]
    }
}

struct Printer<'p, 's> {
    sheet: &'p mut Sheet<'s>,
    view: &'p View<'p>,
    names: &'p Names,
    symbols: &'p SectionSymbols,
    leftovers: &'p Leftovers<'p>,
    fill: Vec<u8>,
}

pub fn write(sheet: &mut Sheet, view: &View, names: &Names, symbols: &SectionSymbols, leftovers: &Leftovers) {
    sheet.lines(&["", "Linker script and memory map", ""]);
    for &(name, address) in &view.options.section_starts {
        sheet.put("Address of section ").put(name).put(" set to ").number(address).end_line();
    }
    let (statements, script) = (&view.plan.statements, &view.loaded.script);
    // The built-in script comes after the command line, and `OUTPUT` after both.
    let is_orphan =
        |statement: &Statement| matches!(*statement, Statement::Section(id) if view.plan.outputs[id].is_orphan);
    let last_stated = statements.iter().rposition(|statement| !is_orphan(statement));
    let mut is_planned = vec![false; view.plan.outputs.len()];
    view.plan.ordered().for_each(|id| is_planned[id.index()] = true);
    let mut printer = Printer { sheet, view, names, symbols, leftovers, fill: Vec::new() };
    for (index, statement) in statements.iter().enumerate() {
        match *statement {
            Statement::Assign(id) => printer.assignment(id),
            Statement::Assert(assertion) => printer.assertion(assertion),
            Statement::Section(id) => {
                // Those whose `ONLY_IF_RO` or `ONLY_IF_RW` does not hold.
                let unplanned = is_planned[..id.index()].iter().rev().take_while(|&&planned| !planned).count();
                if id.index() < script.sections.len() {
                    (id.index() - unplanned..id.index()).for_each(|index| printer.unused_section(OutputId::new(index)));
                }
                printer.output_section(id);
            }
            Statement::Mention(Mention::Load(index)) => {
                printer.sheet.put("LOAD ").put(view.loaded.requested[index]).end_line()
            }
            Statement::Mention(Mention::StartGroup) => printer.sheet.lines(&["START GROUP"]),
            Statement::Mention(Mention::EndGroup) => printer.sheet.lines(&["END GROUP"]),
            Statement::Mention(Mention::Output) | Statement::Insert { .. } => {}
        }
        if Some(index) == last_stated {
            printer.output_file();
        }
    }
}

impl Printer<'_, '_> {
    fn output_file(&mut self) {
        let (options, loaded) = (self.view.options, self.view.loaded);
        let format = options.output_format.or(loaded.script.output_format(options.big_endian));
        self.sheet.put("OUTPUT(").put(output_path(options, Some(loaded))).put(" ");
        self.sheet.put(format.unwrap_or(loaded.format.name().as_bytes())).put(")").end_line();
        if loaded.format.machine == Machine::Arm {
            self.sheet.lines(&["LOAD linker stubs"]);
        }
    }

    fn assignment(&mut self, id: AssignId) {
        let (assignment, layout) = (&self.view.loaded.script.assignments[id], self.view.layout);
        self.sheet.tab(ADDRESS_COLUMN);
        // A symbol that is assigned twice shows its last value both times.
        let last = assignment.slot.and_then(|slot| layout.slots[slot]).map(|value| value.address);
        match last.or(layout.assigned[id]) {
            Some(value) => self.sheet.address(value),
            None if assignment.syntax.provide => self.sheet.put("[!provide]"),
            None => self.sheet.put("*undef*"),
        };
        self.sheet.tab(STATEMENT_COLUMN).assignment(assignment.syntax).end_line();
    }

    fn assertion(&mut self, assertion: &Assertion<'static>) {
        let value = self.view.layout.asserted.get(&assertion.span).copied().unwrap_or(0);
        self.sheet.tab(ADDRESS_COLUMN).address(value).tab(STATEMENT_COLUMN).assertion(assertion).end_line();
    }

    fn rule(&mut self, id: RuleId) {
        let (options, script) = (self.view.options, &self.view.loaded.script);
        let rule = script.rules[id].syntax;
        // A file name alone stands for all its sections.
        let parentheses = script.sources.text(rule.span).iter().filter(|&&byte| byte == b'(').count();
        let shown = rule.patterns.iter().take_while(|_| parentheses > usize::from(rule.keep));
        let orders = shown.map(|pattern| imposed_order(options, script, id, pattern.order));
        self.sheet.put(" ").rule(rule, orders).end_line();
    }

    /// One that takes nothing and has no address.
    fn unused_section(&mut self, id: OutputId) {
        let statement = &self.view.loaded.script.sections[id];
        self.sheet.end_line();
        self.sheet.put(statement.syntax.name).end_line();
        for item in &statement.items {
            match *item {
                Item::Rule(rule) => self.rule(rule),
                _ => self.statement(*item, Mark::default()),
            }
        }
    }

    fn output_section(&mut self, id: OutputId) {
        let (output, placed) = (&self.view.plan.outputs[id], &self.view.layout.outputs[id]);
        if !output.is_orphan && !output.is_used() {
            return self.unused_section(id);
        }
        self.sheet.end_line();
        self.sheet.put(output.name).tab_or_wrap(ADDRESS_COLUMN).address(placed.address.0).size(placed.size);
        if placed.load_address.0 != placed.address.0 {
            self.sheet.put(" load address ").address(placed.load_address.0);
        }
        self.sheet.end_line();
        self.fill = output.syntax.trailer.fill.as_ref().map_or(Vec::new(), |fill| pattern(fill, placed.fill));
        for (part, mark) in output.parts.iter().zip(&placed.marks) {
            match *part {
                Part::Statement(item) => self.statement(item, *mark),
                Part::Inputs(rule, _) => {
                    rule.into_iter().for_each(|rule| self.rule(rule));
                    self.inputs(self.view.layout.inputs_of(part), mark.start);
                }
            }
        }
    }

    fn statement(&mut self, item: Item, mark: Mark) {
        match item {
            Item::Assign(id) => {
                self.assignment(id);
                self.gap(mark.start, mark.end);
            }
            Item::Assert(assertion) => self.assertion(assertion),
            Item::Data { width, value } => {
                let keyword = [" BYTE ", " SHORT ", " LONG ", " QUAD "][width.ilog2() as usize];
                self.sheet.tab(ADDRESS_COLUMN).address(mark.start).size(width.into()).put(keyword).number(mark.value);
                if literal(value).is_none() {
                    self.sheet.put(" ").expression(value);
                }
                self.sheet.end_line();
            }
            Item::Text(bytes) => {
                for (offset, &byte) in (0..).zip(bytes) {
                    self.sheet.tab(ADDRESS_COLUMN).address(mark.start.wrapping_add(offset)).size(1);
                    self.sheet.put(" BYTE ").number(byte.into()).end_line();
                }
            }
            Item::Fill(fill) => {
                self.fill = pattern(fill, mark.value);
                self.sheet.put(" FILL mask 0x").pattern(&self.fill).end_line();
            }
            Item::Rule(_) => {}
        }
    }

    fn gap(&mut self, from: u64, to: u64) {
        if from < to {
            self.sheet.put(" *fill*").tab(ADDRESS_COLUMN).address(from).size(to - from).put(" ");
            self.sheet.pattern(&self.fill).end_line();
        }
    }

    fn section_line(&mut self, name: [Bytes; 2], address: u64, size: u64, file: Bytes) {
        self.sheet.put(" ").put(name[0]).put(name[1]).tab_or_wrap(ADDRESS_COLUMN);
        self.sheet.address(address).size(size).put(" ").put(file).end_line();
    }

    fn inputs(&mut self, inputs: &[SectionId], start: u64) {
        let Self { view, names, symbols, leftovers, ref fill, .. } = *self;
        self.sheet.in_parts((0..inputs.len()).step_by(INPUTS_IN_PART), |sheet, &first| {
            let mut printer = Printer { sheet, view, names, symbols, leftovers, fill: fill.clone() };
            let dot = first.checked_sub(1).map_or(start, |before| view.end_of(inputs[before]));
            let part = &inputs[first..inputs.len().min(first + INPUTS_IN_PART)];
            view.loaded.inputs.warm(part, |_, section| [section.name]);
            part.iter().fold(dot, |dot, &input| printer.input(input, dot));
        });
    }

    /// Returns the address after it.
    fn input(&mut self, id: SectionId, dot: u64) -> u64 {
        let view = self.view;
        let (section, address) = (&view.loaded.inputs.sections[id], view.layout.addresses[id]);
        let trailer = view.shapes.edit(id).and_then(|edit| edit.trailer);
        let veneers = trailer.filter(|_| section.is_code());
        let size = view.size(id) + trailer.filter(|_| veneers.is_none()).map_or(0, |trailer| trailer.size);
        self.gap(dot, address);
        // These releases show a section whose strings are all stored elsewhere at its old size.
        let is_stale = view.shapes.is_absent(id, section)
            && section.flags.has(Flags::MERGE)
            && section.role != Role::Debug
            && !view.options.dialect(Some(view.loaded.format.machine)).pools_merged_sections();
        let shown = if is_stale { section.size } else { size };
        if section.role == Role::Made(Made::Attributes) {
            // GNU ld lists the inputs as if they were joined, though it merges them.
            self.leftovers.merged_attributes().fold(address, |at, input| {
                self.section_line([input.name, b""], at, input.size, self.names.files[input.file]);
                at.wrapping_add(input.size)
            });
        } else {
            self.section_line([section.name, b""], address, shown, self.names.files[section.file]);
        }
        if shown != section.size && section.size > 0 && !section.is_code() && !matches!(section.role, Role::Made(_)) {
            let column = ADDRESS_COLUMN + 2 + self.sheet.digits;
            self.sheet.tab(column).size(section.size).put(" (size before relaxing)").end_line();
        }
        let is_present = |_: &_| view.plan.output_of[id].is_some_and(|output| view.layout.outputs[output].is_present);
        for &symbol in self.symbols.in_section(id).iter().filter(is_present) {
            self.sheet.tab(ADDRESS_COLUMN).address(view.address_in(id, view.loaded.symbols[symbol].own.value));
            self.sheet.put("                ").put(self.names.symbols[symbol]).end_line();
        }
        let end = address.wrapping_add(size);
        let Some((veneers, &start)) = veneers.zip(view.layout.trailers.get(&id)) else { return end };
        self.gap(end, start);
        self.section_line([section.name, b".__stub"], start, veneers.size, b"linker stubs");
        start.wrapping_add(veneers.size)
    }
}

fn pattern(fill: &Fill, value: u64) -> Vec<u8> {
    if let Fill::Pattern(bytes) = fill { bytes.clone() } else { (value as u32).to_be_bytes().into() }
}
