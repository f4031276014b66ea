//! Groups output sections into segments, as `PHDRS` says or else by their addresses.

use barelink_diag::Result;
use barelink_image::elf::abi;
use barelink_script::ast;

use super::Placed;
use crate::bytes::text;
use crate::ids::OutputId;
use crate::input::{Machine, Made};
use crate::options::Paging;
use crate::plan::Traits;
use crate::view::View;

#[derive(Clone, Debug, Default)]
pub struct Segment {
    pub kind: abi::ProgramType,
    pub sections: Vec<OutputId>,
    /// `None` where they follow from the sections.
    pub flags: Option<u32>,
    pub load_address: Option<u64>,
    pub has_file_header: bool,
    pub has_program_headers: bool,
}

impl Segment {
    fn of(kind: abi::ProgramType, sections: impl IntoIterator<Item = OutputId>) -> Self {
        Self { kind, sections: sections.into_iter().collect(), ..Self::default() }
    }
}

pub fn build(view: &View) -> Result<Vec<Segment>> {
    if view.options.is_relocatable() {
        return Ok(Vec::new());
    }
    let outputs = &view.layout.outputs;
    let allocated: Vec<_> =
        view.plan.ordered().filter(|&id| outputs[id].is_present && outputs[id].traits.has(Traits::ALLOCATED)).collect();
    let mut segments =
        if view.loaded.script.segments.is_empty() { automatic(view, allocated.clone()) } else { declared(view)? };
    let extra = match view.loaded.format.machine {
        Machine::Arm => {
            allocated.iter().find(|&&id| view.plan.outputs[id].name == b".ARM.exidx").map(|&id| (abi::PT_ARM_EXIDX, id))
        }
        Machine::Rv32 | Machine::Rv64 => output_of(view, Made::Attributes).map(|id| (abi::PT_RISCV_ATTRIBUTES, id)),
    };
    if let Some((kind, id)) = extra.filter(|extra| segments.iter().all(|segment| segment.kind != extra.0)) {
        let leading = segments.iter().take_while(|segment| matches!(segment.kind, abi::PT_PHDR | abi::PT_INTERP));
        segments.insert(leading.count(), Segment::of(kind, [id]));
    }
    Ok(segments)
}

fn output_of(view: &View, made: Made) -> Option<OutputId> {
    view.plan.output_of[view.loaded.inputs.made(made)?].filter(|&id| view.layout.outputs[id].is_present)
}

fn declared(view: &View) -> Result<Vec<Segment>> {
    let (script, plan) = (&view.loaded.script, view.plan);
    let mut segments: Vec<_> = (script.segments.iter().zip(&view.layout.segment_values))
        .map(|(syntax, &(kind, load_address, flags))| Segment {
            kind: abi::ProgramType(kind as u32),
            sections: Vec::new(),
            flags: flags.map(|flags| flags as u32),
            load_address,
            has_file_header: syntax.file_header,
            has_program_headers: syntax.program_headers,
        })
        .collect();
    let loads = script.segments.iter().zip(&segments).filter(|entry| entry.1.kind == abi::PT_LOAD).map(|entry| entry.0);
    let has_headers = |segment: &&&ast::Segment| segment.file_header || segment.program_headers;
    if let Some(late) = loads.skip_while(has_headers).find(has_headers) {
        return Err(script.error(late.name.span, "only the first load segments can hold the ELF headers"));
    }
    // A section that names no segment is in those of the section before it, or of the first that names any.
    let mut names =
        plan.ordered().map(|id| plan.outputs[id].segments).find(|names| !names.is_empty()).unwrap_or_default();
    for id in plan.ordered() {
        let (own, placed) = (plan.outputs[id].segments, &view.layout.outputs[id]);
        if !own.is_empty() {
            names = own;
        }
        for name in names.iter().filter(|name| name.text != b"NONE" && placed.is_present) {
            let position = script.segments.iter().position(|segment| segment.name.text == name.text);
            let segment = &mut segments[position
                .ok_or_else(|| script.error(name.span, format!("`PHDRS` has no segment `{}`", text(name.text))))?];
            let is_inherited = own.is_empty();
            let is_loaded = placed.traits.has(Traits::ALLOCATED)
                && !(is_inherited && plan.outputs[id].syntax.kind == ast::SectionKind::NoLoad);
            if is_loaded && !(is_inherited && segment.kind == abi::PT_INTERP)
                || !is_inherited && segment.kind != abi::PT_LOAD
            {
                segment.sections.push(id);
            }
        }
    }
    for segment in segments.iter_mut().filter(|segment| segment.kind == abi::PT_LOAD) {
        segment.sections.sort_by_key(|&id| storage_order(&view.layout.outputs[id]));
    }
    Ok(segments)
}

fn storage_order(section: &Placed) -> impl Ord + use<> {
    let is_loaded = section.traits.has(Traits::LOADED);
    (
        section.load_address,
        section.address,
        !section.traits.has(Traits::LOADED | Traits::THREAD_LOCAL) && section.size > 0,
        if is_loaded { section.size } else { 0 },
    )
}

fn automatic(view: &View, mut sections: Vec<OutputId>) -> Vec<Segment> {
    let outputs = &view.layout.outputs;
    sections.sort_by_key(|&id| storage_order(&outputs[id]));
    let mut segments = Vec::new();
    if let Some(id) = output_of(view, Made::Interpreter).filter(|_| view.layout.reserves_headers()) {
        segments.push(Segment { has_program_headers: true, ..Segment::of(abi::PT_PHDR, []) });
        segments.push(Segment::of(abi::PT_INTERP, [id]));
    }
    segments.extend(loads(view, &sections));
    segments.extend(output_of(view, Made::Dynamic).map(|id| Segment::of(abi::PT_DYNAMIC, [id])));
    let is_note = |id: OutputId| view.plan.outputs[id].kind(outputs[id].traits) == abi::SHT_NOTE;
    let continues = |a: &OutputId, b: &OutputId| {
        let (first, second) = (&outputs[*a], &outputs[*b]);
        is_note(*a)
            && is_note(*b)
            && first.alignment == second.alignment
            && first.load_address + first.size == second.load_address
    };
    segments.extend(
        sections
            .chunk_by(continues)
            .filter(|run| is_note(run[0]))
            .map(|run| Segment::of(abi::PT_NOTE, run.iter().copied())),
    );
    let thread_local =
        Segment::of(abi::PT_TLS, sections.iter().copied().filter(|&id| outputs[id].traits.has(Traits::THREAD_LOCAL)));
    segments.extend(Some(thread_local).filter(|segment| !segment.sections.is_empty()));
    segments.extend(output_of(view, Made::EhFrameHeader).map(|id| Segment::of(abi::PT_GNU_EH_FRAME, [id])));
    let asked = view.loaded.inputs.files.iter().filter_map(|file| file.executable_stack).max();
    if let Some(executable) = view.options.executable_stack.or(asked).or(view.options.stack_size.map(|_| false)) {
        segments.push(Segment { flags: Some(6 | u32::from(executable)), ..Segment::of(abi::PT_GNU_STACK, []) });
    }
    segments
}

fn loads(view: &View, sections: &[OutputId]) -> Vec<Segment> {
    let outputs = &view.layout.outputs;
    let page = if view.options.paging == Paging::Paged { view.max_page_size() } else { 1 };
    let (mut segments, mut is_writable) = (Vec::<Segment>::new(), false);
    for &id in sections {
        let next = &outputs[id];
        let continues = segments.last().and_then(|segment| segment.sections.last()).is_some_and(|&last| {
            let last = &outputs[last];
            let end = last.load_address + if last.traits.is_thread_bss() { 0 } else { last.size };
            // The file would hold zeros for the space between, and a flasher would write them.
            let fills_reserved_space = !last.traits.has(Traits::LOADED | Traits::THREAD_LOCAL)
                && last.size > 0
                && next.traits.has(Traits::LOADED);
            let shares_page = page > 1 && end.0.wrapping_sub(1) / page == next.load_address.0 / page;
            let skips_page =
                end.0.div_ceil(page) < next.load_address.0 / page && next.load_address - end >= next.alignment;
            let turns_writable = page > 1 && !is_writable && !next.traits.has(Traits::READ_ONLY);
            next.address - last.address == next.load_address - last.load_address
                && next.load_address >= end
                && !fills_reserved_space
                && (shares_page || !(skips_page || turns_writable))
        });
        is_writable = (continues && is_writable) || !next.traits.has(Traits::READ_ONLY);
        match segments.last_mut().filter(|_| continues) {
            Some(segment) => segment.sections.push(id),
            None => segments.push(Segment::of(abi::PT_LOAD, [id])),
        }
    }
    // Unless the script left room for them, the headers would be loaded over whatever lies below the image.
    if let (Some(first), Some(size)) = (segments.first_mut(), view.layout.header_size) {
        let start = &outputs[first.sections[0]];
        let fits = page > 1
            && start.address.0 % page >= size
            && start.load_address.0 % page >= size
            && start.address.0 % page < size + start.alignment;
        (first.has_file_header, first.has_program_headers) = (fits, fits);
    }
    segments
}
