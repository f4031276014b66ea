//! One run through the script's statements.

use barelink_image::elf::abi;
use barelink_script::Span;
use barelink_script::ast::{Assertion, Expr, UnaryOp};
use barelink_script::eval::{Kind, Problem, Settings, Value, address_of, check_assertion, evaluate};

use super::{Layout, RegionUse, SlotValue};
use crate::bytes::{Bytes, Map};
use crate::ids::{AssignId, Id, IdVec, OutputId, RegionId, SlotId};
use crate::pieces::Shapes;
use crate::plan::Traits;
use crate::script::Statement;
use crate::view::Context;

/// Something wrong in a pass. It counts only if the last pass has it too.
#[derive(Clone, Copy)]
pub enum Trouble {
    Value(Problem<'static>),
    /// A region's origin or length has no value, which GNU ld lets pass.
    RegionBound(RegionId, Problem<'static>),
    DotMovesBack {
        span: Span,
        from: u64,
        to: u64,
    },
    /// The section ends past its region, or starts before it.
    Overflow {
        output: OutputId,
        region: RegionId,
        start: u64,
        end: u64,
    },
}

/// The symbols that an expression has named so far.
#[derive(Clone, Copy)]
pub enum Named {
    None,
    One(abi::SymbolType, bool),
    Several,
}

pub struct Pass<'p> {
    pub context: Context<'p>,
    pub shapes: &'p Shapes,
    pub names: &'p Map<Bytes, OutputId>,
    pub layout: &'p mut Layout,
    pub settings: Settings,
    pub dot: u64,
    /// The address of an empty section that was left out. GNU ld places what follows from there, but gives symbols
    /// the location counter without it.
    pub skipped_to: Option<u64>,
    pub current: Option<OutputId>,
    /// The top-level statements after the one being run.
    pub ahead: &'p [Statement],
    /// Where a section goes that has no address and no region.
    pub next_unregioned: u64,
    /// For each region, and last for none: the latest section, whose load offset the next one takes over.
    pub latest_in_region: Vec<Option<OutputId>>,
    pub is_assigned: IdVec<SlotId, bool>,
    /// `MEMORY` sees every script symbol as defined, wherever it is assigned.
    pub in_memory_block: bool,
    pub assigning: Option<SlotId>,
    pub named: Named,
    /// Whether the expression has used the location counter or `ORIGIN`, and whether an address in a section.
    pub used_location: bool,
    pub used_section: bool,
    /// Something that differs from the pass before.
    pub moved: Option<Span>,
    /// The symbols taken from the location counter since the last section, and whether it was assigned before each.
    loose_symbols: Vec<(SlotId, bool)>,
    dot_was_assigned: bool,
    /// `_end` has been assigned.
    is_past_end: bool,
    previous_section: Option<OutputId>,
}

/// Returns the place of something that moved, if anything did.
pub fn run(context: Context, shapes: &Shapes, names: &Map<Bytes, OutputId>, layout: &mut Layout) -> Option<Span> {
    let script = &context.loaded.script;
    let max_page_size = context.max_page_size();
    let common_page_size = context.options.common_page_size.unwrap_or(0x1000).min(max_page_size);
    let (old_slots, old_regions) = (layout.slots.clone(), layout.regions.clone());
    layout.troubles.clear();
    let mut pass = Pass {
        context,
        shapes,
        names,
        settings: Settings { sane_expressions: script.sane_expressions, max_page_size, common_page_size },
        dot: 0,
        skipped_to: None,
        current: None,
        ahead: &[],
        next_unregioned: 0,
        latest_in_region: vec![None; script.regions.len() + 1],
        is_assigned: IdVec::filled(false, layout.slots.len()),
        in_memory_block: true,
        assigning: None,
        named: Named::None,
        moved: None,
        loose_symbols: Vec::new(),
        dot_was_assigned: false,
        is_past_end: false,
        used_location: false,
        used_section: false,
        previous_section: None,
        layout,
    };
    for (id, region) in script.regions.entries() {
        let origin = pass.region_bound(id, &region.origin).unwrap_or(0);
        let length = pass.region_bound(id, &region.length).unwrap_or(context.loaded.format.encoding().address_mask());
        pass.layout.regions[id] = RegionUse { origin, length, next: origin };
    }
    pass.in_memory_block = false;
    for (index, statement) in context.plan.statements.iter().enumerate() {
        pass.ahead = &context.plan.statements[index + 1..];
        match *statement {
            Statement::Assign(id) => pass.assign(id),
            Statement::Assert(assertion) => pass.assert(assertion),
            Statement::Section(id) => {
                pass.place_section(id);
                pass.adopt_loose_symbols(Some(id));
            }
            Statement::Insert { .. } | Statement::Mention(_) => {}
        }
    }
    pass.adopt_loose_symbols(None);
    pass.set_bounds();
    pass.layout.segment_values = (script.segments.iter())
        .map(|segment| {
            (
                pass.address(&segment.kind).unwrap_or(0),
                pass.optional(&segment.load_address),
                pass.optional(&segment.flags),
            )
        })
        .collect();

    let moved = pass.moved;
    let symbol = || {
        script
            .assignments
            .iter()
            .find(|assignment| assignment.slot.is_some_and(|slot| old_slots[slot] != layout.slots[slot]))
    };
    let region = || script.regions.entries().find(|(id, _)| old_regions[*id] != layout.regions[*id]);
    let bound = || (old_slots != layout.slots).then(Span::default);
    symbol()
        .map(|assignment| assignment.syntax.span)
        .or(moved)
        .or_else(|| region().map(|entry| entry.1.name.span))
        .or_else(bound)
}

impl Pass<'_> {
    pub fn value(&mut self, expr: &Expr<'static>) -> Option<Value<OutputId>> {
        evaluate(expr, self).map_err(|problem| self.layout.troubles.push(Trouble::Value(problem))).ok()
    }

    pub fn address(&mut self, expr: &Expr<'static>) -> Option<u64> {
        self.value(expr).map(|value| address_of(value, self))
    }

    fn region_bound(&mut self, region: RegionId, expr: &Expr<'static>) -> Option<u64> {
        let value = evaluate(expr, self).map(|value| address_of(value, self));
        value.map_err(|problem| self.layout.troubles.push(Trouble::RegionBound(region, problem))).ok()
    }

    pub fn optional(&mut self, expr: &Option<Expr<'static>>) -> Option<u64> {
        expr.as_ref().map(|expr| self.address(expr).unwrap_or(0))
    }

    /// Evaluates an address that decides where sections go.
    pub fn section_start(&mut self, expr: &Expr<'static>) -> u64 {
        let dot = self.dot;
        self.dot = self.skipped_to.unwrap_or(dot);
        let address = self.address(expr).unwrap_or(0);
        self.dot = dot;
        address
    }

    pub fn assert(&mut self, assertion: &Assertion<'static>) {
        match check_assertion(assertion, self).map(|value| address_of(value, self)) {
            Ok(value) => drop(self.layout.asserted.insert(assertion.span, value)),
            Err(problem) => {
                self.layout.asserted.remove(&assertion.span);
                self.layout.troubles.push(Trouble::Value(problem));
            }
        }
    }

    pub fn assign(&mut self, id: AssignId) {
        let assignment = &self.context.loaded.script.assignments[id];
        let syntax = assignment.syntax;
        if self.current.is_none() {
            if syntax.moves_dot() && self.skipped_to.is_some() {
                self.skipped_to = Some(self.section_start(&syntax.value));
            }
            self.next_unregioned = self.skipped_to.unwrap_or(self.dot);
        }
        if assignment.slot.is_none() && !syntax.moves_dot() {
            return;
        }
        (self.assigning, self.named) = (assignment.slot, Named::None);
        (self.used_location, self.used_section) = (false, false);
        let value = self.value(&syntax.value);
        self.assigning = None;
        let Some(mut value) = value else { return };
        // A number is an offset into the section being defined.
        if value.kind == Kind::Number {
            value.kind = self.current.map_or(Kind::Absolute, Kind::Relative);
        }
        let address = address_of(value, self);
        self.layout.assigned[id] = Some(address);
        let Some(slot) = assignment.slot else { return self.move_dot(address, syntax.span) };
        let symbols = &self.context.loaded.symbols;
        let own = symbols[symbols.slots[slot].symbol].own;
        let (kind, thumb) =
            if let Named::One(kind, thumb) = self.named { (kind, thumb) } else { (own.kind, own.thumb) };
        let home = if let Kind::Relative(section) = value.kind { Some(section) } else { None };
        self.layout.slots[slot] = Some(SlotValue { address, home, kind, thumb, value });
        self.is_assigned[slot] = true;
        if self.current.is_none() {
            self.is_past_end |=
                syntax.target.strip_suffix(b"end").is_some_and(|stem| stem.iter().all(|&byte| byte == b'_'));
            let mut is_loose = self.used_location && !self.used_section;
            syntax
                .value
                .walk(&mut |part| is_loose &= !matches!(part, Expr::Unary(UnaryOp::Absolute | UnaryOp::Next, _)));
            self.loose_symbols.extend(is_loose.then_some((slot, self.dot_was_assigned && !self.is_past_end)));
        }
    }

    fn move_dot(&mut self, to: u64, span: Span) {
        match self.current {
            Some(_) if to < self.dot => {
                return self.layout.troubles.push(Trouble::DotMovesBack { span, from: self.dot, to });
            }
            Some(_) => {}
            None => (self.next_unregioned, self.dot_was_assigned) = (self.skipped_to.unwrap_or(to), true),
        }
        if self.current.is_none_or(|id| !self.occupies_memory(id)) {
            self.loose_symbols.iter_mut().rev().take_while(|loose| loose.1).for_each(|loose| loose.1 = false);
        }
        self.dot = to;
    }

    fn occupies_memory(&self, id: OutputId) -> bool {
        let placed = &self.layout.outputs[id];
        placed.is_present
            && placed.traits.has(Traits::ALLOCATED)
            && !placed.traits.has(Traits::THREAD_LOCAL)
            && (placed.size > 0 || self.context.plan.outputs[id].first_input.is_some())
    }

    /// `x = .;` between sections is absolute to the script, but the symbol table puts it in a neighbour: the section
    /// before it, unless the location counter was assigned since and is not assigned again before the next.
    fn adopt_loose_symbols(&mut self, next: Option<OutputId>) {
        if let Some(id) = next.filter(|&id| !self.occupies_memory(id)) {
            // Ahead of a first section that takes no memory, they stay absolute.
            if self.previous_section.is_none() && self.layout.outputs[id].is_present {
                self.loose_symbols.clear();
            }
            return;
        }
        for (slot, prefers_next) in self.loose_symbols.drain(..) {
            if let Some(value @ SlotValue { home: None, .. }) = &mut self.layout.slots[slot] {
                value.home = if prefers_next { next.or(self.previous_section) } else { self.previous_section.or(next) };
            }
        }
        (self.previous_section, self.dot_was_assigned) = (next, false);
    }

    /// Sets `__start_NAME` and its like.
    fn set_bounds(&mut self) {
        use crate::symbols::SlotSource::{Size, Start, Stop};
        for (id, slot) in self.context.loaded.symbols.slots.entries() {
            let (Start(name) | Stop(name) | Size(name)) = slot.source else { continue };
            let output = self.names.get(name).copied().filter(|&output| self.layout.outputs[output].is_present);
            self.layout.slots[id] = output.map(|output| {
                let size = self.layout.outputs[output].size;
                let (value, home) = match slot.source {
                    Size(_) => (Value::absolute(size), None),
                    Stop(_) => (Value::relative(output, size), Some(output)),
                    _ => (Value::relative(output, 0), Some(output)),
                };
                SlotValue { address: address_of(value, self), home, kind: abi::STT_NOTYPE, thumb: false, value }
            });
        }
    }

    pub fn latest_in(&mut self, region: Option<RegionId>) -> &mut Option<OutputId> {
        let index = region.map_or(self.latest_in_region.len() - 1, RegionId::index);
        &mut self.latest_in_region[index]
    }
}
