//! The bytes of the output sections: inputs copied and relocated, data statements, and fill.

use std::cell::RefCell;
use std::ops::Range;

use barelink_diag::Result;
use barelink_image::OutputFile;
use barelink_image::elf::abi;
use barelink_script::ast::Fill;

use super::file_layout::{FileLayout, has_contents};
use super::{relocations, write_at};
use crate::ids::{Id, SectionId};
use crate::input::{Made, Role};
use crate::parallel;
use crate::pieces::Edit;
use crate::plan::Part;
use crate::script::Item;
use crate::target::{Fault, Target};
use crate::view::View;

/// Small enough to stay in the cache and to touch few new pages; large enough that system calls do not count.
const BATCH_SIZE: u64 = 64 << 10;
/// A large link is written a cohort of neighbouring input sections at a time, whichever outputs they go to. Their
/// files' symbols and addresses then stay in the cache from one output section to the next.
const COHORT_SIZE: usize = 4096;

#[derive(Clone, Copy)]
enum Pattern {
    Bytes(&'static [u8]),
    Word([u8; 4]),
}

impl Pattern {
    fn of(fill: &'static Fill<'static>, value: u64) -> Self {
        if let Fill::Pattern(bytes) = fill { Self::Bytes(bytes) } else { Self::Word((value as u32).to_be_bytes()) }
    }

    fn bytes(&self) -> &[u8] {
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Word(bytes) => bytes,
        }
    }

    fn is_zero(&self) -> bool {
        self.bytes().iter().all(|&byte| byte == 0)
    }

    /// The pattern starts afresh in each gap. The buffer is zeroed already.
    fn fill(&self, gap: &mut [u8]) {
        if !gap.is_empty() && !self.is_zero() {
            gap.iter_mut().zip(self.bytes().iter().cycle()).for_each(|(byte, fill)| *byte = *fill);
        }
    }
}

enum Content<'c> {
    /// Input sections, the address where the piece starts, and what goes between them.
    Inputs(&'c [SectionId], u64, Pattern),
    Gap(Pattern),
    Number(u64),
    Text(&'static [u8]),
}

struct Stretch<'c> {
    offset: u64,
    size: u64,
    content: Content<'c>,
}

pub fn write(
    view: &View,
    target: &dyn Target,
    file: &FileLayout,
    threads: bool,
    output: &OutputFile,
) -> Result<Vec<Fault>> {
    thread_local! {
        static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
    }
    // The kernel takes a large file quicker in larger writes.
    let batch_size = (file.end / 32).clamp(BATCH_SIZE, 8 * BATCH_SIZE);
    let cohort = |stretch: &Stretch| match stretch.content {
        Content::Inputs([first, ..], ..) if view.loaded.inputs.is_large() => first.index() / COHORT_SIZE,
        _ => 0,
    };
    let mut stretches = divide(view, file);
    stretches.sort_by_key(|stretch| stretch.offset);
    output.reserve(file.end, stretches.iter().map(|stretch| stretch.size).sum());
    let (mut batches, mut rest) = (Vec::new(), &stretches[..]);
    while let [first, later @ ..] = rest {
        let fits =
            |next: &&Stretch| next.offset + next.size <= first.offset + batch_size && cohort(next) == cohort(first);
        batches.extend(rest.split_off(..=later.iter().take_while(fits).count()));
    }
    batches.sort_by_key(|batch| cohort(&batch[0]));
    let faults = parallel::map(&batches, threads, |batch| {
        BUFFER.with_borrow_mut(|buffer| {
            let (start, mut faults) = (batch[0].offset, Vec::new());
            let end = batch.iter().map(|stretch| stretch.offset + stretch.size).max().unwrap_or(start);
            buffer.clear();
            buffer.resize((end - start) as usize, 0);
            for stretch in *batch {
                render(
                    view,
                    target,
                    &stretch.content,
                    &mut buffer[(stretch.offset - start) as usize..][..stretch.size as usize],
                    &mut faults,
                );
            }
            write_at(output, start, buffer).map(|()| faults)
        })
    });
    Ok(faults.into_iter().collect::<Result<Vec<_>>>()?.concat())
}

/// Cuts the sections into stretches of about a batch. Zero gaps have none, and so cost nothing.
fn divide<'c>(view: &View<'c>, file: &FileLayout) -> Vec<Stretch<'c>> {
    let mut stretches = Vec::new();
    for &id in file.sections.iter().filter(|&&id| has_contents(view, id)) {
        let (output, placed) = (&view.plan.outputs[id], &view.layout.outputs[id]);
        let mut pattern =
            output.syntax.trailer.fill.as_ref().map_or(Pattern::Bytes(&[]), |fill| Pattern::of(fill, placed.fill));
        let mut add = |start: u64, end: u64, content| {
            stretches.push(Stretch {
                offset: file.offsets[id] + start.wrapping_sub(placed.address.0),
                size: end.wrapping_sub(start),
                content,
            });
        };
        for (part, mark) in output.parts.iter().zip(&placed.marks) {
            match *part {
                Part::Statement(Item::Fill(fill)) => pattern = Pattern::of(fill, mark.value),
                Part::Statement(Item::Data { .. }) => add(mark.start, mark.end, Content::Number(mark.value)),
                Part::Statement(Item::Text(bytes)) => add(mark.start, mark.end, Content::Text(bytes)),
                Part::Statement(_) => add_gap(mark.start..mark.end, pattern, &mut add),
                Part::Inputs(..) => add_inputs(view, view.layout.inputs_of(part), mark.start, pattern, &mut add),
            }
        }
    }
    stretches
}

fn add_gap<'c>(gap: Range<u64>, pattern: Pattern, add: &mut impl FnMut(u64, u64, Content<'c>)) {
    if !pattern.is_zero() {
        let step = BATCH_SIZE.next_multiple_of(pattern.bytes().len() as u64);
        for start in gap.clone().step_by(step as usize) {
            add(start, gap.end.min(start.saturating_add(step)), Content::Gap(pattern));
        }
    }
}

/// A wide alignment or a large zeroed input gets no buffer: either can be any size, however small its file.
fn add_inputs<'c>(
    view: &View,
    mut rest: &'c [SectionId],
    mut start: u64,
    pattern: Pattern,
    add: &mut impl FnMut(u64, u64, Content<'c>),
) {
    let is_hollow =
        |id: SectionId| view.size(id) > BATCH_SIZE && view.loaded.inputs.sections[id].kind == abi::SHT_NOBITS;
    let has_cohorts = view.loaded.inputs.is_large() && rest.is_sorted();
    while let [first, later @ ..] = rest {
        let address = view.layout.addresses[*first];
        if address.wrapping_sub(start) > BATCH_SIZE || is_hollow(*first) {
            add_gap(start..address, pattern, add);
            start = address;
        }
        if is_hollow(*first) {
            (rest, start) = (later, view.end_of(*first));
            continue;
        }
        let is_near = |&input: &SectionId| {
            view.layout.addresses[input].wrapping_sub(start) < BATCH_SIZE / 2
                && (!has_cohorts || input.index() / COHORT_SIZE == first.index() / COHORT_SIZE)
        };
        let near = rest.partition_point(is_near).max(1);
        let count = near - usize::from(is_hollow(rest[near - 1]));
        let end = view.end_of(rest[count - 1]);
        add(start, end, Content::Inputs(&rest[..count], start, pattern));
        (rest, start) = (&rest[count..], end);
    }
}

fn render(view: &View, target: &dyn Target, content: &Content, out: &mut [u8], faults: &mut Vec<Fault>) {
    let (inputs, start, pattern) = match content {
        Content::Inputs(inputs, start, pattern) => (inputs, *start, pattern),
        Content::Gap(pattern) => return pattern.fill(out),
        Content::Number(value) => return view.loaded.format.encoding().store(out, *value),
        Content::Text(bytes) => return out.copy_from_slice(bytes),
    };
    view.warm(inputs, |id, section| match view.shapes.edit(id) {
        Some(Edit { contents: Some(_), .. }) => [&[]; 2],
        _ => [section.data, section.relocations().bytes],
    });
    let mut filled = 0;
    for &id in *inputs {
        let trailer = view
            .shapes
            .edit(id)
            .and_then(|edit| edit.trailer)
            .map(|trailer| (view.layout.trailers[&id], trailer.size, true));
        for (address, size, is_trailer) in
            [(view.layout.addresses[id], view.size(id), false)].into_iter().chain(trailer)
        {
            let at = address.wrapping_sub(start) as usize;
            pattern.fill(&mut out[filled..at]);
            filled = at + size as usize;
            if is_trailer {
                target.write_trailer(view, id, &mut out[at..filled])
            } else {
                render_input(view, target, id, &mut out[at..filled], faults)
            }
        }
    }
}

pub fn render_input(view: &View, target: &dyn Target, id: SectionId, out: &mut [u8], faults: &mut Vec<Fault>) {
    let section = &view.loaded.inputs.sections[id];
    match view.shapes.edit(id) {
        Some(edit) => edit.copy(section.data, out),
        None => out[..section.data.len()].copy_from_slice(section.data),
    }
    if view.options.is_relocatable() {
        relocations::rebase_addends(view, target, id, out, faults);
    } else if !section.relocations().is_empty() || section.is_code() {
        target.relocate(view, id, out, faults);
    }
    crate::shrink::finish(view, target, id, out, faults);
    match section.role {
        Role::EhFrame => view.frames.finish(view, id, out),
        Role::Made(Made::EhFrameHeader) => view.frames.write_header(view, view.layout.addresses[id], out),
        Role::Made(made) => view.tables.write(view, target, made, out),
        _ if is_reversed(view, id) => {
            out.reverse();
            out.chunks_mut(view.loaded.format.encoding().word_size()).for_each(<[u8]>::reverse);
        }
        _ => {}
    }
}

/// `.ctors` runs from its end and `.init_array` from its start, so one placed in the other is turned around.
fn is_reversed(view: &View, id: SectionId) -> bool {
    let Some([b'.', b'c' | b'd', b't', b'o', b'r', b's', rest @ ..]) = Some(view.loaded.inputs.sections[id].name)
    else {
        return false;
    };
    let is_array = |output| matches!(view.plan.outputs[output].name, b".init_array" | b".fini_array");
    matches!(rest, [] | [b'.', ..]) && !view.options.is_relocatable() && view.plan.output_of[id].is_some_and(is_array)
}
