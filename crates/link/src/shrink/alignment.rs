//! Alignment that the plain link has without anybody asking for it.
//!
//! Many scripts set `_sidata` or `_edata` with no `ALIGN`, and their start-up code copies words. That works for as long
//! as the last input happens to end on a word, which packing would spoil. Byte arrays that are read as words are alike.

use super::survey::Survey;
use super::work::{Trial, Work};
use crate::ids::{OutputId, SectionId};
use crate::plan::{Part, Traits};

/// What a stack or a heap that follows zeroed data may need. There it costs no flash.
const STACK_ALIGNMENT: u64 = 16;

/// Lists of inputs with no statement between them.
struct Stretch {
    output: OutputId,
    last_part: usize,
    /// The first and the last input that take space.
    ends: [SectionId; 2],
    /// Otherwise it is a table, which padding would lengthen.
    has_ordinary_input: bool,
}

pub fn keep(work: &mut Work, facts: &Survey, plain: &Trial) {
    keep_for_bounds(work, facts, plain);
    keep_for_arrays(work, facts, plain);
}

fn keep_for_bounds(work: &mut Work, facts: &Survey, plain: &Trial) {
    let (stretches, word) = (stretches(work, facts, plain), work.loaded.format.encoding().word_size() as u64);
    for (index, stretch) in stretches.iter().enumerate().filter(|entry| entry.1.has_ordinary_input) {
        let (last, next) = (stretch.ends[1], stretches.get(index + 1).map(|next| next.ends[0]));
        // Neighbouring orphans have no symbol between them.
        if next.is_some_and(|next| facts[next].zone.is_some() && facts[next].zone == facts[last].zone) {
            continue;
        }
        let placed = &plain.layout.outputs[stretch.output];
        let own = if placed.traits.has(Traits::CONTENTS) { word } else { STACK_ALIGNMENT };
        // A gap before the next input would part it from the symbol that marks its start.
        let wanted = next.map_or(own, |next| own.max(work.section(next).alignment()));
        let kept = 1 << (placed.marks[stretch.last_part].end | wanted).trailing_zeros();
        work.loaded.shrunk.end_alignments.insert((stretch.output, stretch.last_part), kept);
    }
}

fn stretches(work: &Work, facts: &Survey, plain: &Trial) -> Vec<Stretch> {
    let (view, mut all) = (work.view(plain), Vec::new());
    for output in work.plan.ordered().filter(|&id| work.plan.outputs[id].traits.has(Traits::ALLOCATED)) {
        let mut passed = 0;
        for parts in
            work.plan.outputs[output].parts.chunk_by(|a, b| matches!([a, b], [Part::Inputs(..), Part::Inputs(..)]))
        {
            passed += parts.len();
            let inputs = || parts.iter().flat_map(|part| view.layout.inputs_of(part)).filter(|&&id| view.size(id) > 0);
            if let (Some(&first), Some(&last)) = (inputs().next(), inputs().next_back()) {
                let has_ordinary_input = inputs().any(|&id| facts[id].is_ordinary);
                all.push(Stretch { output, last_part: passed - 1, ends: [first, last], has_ordinary_input });
            }
        }
    }
    all
}

fn keep_for_arrays(work: &mut Work, facts: &Survey, plain: &Trial) {
    const WORD: u64 = 4;
    let is_words = |&id: &SectionId| {
        let (section, output) = (work.section(id), work.plan.output_of[id]);
        facts[id].is_open()
            && !facts[id].symbols.is_empty()
            && !section.is_code()
            && section.alignment() < WORD
            && (section.size | plain.layout.addresses[id]).is_multiple_of(WORD)
            && output.is_some_and(|output| plain.layout.outputs[output].alignment >= WORD)
    };
    for id in work.allocated().filter(is_words).collect::<Vec<_>>() {
        work.loaded.inputs.sections[id].alignment_log2 = WORD.ilog2() as u8;
    }
}
