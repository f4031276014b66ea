//! Places one output section: its run address, its contents, its load address, and its share of the regions.

use barelink_image::{LoadAddress, RunAddress};
use barelink_script::ast::{BinaryOp, Expr, Fill, SectionKind, UnaryOp};
use barelink_script::eval::{Kind, Value, evaluate};

use super::pass::{Pass, Trouble};
use super::{Mark, Placed};
use crate::ids::{Id, OutputId, RegionId};
use crate::plan::{Output, Part, Traits};
use crate::script::Item;

#[inline]
fn align(address: u64, alignment: u64) -> u64 {
    address.wrapping_add(alignment - 1) & !(alignment - 1)
}

impl Pass<'_> {
    pub fn place_section(&mut self, id: OutputId) {
        let output = &self.context.plan.outputs[id];
        let (outer_dot, old) = (self.dot, self.layout.outputs[id].clone());
        let mut new = Placed {
            traits: output.traits | old.traits & (Traits::ALLOCATED | Traits::READ_ONLY),
            marks: Vec::with_capacity(output.parts.len()),
            ..old
        };
        let as_alignment =
            |value: Option<u64>| value.map(|value| value.max(1).checked_next_power_of_two().unwrap_or(1));
        let stated_alignment = as_alignment(self.optional(&output.syntax.align)).unwrap_or(1);
        new.subalign = as_alignment(self.optional(&output.syntax.subalign));
        let dialect = self.context.options.dialect(Some(self.context.loaded.format.machine));
        let input_alignment =
            if new.subalign.is_some() && dialect.subalign_aligns_output() { 1 } else { output.alignment };
        new.alignment = input_alignment.max(stated_alignment).max(old.alignment).max(self.thread_alignment(id));
        self.layout.outputs[id].alignment = new.alignment;

        let explicit = match output.overlay {
            Some(overlay) if overlay.first != id => Some(self.layout.outputs[overlay.first].address.0),
            _ => output
                .fixed_address
                .or_else(|| output.syntax.address.as_ref().map(|address| self.section_start(address))),
        };

        new.region = output.region.or_else(|| {
            self.region_by_attributes(output.traits | new.traits & Traits::ALLOCATED).filter(|_| explicit.is_none())
        });
        let free =
            explicit.unwrap_or(new.region.map_or(self.next_unregioned, |region| self.layout.regions[region].next));
        // An explicit address is obeyed, whatever the inputs' alignment.
        let alignment = if explicit.is_some() { stated_alignment } else { new.alignment };
        let start = align(free, alignment);
        new.address = RunAddress(start);
        self.layout.outputs[id].address = new.address;

        if let Some(Fill::Word(fill)) = &output.syntax.trailer.fill {
            new.fill = self.address(fill).unwrap_or(0);
        }
        (self.dot, self.current) = (start, Some(id));
        let reusable = if new.subalign == old.subalign { &old.marks[..] } else { &[] };
        let (moves_dot, defines_symbols) = self.place_contents(output, reusable, &mut new);
        self.current = None;
        new.size = self.dot.wrapping_sub(start);
        let is_kept_for_tools = self.context.options.keeps_relocations()
            && (output.parts.iter().flat_map(|part| self.layout.inputs_of(part)))
                .any(|&input| !self.shapes.is_absent(input, &self.context.loaded.inputs.sections[input]));
        new.is_present = new.size > 0 || new.had_contents || moves_dot || output.is_pinned || is_kept_for_tools;
        new.counts = new.is_present || defines_symbols;

        self.layout.outputs[id].size = new.size;
        self.dot = if new.counts { start } else { explicit.unwrap_or(outer_dot) };
        new.load_address =
            LoadAddress(self.load_address(id, &new, start.wrapping_sub(free), [alignment, stated_alignment]));
        self.note_latest(id, &new);
        self.dot = outer_dot;
        self.skipped_to = explicit.or(self.skipped_to).filter(|_| !new.counts);
        if new.counts {
            self.advance(id, &new);
        }
        if new != old {
            self.moved = self.moved.or(Some(output.syntax.span));
        }
        self.layout.outputs[id] = new;
    }

    /// The thread-local block starts at the strictest alignment of its sections.
    fn thread_alignment(&self, id: OutputId) -> u64 {
        if self.layout.thread_block != Some(id) {
            return 1;
        }
        let plan = self.context.plan;
        let used = plan.ordered().skip_while(|&other| other != id).filter(|&other| plan.outputs[other].is_used());
        let block = used.take_while(|&other| plan.outputs[other].traits.has(Traits::THREAD_LOCAL));
        block.map(|other| self.layout.outputs[other].alignment).max().unwrap_or(1)
    }

    fn region_by_attributes(&self, traits: Traits) -> Option<RegionId> {
        self.context
            .loaded
            .script
            .regions
            .entries()
            .find(|(_, region)| traits.suit_region(region.attributes))
            .map(|entry| entry.0)
    }

    /// Returns whether the script assigns the location counter here, and whether it defines a symbol.
    fn place_contents(&mut self, output: &Output, old_marks: &[Mark], new: &mut Placed) -> (bool, bool) {
        let (mut moves_dot, mut defines_symbols) = (false, false);
        for (index, part) in output.parts.iter().enumerate() {
            let (start, mut value) = (self.dot, 0);
            match *part {
                Part::Inputs(..) => match old_marks.get(index) {
                    Some(old) if old.start == start => self.dot = old.end,
                    _ => {
                        self.place_inputs(part, new);
                        let kept =
                            self.current.and_then(|id| self.context.loaded.shrunk.end_alignments.get(&(id, index)));
                        self.dot = align(self.dot, kept.copied().unwrap_or(1));
                    }
                },
                Part::Statement(Item::Assign(id)) => {
                    let assignment = &self.context.loaded.script.assignments[id];
                    defines_symbols |= assignment.slot.is_some();
                    moves_dot |= assignment.syntax.moves_dot() && !self.is_idle(&assignment.syntax.value);
                    self.assign(id);
                    if self.dot != start && output.syntax.kind != SectionKind::NotAllocated {
                        new.traits = new.traits | Traits::ALLOCATED;
                    }
                }
                Part::Statement(Item::Assert(assertion)) => self.assert(assertion),
                Part::Statement(Item::Data { width, value: expr }) => {
                    // GNU ld evaluates data as if outside the section, where every value is an address.
                    let section = self.current.take();
                    value = self.address(expr).unwrap_or(0);
                    self.current = section;
                    self.dot = self.dot.wrapping_add(width.into());
                }
                Part::Statement(Item::Text(bytes)) => self.dot = self.dot.wrapping_add(bytes.len() as u64),
                Part::Statement(Item::Fill(Fill::Word(expr))) => value = self.address(expr).unwrap_or(0),
                Part::Statement(Item::Fill(Fill::Pattern(_)) | Item::Rule(_)) => {}
            }
            new.marks.push(Mark { start, end: self.dot, value });
        }
        (moves_dot, defines_symbols)
    }

    fn place_inputs(&mut self, part: &Part, output: &mut Placed) {
        let Part::Inputs(_, range) = part else { return };
        let (inputs, layout, mut dot) = (&self.context.loaded.inputs, &mut *self.layout, self.dot);
        for (id, section) in inputs.warmed(&layout.order[range.clone()], |_| []) {
            if !self.shapes.is_absent(id, section) {
                let alignment = output.subalign.unwrap_or(section.alignment());
                output.alignment = output.alignment.max(alignment);
                dot = align(dot, alignment);
            }
            layout.addresses[id] = dot;
            dot = dot.wrapping_add(self.shapes.size(id, section));
            if let Some(trailer) = self.shapes.edit(id).and_then(|edit| edit.trailer) {
                let alignment = output.subalign.filter(|_| section.is_code()).unwrap_or(trailer.alignment);
                output.alignment = output.alignment.max(alignment).max(trailer.alignment);
                dot = align(dot, alignment);
                // GNU ld marks a section with veneers as read-only, and `size` then counts it as text.
                output.traits = output.traits | Traits::READ_ONLY.when(section.is_code());
                layout.trailers.insert(id, dot);
                dot = dot.wrapping_add(trailer.size);
            }
        }
        self.dot = dot;
    }

    /// The manual's list of assignments to the location counter that do not keep an empty section.
    fn is_idle(&mut self, value: &Expr<'static>) -> bool {
        match value {
            Expr::Number(number) => *number == 0,
            Expr::Symbol(_) => matches!(evaluate(value, self), Ok(Value { kind: Kind::Number, amount: 0 })),
            Expr::Binary(BinaryOp::Add, operands, _) => match &**operands {
                [Expr::Dot, step @ (Expr::Number(_) | Expr::Symbol(_))] => self.is_idle(step),
                _ => false,
            },
            Expr::Unary(UnaryOp::Align, alignment) => matches!(&**alignment, Expr::Conditional(parts) if matches!(
                &**parts, [Expr::Binary(BinaryOp::NotEqual, test, _), _, Expr::Number(1)] if matches!(**test, [Expr::Dot, Expr::Number(0)])
            )),
            _ => false,
        }
    }

    /// `padding` is what alignment added to the run address; `alignment` is what it was aligned to.
    fn load_address(
        &mut self,
        id: OutputId,
        new: &Placed,
        padding: u64,
        [alignment, stated_alignment]: [u64; 2],
    ) -> u64 {
        let (output, address) = (&self.context.plan.outputs[id], new.address.0);
        if let Some(explicit) = self.optional(&output.syntax.load_address) {
            return explicit;
        }
        if let Some(region) = output.load_region {
            let free = self.layout.regions[region].next;
            return match output.syntax.align_with_input {
                true => free.wrapping_add(padding),
                false => align(free, if Some(region) == new.region { alignment } else { stated_alignment }),
            };
        }
        let Some(latest) = self.latest_in(new.region).filter(|_| new.traits.has(Traits::ALLOCATED)) else {
            return address;
        };
        let latest = &self.layout.outputs[latest];
        if new.size > 0 && self.dot < latest.address.0 && self.dot.wrapping_add(new.size) <= latest.address.0 {
            return address;
        }
        let offset = if output.overlay.is_some_and(|overlay| overlay.first != id) {
            latest.size
        } else {
            new.address - latest.address
        };
        align((latest.load_address + offset).0, alignment)
    }

    fn note_latest(&mut self, id: OutputId, new: &Placed) {
        let is_regular = new.traits.has(Traits::ALLOCATED) && !new.traits.is_thread_bss();
        let sets_example = new.size > 0
            || match *self.latest_in(new.region) {
                Some(latest) => self.dot >= self.layout.outputs[latest].address.0,
                None => new.address.0 != new.load_address.0,
            };
        if is_regular
            && sets_example
            && self.context.plan.outputs[id].load_region.is_none()
            && !self.context.options.is_relocatable()
        {
            *self.latest_in(new.region) = Some(id);
        }
    }

    /// Moves the location counter and the regions past the section.
    fn advance(&mut self, id: OutputId, new: &Placed) {
        let output = &self.context.plan.outputs[id];
        let size = if new.traits.is_thread_bss() && !self.context.options.is_relocatable() { 0 } else { new.size };
        let earlier_overlays =
            output.overlay.filter(|overlay| overlay.is_last).map_or(0..0, |overlay| overlay.first.index()..id.index());
        let largest = earlier_overlays.map(|index| self.layout.outputs[OutputId::new(index)].size).fold(size, u64::max);
        self.dot = (new.address + largest).0;
        if !new.traits.has(Traits::ALLOCATED | Traits::LOADED) {
            return;
        }
        match new.region {
            Some(region) => self.occupy(id, region, new.address.0, self.dot),
            None => self.next_unregioned = self.dot,
        }
        if let Some(region) = output.load_region.filter(|&region| Some(region) != new.region)
            && (new.traits.has(Traits::LOADED) || output.syntax.align_with_input)
        {
            self.occupy(id, region, new.load_address.0, (new.load_address + size).0);
        }
    }

    fn occupy(&mut self, output: OutputId, region: RegionId, start: u64, end: u64) {
        let space = &mut self.layout.regions[region];
        space.next = end;
        if end < space.origin || end - space.origin > space.length {
            self.layout.troubles.push(Trouble::Overflow { output, region, start, end });
        }
    }
}
