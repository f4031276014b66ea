//! Finds the script rule that takes each input section.

use barelink_script::ast::Constraint;
use barelink_script::matcher::{Matcher, Verdict};

use crate::bytes::Map;
use crate::ids::{FileId, Id, IdVec, OutputId, RuleId, SectionId};
use crate::input::{Flags, Made, Role};
use crate::load::Loaded;
use crate::options::Options;
use crate::parallel;

#[derive(Clone, Copy, Default)]
pub struct Assigned {
    /// `None` for an orphan.
    pub rule: Option<RuleId>,
    /// Which of the rule's section patterns matched.
    pub pattern: u16,
    pub keep: bool,
}

pub struct Assignments {
    pub sections: IdVec<SectionId, Assigned>,
    /// Output sections whose `ONLY_IF_RO` or `ONLY_IF_RW` does not hold.
    pub disabled: IdVec<OutputId, bool>,
    /// Under `--enable-non-contiguous-regions`, each output section's first rule for an input that several match.
    pub matches: Map<SectionId, Vec<Assigned>>,
}

impl Assignments {
    /// Where the section goes if it does not fit where it is.
    pub fn next_match(&self, id: SectionId) -> Option<Assigned> {
        self.matches.get(&id)?.iter().copied().find(|other| other.rule > self.sections[id].rule)
    }

    /// Whether a `/DISCARD/` rule takes the section.
    pub fn discards(&self, Loaded { script, .. }: &Loaded, id: SectionId) -> bool {
        self.sections[id].rule.is_some_and(|rule| script.sections[script.rules[rule].section].discards())
    }
}

impl From<Verdict> for Assigned {
    fn from(Verdict { first, keep }: Verdict) -> Self {
        let pattern = first.map_or(0, |found| found.pattern.min(u16::MAX.into()) as u16);
        Self { rule: first.map(|found| RuleId::new(found.rule as usize)), pattern, keep }
    }
}

/// Whether the section gets an output section of its own, whatever the script says.
pub fn stays_apart(options: &Options, loaded: &Loaded, id: SectionId) -> bool {
    let section = &loaded.inputs.sections[id];
    (options.keeps_groups() && !loaded.script.resolve_groups && section.flags.has(Flags::GROUP))
        || options.unique_sections.iter().any(|pattern| barelink_script::glob_matches(pattern, section.name))
}

pub fn assign(options: &Options, loaded: &Loaded) -> Assignments {
    let Loaded { inputs, script, .. } = loaded;
    let matcher = Matcher::new(script.rules.iter().map(|rule| rule.syntax).collect());
    let mut disabled = IdVec::filled(false, script.sections.len());
    let match_file = |file: FileId, disabled: &IdVec<OutputId, bool>, only: Option<SectionId>| -> Vec<Assigned> {
        let matcher = matcher.for_file(inputs.files[file].name.for_patterns());
        let find = |id: SectionId| {
            let (section, is_apart) = (&inputs.sections[id], stays_apart(options, loaded, id));
            let enabled = |rule: u32| {
                let output = script.rules[RuleId::new(rule as usize)].section;
                !disabled[output] && (!is_apart || script.sections[output].discards())
            };
            // Secure gateways go to the end of `.gnu.sgstubs`, whatever its rules say.
            if section.is_candidate() && section.role != Role::Made(Made::SecureGateways) {
                matcher.find(section.name, section.flags.0.into(), enabled).into()
            } else {
                Assigned::default()
            }
        };
        only.map_or_else(|| inputs.files[file].sections().map(find).collect(), |id| vec![find(id)])
    };
    let mut sections = IdVec::filled(Assigned::default(), inputs.sections.len());
    let by_file = parallel::map(&inputs.order, inputs.is_large(), |&file| match_file(file, &disabled, None));
    for (id, assigned) in inputs.ordered_sections().zip(by_file.into_iter().flatten()) {
        sections[id] = assigned;
    }

    for (output, statement) in script.sections.entries() {
        let Some(constraint @ (Constraint::OnlyIfReadOnly | Constraint::OnlyIfWritable)) = statement.syntax.constraint
        else {
            continue;
        };
        let is_taken = |&id: &SectionId| sections[id].rule.is_some_and(|rule| script.rules[rule].section == output);
        let taken: Vec<_> = sections.ids().filter(is_taken).collect();
        let is_writable = taken.iter().any(|&id| inputs.sections[id].flags.has(Flags::WRITE));
        if is_writable != (constraint == Constraint::OnlyIfWritable) {
            disabled[output] = true;
            for id in taken {
                sections[id] = match_file(inputs.sections[id].file, &disabled, Some(id))[0];
            }
        }
    }
    let mut matches = Map::default();
    for id in sections.ids().take_while(|_| options.non_contiguous_regions) {
        let output_of = |assigned: &Assigned| assigned.rule.map(|rule| script.rules[rule].section);
        let is_placed = |assigned: &Assigned| output_of(assigned).is_some_and(|it| !script.sections[it].discards());
        let mut passed = disabled.clone();
        let all = std::iter::successors(Some(sections[id]), |earlier| {
            passed[output_of(earlier)?] = true;
            Some(Assigned { keep: earlier.keep, ..match_file(inputs.sections[id].file, &passed, Some(id))[0] })
        });
        let all: Vec<_> = all.take_while(is_placed).collect();
        matches.extend((all.len() > 1).then_some((id, all)));
    }
    Assignments { sections, disabled, matches }
}
