//! "Linker script and memory map": every statement with its value, and between them the input sections.

use std::ops::Range;

use barelink_script::ast::{Assertion, Fill};

use super::expression::literal;
use super::sections::{ADDRESS_COLUMN, SectionLines, gap};
use super::sheet::Sheet;
use crate::deliver::output_path;
use crate::ids::{AssignId, Id, OutputId, RuleId, SectionId};
use crate::input::Machine;
use crate::layout::Mark;
use crate::plan::{Part, imposed_order};
use crate::script::{Item, Mention, Statement};
use crate::view::View;

const STATEMENT_COLUMN: usize = 50;
const INPUTS_IN_PART: usize = 256;

/// Input sections, and the statements' text that comes before them.
struct Stretch<'s> {
    text: Range<usize>,
    inputs: &'s [SectionId],
    dot: u64,
    fill: Vec<u8>,
}

/// Drafts the statements alone. The input sections are most of a map, so threads then fill those in.
struct Printer<'p> {
    sheet: Sheet<'static>,
    view: &'p View<'p>,
    stretches: Vec<Stretch<'p>>,
    fill: Vec<u8>,
}

pub fn write(sheet: &mut Sheet, lines: &SectionLines) {
    let view = lines.view;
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
    let mut printer = Printer { sheet: sheet.draft(Vec::new()), view, stretches: Vec::new(), fill: Vec::new() };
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
    let (text, stretches, mut count) = (printer.sheet.text(), &printer.stretches, 0);
    let fills_a_part = |stretch: &Stretch| {
        count += stretch.inputs.len();
        count >= INPUTS_IN_PART && std::mem::take(&mut count) > 0
    };
    sheet.in_parts(stretches.split_inclusive(fills_a_part), |sheet, stretches| {
        for stretch in *stretches {
            sheet.whole_lines(&text[stretch.text.clone()]);
            lines.write(sheet, stretch.inputs, stretch.dot, &stretch.fill);
        }
    });
    sheet.whole_lines(&text[stretches.last().map_or(0, |last| last.text.end)..]);
}

impl<'p> Printer<'p> {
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
                gap(&mut self.sheet, &self.fill, mark.start..mark.end);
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

    /// Leaves room for the lines of these inputs, which start at `dot`.
    fn inputs(&mut self, inputs: &'p [SectionId], mut dot: u64) {
        for inputs in inputs.chunks(INPUTS_IN_PART) {
            let text = self.stretches.last().map_or(0, |last| last.text.end)..self.sheet.text().len();
            self.stretches.push(Stretch { text, inputs, dot, fill: self.fill.clone() });
            dot = inputs.last().map_or(dot, |&last| self.view.end_of(last));
        }
    }
}

fn pattern(fill: &Fill, value: u64) -> Vec<u8> {
    if let Fill::Pattern(bytes) = fill { bytes.clone() } else { (value as u32).to_be_bytes().into() }
}
