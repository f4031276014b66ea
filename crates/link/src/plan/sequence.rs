//! The top-level statements as a linked list, into which `INSERT` and orphans splice.

use barelink_diag::Result;

use super::{Output, Traits};
use crate::assign::Assignments;
use crate::bytes::text;
use crate::ids::{Id, IdVec, OutputId};
use crate::script::{Mention, Script, Statement};

/// A place in the list; the one before all statements is [`Sequence::START`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Position(usize);

pub struct Sequence<'s> {
    script: &'s Script,
    /// Sections whose constraint fails. They stay in the list until the end, since an orphan goes before them.
    disabled: &'s IdVec<OutputId, bool>,
    nodes: Vec<(Statement, Option<Position>)>,
    last: Position,
}

impl<'s> Sequence<'s> {
    pub const START: Position = Position(0);

    pub fn of(script: &'s Script, assignments: &'s Assignments, outputs: &IdVec<OutputId, Output>) -> Result<Self> {
        let nodes = vec![(Statement::Mention(Mention::Output), None)];
        let mut sequence = Self { script, disabled: &assignments.disabled, nodes, last: Self::START };
        let (mut statements, mut inserts) = (Vec::new(), Vec::new());
        for &statement in &script.statements {
            match statement {
                Statement::Insert { after, anchor } => inserts.push((after, anchor, std::mem::take(&mut statements))),
                _ => statements.push(statement),
            }
        }
        for statement in statements {
            sequence.insert(sequence.last, statement);
        }
        // An anchor may itself be waiting to be inserted, so take each block once its anchor is in.
        while let Some(&(_, first_anchor, _)) = inserts.first() {
            let sections: Vec<_> = sequence.sections().collect();
            let ready = inserts.iter().enumerate().find_map(|(index, insert)| {
                Some((index, sections.iter().position(|section| outputs[section.1].name == insert.1.text)?))
            });
            let missing = || {
                script
                    .error(first_anchor.span, format!("there is no section `{}` to insert at", text(first_anchor.text)))
            };
            let (index, anchor) = ready.ok_or_else(missing)?;
            let (after, _, block) = inserts.remove(index);
            let previous = if after { Some(anchor) } else { anchor.checked_sub(1) };
            let mut at = sequence.gap_after(previous.map_or(Self::START, |index| sections[index].0), outputs);
            for statement in block {
                at = sequence.insert(at, statement);
            }
        }
        Ok(sequence)
    }

    fn after(&self, position: Position) -> impl Iterator<Item = (Position, Statement)> {
        std::iter::successors(self.nodes[position.0].1, |at| self.nodes[at.0].1).map(|at| (at, self.nodes[at.0].0))
    }

    fn enabled(&self) -> impl Iterator<Item = (Position, Statement)> {
        let is_disabled = |id: OutputId| id.index() < self.disabled.len() && self.disabled[id];
        self.after(Self::START).filter(move |entry| !matches!(entry.1, Statement::Section(id) if is_disabled(id)))
    }

    pub fn sections(&self) -> impl Iterator<Item = (Position, OutputId)> {
        self.enabled()
            .filter_map(|(at, statement)| if let Statement::Section(id) = statement { Some((at, id)) } else { None })
    }

    pub fn end(&self) -> Position {
        self.last
    }

    pub fn insert(&mut self, after: Position, statement: Statement) -> Position {
        let new = Position(self.nodes.len());
        let next = self.nodes[after.0].1.replace(new);
        self.nodes.push((statement, next));
        if after == self.last {
            self.last = new;
        }
        new
    }

    /// Where a new section goes that is to follow the one at `section`. Symbol assignments belong to the section
    /// before them, but from the first assignment to the location counter on, they belong to the next.
    pub fn gap_after(&self, section: Position, outputs: &IdVec<OutputId, Output>) -> Position {
        let (mut previous, mut before_dot) = (section, None);
        // The very first assignment sets the start of the image.
        let mut skip_one = section == Self::START;
        for (at, statement) in self.after(section) {
            match statement {
                Statement::Assign(id)
                    if self.script.assignments[id].syntax.moves_dot() && !std::mem::take(&mut skip_one) =>
                {
                    before_dot.get_or_insert(previous);
                }
                Statement::Section(id) => {
                    let uses_dot = outputs[id].first_input.is_none() || outputs[id].traits.has(Traits::ALLOCATED);
                    return before_dot.filter(|_| uses_dot).unwrap_or(previous);
                }
                _ => {}
            }
            previous = at;
        }
        previous
    }

    pub fn into_statements(self) -> Vec<Statement> {
        self.enabled().map(|entry| entry.1).collect()
    }
}
