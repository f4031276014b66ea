//! The plan: which output sections there are, in what order, and which inputs each takes. It has no addresses.

mod orphans;
mod output;
mod sequence;
mod sort;
mod traits;

use barelink_diag::Result;
use barelink_script::ast::{Expr, SectionKind, Word};

pub use output::{Output, Part};
pub use sort::imposed_order;
pub use traits::Traits;

use crate::assign::Assignments;
use crate::gc::Liveness;
use crate::ids::{Id, IdVec, OutputId, RuleId, SectionId};
use crate::load::Loaded;
use crate::log::Log;
use crate::options::{Options, Paging};
use crate::script::{Item, Script, Statement};

pub struct Plan {
    /// The script's statements with `INSERT` carried out, and with the orphans' sections among them.
    pub statements: Vec<Statement>,
    /// The script's sections under their own ids, then the orphans'.
    pub outputs: IdVec<OutputId, Output>,
    /// The inputs of every [`Part::Inputs`].
    pub inputs: Vec<SectionId>,
    /// `None` for a section that is dead or discarded.
    pub output_of: IdVec<SectionId, Option<OutputId>>,
}

impl Plan {
    pub fn build(
        options: &Options,
        loaded: &Loaded,
        assignments: &Assignments,
        live: &Liveness,
        log: &mut Log,
    ) -> Result<Self> {
        let script = &loaded.script;
        let output_of = IdVec::filled(None, loaded.inputs.sections.len());
        let mut plan = Self { statements: Vec::new(), outputs: IdVec::default(), inputs: Vec::new(), output_of };
        let (mut by_rule, unplaced) = group_by_rule(loaded, assignments, live);
        let mut passing_by = IdVec::<OutputId, _>::filled(Vec::new(), script.sections.len());
        for id in loaded.inputs.ordered_sections().take_while(|_| !assignments.matches.is_empty()) {
            let rules = assignments.matches.get(&id).filter(|_| live.is_live(id)).into_iter().flatten();
            rules.filter_map(|other| other.rule).for_each(|rule| passing_by[script.rules[rule].section].push(id));
        }
        plan.inputs.reserve(by_rule.iter().map(Vec::len).sum::<usize>() + unplaced.len());
        for (id, statement) in script.sections.entries() {
            let mut output =
                Output { overlay: statement.overlay, ..Output::new(statement.syntax.name, statement.syntax) };
            let region = |name: Option<Word<'static>>| script.region(name?.text);
            if !statement.discards() && !assignments.disabled[id] {
                (output.region, output.load_region) =
                    (region(statement.syntax.trailer.region), region(statement.syntax.trailer.load_region));
                for &item in &statement.items {
                    let part = match item {
                        Item::Rule(rule) => {
                            let mut taken = std::mem::take(&mut by_rule[rule]);
                            sort::sort(options, loaded, assignments, rule, &mut taken);
                            for (input, section) in loaded.inputs.warmed(&taken, |_| []) {
                                output.absorb(input, section);
                                plan.output_of[input] = Some(id);
                            }
                            output.is_pinned |= taken.iter().any(|&input| assignments.sections[input].keep);
                            plan.add_inputs(Some(rule), &taken)
                        }
                        Item::Data { .. } | Item::Text(_) => {
                            let is_loaded = statement.syntax.kind != SectionKind::NotAllocated;
                            output.add_traits((Traits::ALLOCATED | Traits::LOADED).when(is_loaded) | Traits::CONTENTS);
                            // Data makes a section read-only unless an assignment or an input came first.
                            output.add_traits(Traits::READ_ONLY.when(!output.is_used()));
                            Part::Statement(item)
                        }
                        _ => Part::Statement(item),
                    };
                    output.parts.push(part);
                }
                // An input that could have come here gives the section its alignment and flags all the same.
                passing_by[id].iter().for_each(|&input| output.absorb(input, &loaded.inputs.sections[input]));
            }
            if output.region.is_none() && !output.has_address() {
                output.region = output.load_region;
            }
            plan.outputs.push(output);
        }
        let mut sequence = sequence::Sequence::of(script, assignments, &plan.outputs)?;
        orphans::place(options, loaded, &unplaced, &mut plan, &mut sequence, log);
        plan.statements = sequence.into_statements();
        plan.apply_options(options, script);
        plan.inherit_load_regions();
        Ok(plan)
    }

    /// The output sections, in order.
    pub fn ordered(&self) -> impl DoubleEndedIterator<Item = OutputId> {
        self.statements
            .iter()
            .filter_map(|statement| if let Statement::Section(id) = statement { Some(*id) } else { None })
    }

    pub fn find(&self, name: &[u8]) -> Option<OutputId> {
        self.ordered().find(|&id| self.outputs[id].name == name)
    }

    #[inline]
    pub fn is_placed(&self, id: SectionId) -> bool {
        self.output_of[id].is_some()
    }

    /// Places a late section that is not loaded at the end of the output section of its name, or in a new one.
    pub fn append_unloaded(&mut self, id: SectionId, section: &crate::input::InputSection) {
        let is_unloaded = |&output: &OutputId| !self.outputs[output].traits.has(Traits::ALLOCATED);
        let output = self.find(section.name).filter(is_unloaded).unwrap_or_else(|| {
            let blank = Output::new(section.name, crate::bytes::keep(Default::default()));
            self.statements.push(Statement::Section(self.outputs.next_id()));
            self.outputs.add(Output { is_orphan: true, fixed_address: Some(0), ..blank })
        });
        let part = self.add_inputs(None, &[id]);
        self.outputs[output].parts.push(part);
        self.outputs[output].absorb(id, section);
        self.output_of[id] = Some(output);
    }

    fn add_inputs(&mut self, rule: Option<RuleId>, inputs: &[SectionId]) -> Part {
        self.inputs.extend(inputs);
        Part::Inputs(rule, self.inputs.len() - inputs.len()..self.inputs.len())
    }

    fn apply_options(&mut self, options: &Options, script: &Script) {
        // A script that asks for `SEGMENT_START("text", …)` takes over what -Ttext means.
        let mut asked = Vec::new();
        if !options.segment_starts.is_empty() {
            script.walk_expressions(&mut |part| {
                asked.extend(if let Expr::SegmentStart(name, _) = part { Some(name.text) } else { None })
            });
        }
        for &(name, address) in &options.section_starts {
            let is_taken_over =
                options.segment_starts.iter().any(|start| name.get(1..) == Some(start.0) && asked.contains(&start.0));
            if let Some(id) = self.find(name).filter(|_| !is_taken_over) {
                self.outputs[id].fixed_address = Some(address);
            }
        }
        if let Some(id) = self.find(b".text").filter(|_| !options.is_relocatable()) {
            let traits = self.outputs[id].traits - Traits::READ_ONLY;
            self.outputs[id].traits = traits | Traits::READ_ONLY.when(options.paging != Paging::Writable);
        }
    }

    /// A section that follows one in the same region, and says nothing of its own address, is stored like that one.
    fn inherit_load_regions(&mut self) {
        let order: Vec<_> = self.ordered().collect();
        for pair in order.windows(2) {
            let (region, load_region) = (self.outputs[pair[0]].region, self.outputs[pair[0]].load_region);
            let output = &mut self.outputs[pair[1]];
            if output.load_region.is_none()
                && output.syntax.load_address.is_none()
                && !output.has_address()
                && output.region == region
            {
                output.load_region = load_region;
            }
        }
    }
}

/// The live sections of each rule, and those of none, in input order.
fn group_by_rule(
    loaded: &Loaded,
    assignments: &Assignments,
    live: &Liveness,
) -> (IdVec<RuleId, Vec<SectionId>>, Vec<SectionId>) {
    let Loaded { inputs, script, .. } = loaded;
    let (mut by_rule, mut orphans) = (vec![Vec::new(); script.rules.len()], Vec::new());
    for id in inputs.ordered_sections().filter(|&id| live.is_live(id)) {
        // A section goes with the one that it describes. Only damaged input has long chains.
        let mut described =
            std::iter::successors(inputs.sections[id].link, |&other| inputs.sections[other].link).take(16);
        if described.any(|other| assignments.discards(loaded, other) || !live.is_live(other)) {
            continue;
        }
        assignments.sections[id].rule.map_or(&mut orphans, |rule| &mut by_rule[rule.index()]).push(id);
    }
    (by_rule.into(), orphans)
}
