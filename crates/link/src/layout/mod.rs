//! Gives everything its address.
//!
//! There is one loop. A pass runs the script from top to bottom, taking whatever lies ahead from the pass before,
//! and is repeated until nothing moves. Then the target may change the shape of sections (veneers, relaxation, the
//! unwind index), and it starts over. So every decision in the result was last checked against the final addresses.

mod entry;
mod overflow;
mod pass;
mod scope;
mod section;
mod segments;
mod spill;
mod verify;

use barelink_diag::catalog::link::SCRIPT_VALUE;
use barelink_diag::{Diagnostic, Result};
use barelink_image::elf::abi;
use barelink_image::{LoadAddress, RunAddress};
use barelink_script::eval::Value;

pub use entry::{FALLBACK_ENTRY, entry_point};
pub use segments::Segment;
pub use spill::{spill, warn_of_further_matches};
pub use verify::verify;

use crate::bytes::{Bytes, Map};
use crate::ids::{AssignId, IdVec, OutputId, RegionId, SectionId, SlotId};
use crate::log::Log;
use crate::pieces::Shapes;
use crate::plan::{Part, Traits};
use crate::target::Target;
use crate::view::{Context, View};
use pass::Trouble;

/// Passes beyond one for each assignment and section, which is what a chain of forward references can need.
const SPARE_PASSES: usize = 16;
/// Targets freeze what oscillates, so this is only a guard.
const MAX_ROUNDS: usize = 1000;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Placed {
    pub address: RunAddress,
    pub load_address: LoadAddress,
    pub size: u64,
    pub alignment: u64,
    /// The plan's, and allocated if the script moved the location counter in it.
    pub traits: Traits,
    /// False for an empty section that is left out.
    pub is_present: bool,
    /// False if it is also passed over by the location counter.
    pub counts: bool,
    /// It had contents before the target changed any shape, so it stays even if none are left.
    had_contents: bool,
    pub region: Option<RegionId>,
    /// One for each part of the section.
    pub marks: Vec<Mark>,
    /// The value of its `=fill` expression.
    pub fill: u64,
    pub subalign: Option<u64>,
}

/// The addresses that a part covers, with any padding before it, and its value if it has one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mark {
    pub start: u64,
    pub end: u64,
    pub value: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotValue {
    pub address: u64,
    /// The section that the symbol table gives it; `None` for an absolute symbol.
    pub home: Option<OutputId>,
    /// Taken over from the one symbol that its expression names.
    pub kind: abi::SymbolType,
    pub thumb: bool,
    value: Value<OutputId>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegionUse {
    pub origin: u64,
    pub length: u64,
    /// The first free address.
    pub next: u64,
}

#[derive(Default)]
pub struct Layout {
    pub outputs: IdVec<OutputId, Placed>,
    pub addresses: IdVec<SectionId, u64>,
    /// The address of each section's trailer.
    pub trailers: Map<SectionId, u64>,
    pub slots: IdVec<SlotId, Option<SlotValue>>,
    /// The value of each assignment, as an address.
    pub assigned: IdVec<AssignId, Option<u64>>,
    /// The value of each `ASSERT` that holds.
    pub asserted: Map<barelink_script::Span, u64>,
    pub regions: IdVec<RegionId, RegionUse>,
    pub segments: Vec<Segment>,
    /// The first thread-local section.
    pub thread_block: Option<OutputId>,
    /// The plan's inputs, with those under `SHF_LINK_ORDER` sorted.
    order: Vec<SectionId>,
    /// `SIZEOF_HEADERS`, once a script has asked for it.
    header_size: Option<u64>,
    /// The start and end of what lies between `DATA_SEGMENT_ALIGN` and `DATA_SEGMENT_END`, and the page size.
    data_segment: [u64; 3],
    saves_data_page: bool,
    /// Each `PHDRS` entry's type, load address and flags.
    segment_values: Vec<(u64, Option<u64>, Option<u64>)>,
    troubles: Vec<Trouble>,
}

impl Layout {
    /// The addresses before the target has changed any shape.
    fn first(context: Context, shapes: &Shapes) -> Result<Self> {
        let Context { loaded, plan, .. } = context;
        let mut layout = Self {
            outputs: IdVec::filled(Placed::default(), plan.outputs.len()),
            addresses: IdVec::filled(0, loaded.inputs.sections.len()),
            slots: IdVec::filled(None, loaded.symbols.slots.len()),
            assigned: IdVec::filled(None, loaded.script.assignments.len()),
            regions: IdVec::filled(RegionUse::default(), loaded.script.regions.len()),
            thread_block: plan.ordered().find(|&id| plan.outputs[id].traits.has(Traits::THREAD_LOCAL)),
            order: plan.inputs.clone(),
            ..Self::default()
        };
        layout.place(context, shapes)?;
        if !loaded.inputs.unwind_sections.is_empty() && layout.sort_by_link_order(context) {
            layout.outputs.iter_mut().for_each(|output| output.marks.clear());
            layout.place(context, shapes)?;
        }
        Ok(layout)
    }

    pub fn settle(context: Context, shapes: &mut Shapes, target: &mut dyn Target, log: &mut Log) -> Result<Self> {
        let (mut layout, plan) = (Self::first(context, shapes)?, context.plan);
        layout.outputs.iter_mut().for_each(|output| output.had_contents = output.size > 0);
        for _ in 0..MAX_ROUNDS {
            let view = View { context, shapes, layout: &layout };
            let mut edits = context.tables.adjust(&view, target);
            if edits.is_empty() {
                edits = target.adjust(&view, log)?;
            }
            if edits.is_empty() {
                return Ok(layout);
            }
            for (id, edit) in edits {
                shapes.set(id, edit);
                // Without marks, a pass places the section's inputs anew.
                plan.output_of[id].into_iter().for_each(|output| layout.outputs[output].marks.clear());
            }
            layout.place(context, shapes)?;
        }
        Err(Diagnostic::error(&SCRIPT_VALUE, "the layout does not settle").help("link with --no-relax"))
    }

    fn place(&mut self, context: Context, shapes: &Shapes) -> Result<()> {
        // A name stands for the first section that the script gives it to, though an orphan may lie ahead of that.
        let mut outputs: Vec<_> = context.plan.ordered().collect();
        outputs.sort_by_key(|&id| context.plan.outputs[id].is_orphan);
        let names = &outputs.into_iter().rev().map(|id| (context.plan.outputs[id].name, id)).collect();
        self.saves_data_page = false;
        self.run_passes(context, shapes, names)?;
        let [start, end, page] = self.data_segment;
        if page > 0 && start / page != end / page && start % page != 0 && (1..=start % page).contains(&(end % page)) {
            self.saves_data_page = true;
            self.run_passes(context, shapes, names)?;
        }
        loop {
            self.segments = segments::build(&View { context, shapes, layout: self })?;
            let encoding = context.loaded.format.encoding();
            let needed = u64::from(encoding.header_size())
                + u64::from(encoding.program_header_size()) * self.segments.len() as u64;
            // It only grows, so it cannot oscillate.
            match &mut self.header_size {
                Some(size) if *size < needed => *size = needed,
                _ => return Ok(()),
            }
            self.run_passes(context, shapes, names)?;
        }
    }

    fn run_passes(&mut self, context: Context, shapes: &Shapes, names: &Map<Bytes, OutputId>) -> Result<()> {
        let script = &context.loaded.script;
        let mut passes_left =
            SPARE_PASSES + (script.assignments.len() + script.sections.len()).min(crate::script::MAX_CHAIN);
        loop {
            let Some(moved) = pass::run(context, shapes, names, self) else { return Ok(()) };
            passes_left -= 1;
            if passes_left == 0 {
                let error =
                    Diagnostic::error(&SCRIPT_VALUE, "the script's addresses depend on themselves, and never settle");
                let limit = format!("a chain of forward references may be {} long", crate::script::MAX_CHAIN);
                return Err(error.at(script.sources.excerpt(moved, "this changes on every pass")).note(limit));
            }
        }
    }

    /// Orders unwind indexes and their like as the sections that they describe. Returns whether any moved.
    fn sort_by_link_order(&mut self, Context { loaded, plan, options, .. }: Context) -> bool {
        let sections = &loaded.inputs.sections;
        let key = |id: &SectionId| {
            let described = sections[*id].link?;
            let output = &self.outputs[plan.output_of[described]?];
            Some((
                self.addresses[described].wrapping_sub(output.address.0).wrapping_add(output.load_address.0),
                sections[described].size,
            ))
        };
        let mut moved = false;
        for part in plan
            .outputs
            .iter()
            .filter(|output| output.traits.has(Traits::ALLOCATED) && !options.is_relocatable())
            .flat_map(|output| &output.parts)
        {
            if let Part::Inputs(_, range) = part
                && !self.order[range.clone()].is_sorted_by_key(key)
            {
                self.order[range.clone()].sort_by_cached_key(key);
                moved = true;
            }
        }
        moved
    }

    pub fn inputs_of(&self, part: &Part) -> &[SectionId] {
        if let Part::Inputs(_, range) = part { &self.order[range.clone()] } else { &[] }
    }

    /// Whether the script makes room for the ELF headers before the first section.
    pub fn reserves_headers(&self) -> bool {
        self.header_size.is_some()
    }

    pub fn thread_block_start(&self) -> u64 {
        self.thread_block.map_or(0, |id| self.outputs[id].address.0)
    }
}

impl Context<'_> {
    pub fn max_page_size(&self) -> u64 {
        self.options.max_page_size.unwrap_or(0x1000)
    }
}
