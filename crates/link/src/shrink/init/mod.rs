//! `__barelink_init_memory`: the routine and the table that copy `.data` and clear `.bss`, for start-up code that
//! calls it. Under `--shrink`, data is stored compressed where that makes the image smaller.
//!
//! The section holds the routine, then the table in 32-bit words, then the packed bytes. If anything is packed, the
//! table starts with a source and a destination for each such section, and a zero. Then come a size, a destination and
//! a source for each span, and a zero. A span without a source is cleared.

mod compress;
mod packing;
mod routine;

use std::ops::Range;

use barelink_diag::catalog::link::UNSUPPORTED;
use barelink_diag::{Diagnostic, Result};
use barelink_image::elf::abi;
use barelink_script::ast::{Expr, UnaryOp};

pub use compress::compress;

use super::Label;
use super::work::{Work, made};
use crate::bytes::text;
use crate::ids::{OutputId, SectionId};
use crate::input::{Flags, Machine, Relocation};
use crate::load::Loaded;
use crate::options::Options;
use crate::plan::{Output, Part, Traits};
use crate::script::Item;
use crate::symbols::{Definition, Site};
use crate::target::{Fault, FaultKind, RISCV_COMPRESSED, Target};
use crate::view::View;
use routine::Routine;

const SYMBOL: &[u8] = b"__barelink_init_memory";

pub struct Init {
    pub section: SectionId,
    routine: Routine,
    packed: Vec<OutputId>,
    copied: Vec<OutputId>,
    /// Ranges of an output section's parts.
    cleared: Vec<(OutputId, Range<usize>)>,
}

/// Defines the routine if the program needs it, so that the script's rules can place it.
pub fn supply(options: &Options, loaded: &mut Loaded) {
    let is_wanted = |&id: &_| {
        let symbol = &loaded.symbols[id];
        !symbol.is_defined() && (symbol.is_needed || options.shrink.is_on) && !options.is_relocatable()
    };
    let Some(symbol) = loaded.symbols.find(SYMBOL).filter(is_wanted) else { return };
    let user = loaded.symbols[symbol].file;
    let (file, thumb) = (user.unwrap_or(loaded.inputs.host()), loaded.format.machine == Machine::Arm);
    let section = made(file, b".text", Flags::ALLOC | Flags::CODE, 4, vec![0; 4]);
    let section = loaded.inputs.attach(section);
    loaded.symbols.all[symbol].own = Definition { site: Site::Section(section), value: 0, kind: abi::STT_FUNC, thumb };
    let routine = match loaded.inputs.files[file].elf_flags & RISCV_COMPRESSED {
        _ if thumb => routine::THUMB,
        0 => routine::RISCV,
        _ => routine::RISCV_COMPRESSED,
    };
    loaded.shrunk.init = Some(Init { section, routine, packed: Vec::new(), copied: Vec::new(), cleared: Vec::new() });
}

/// Decides what is copied and cleared.
pub fn plan(work: &mut Work) -> Result<()> {
    let Some(home) = work.loaded.shrunk.init.as_ref().and_then(|init| work.plan.output_of[init.section]) else {
        return Ok(());
    };
    let trial = work.fresh_trial()?;
    let is_moved = |id: OutputId| trial.layout.outputs[id].load_address.0 != trial.layout.outputs[id].address.0;
    let refuse = |why: String| Err(Diagnostic::error(&UNSUPPORTED, format!("`{}` {why}", text(SYMBOL))));
    if work.loaded.format.big_endian {
        return refuse("is supplied only for little-endian targets".into());
    } else if is_moved(home) {
        return refuse(format!(
            "is placed in `{}`, which it would have to copy first",
            text(work.plan.outputs[home].name)
        ))
        .map_err(|error| error.help("let the `.text` section of the calling object run where it is stored"));
    }
    let (mut copied, mut cleared) = (Vec::new(), Vec::new());
    for id in work.plan.ordered().filter(|&id| trial.layout.outputs[id].size > 0) {
        let (output, traits) = (&work.plan.outputs[id], trial.layout.outputs[id].traits);
        if !traits.has(Traits::ALLOCATED) || output.overlay.is_some() || traits.is_thread_bss() {
            continue;
        } else if traits.has(Traits::CONTENTS) {
            copied.extend(is_moved(id).then_some(id));
        } else {
            cleared.extend(parts_to_clear(work, output).into_iter().map(|parts| (id, parts)));
        }
    }
    change(work, 0, |init| (init.copied, init.cleared) = (copied, cleared));
    work.target.restart();
    Ok(())
}

/// Edits the plan, and gives the section room for it and for `packed_size` bytes.
fn change(work: &mut Work, packed_size: usize, edit: impl FnOnce(&mut Init)) {
    let (is_arm, Loaded { shrunk, inputs, symbols, .. }) = (work.is_arm(), &mut *work.loaded);
    let Some(init) = &mut shrunk.init else { return };
    edit(init);
    let (id, table) = (init.section, init.table_offset(is_arm));
    let size = table + 4 * init.table_words() + packed_size.next_multiple_of(4);
    inputs.sections[id] = inputs.sections[id].clone().with_data(vec![0; size].leak());
    symbols.find(SYMBOL).into_iter().for_each(|symbol| symbols.all[symbol].size = size as u64);
    shrunk.labels.retain(|label| label.section != id);
    shrunk
        .labels
        .extend([Label::marker(if is_arm { b"$t" } else { b"$x" }, id, 0), Label::marker(b"$d", id, table as u64)]);
}

/// In a section that takes `.bss`, everything but what is named or reserved to be left alone.
fn parts_to_clear(work: &Work, output: &Output) -> Vec<Range<usize>> {
    let is_spared = |name: &[u8]| {
        let words = ["noinit", "no_init", "uninit", "persist", "preserve", "stack", "heap"];
        words.iter().any(|word| memchr::memmem::find(&name.to_ascii_lowercase(), word.as_bytes()).is_some())
    };
    let is_bss = |name: &[u8]| {
        let name = name.strip_suffix(b"*").unwrap_or(name);
        matches!(name.strip_suffix(b".").unwrap_or(name), b".bss" | b".sbss" | b"COMMON")
    };
    let globs = |rule| work.loaded.script.rules[rule].syntax.patterns.iter().map(|pattern| pattern.glob);
    let takes_bss = |part: &Part| match *part {
        Part::Inputs(Some(rule), _) => globs(rule).any(is_bss),
        Part::Inputs(None, _) => [&b".bss"[..], b".sbss"].iter().any(|stem| output.name.starts_with(stem)),
        Part::Statement(_) => false,
    };
    if !output.parts.iter().any(takes_bss)
        || (!output.is_orphan && is_spared(output.name) && !is_bss(output.name) && !output.name.ends_with(b"bss"))
    {
        return Vec::new();
    }
    let is_cleared = |part: &Part| match *part {
        Part::Inputs(Some(rule), ref range) => range.is_empty() || takes_bss(part) || !globs(rule).any(is_spared),
        Part::Statement(Item::Assign(id)) => {
            let assignment = work.loaded.script.assignments[id].syntax;
            !assignment.moves_dot() || matches!(assignment.value, Expr::Unary(UnaryOp::Align, _))
        }
        _ => true,
    };
    let (mut ranges, mut start) = (Vec::new(), 0);
    for run in output.parts.chunk_by(|a, b| is_cleared(a) == is_cleared(b)) {
        let has_inputs = run.iter().any(|part| matches!(part, Part::Inputs(_, range) if !range.is_empty()));
        ranges.extend((is_cleared(&run[0]) && has_inputs).then_some(start..start + run.len()));
        start += run.len();
    }
    ranges
}

/// The bytes of an output section.
fn render(view: &View, target: &dyn Target, output: OutputId, faults: &mut Vec<Fault>) -> Vec<u8> {
    let placed = &view.layout.outputs[output];
    let mut bytes = vec![0; placed.size as usize];
    for id in view.inputs_of(output) {
        let out =
            &mut bytes[view.layout.addresses[id].wrapping_sub(placed.address.0) as usize..][..view.size(id) as usize];
        crate::write::render_input(view, target, id, out, faults);
    }
    bytes
}

impl Init {
    fn code(&self) -> impl Iterator<Item = u16> {
        self.routine.unpack.iter().filter(|_| !self.packed.is_empty()).chain(self.routine.fill).copied()
    }

    fn table_offset(&self, is_arm: bool) -> usize {
        (2 * self.code().count() + if is_arm { 2 } else { 8 }).next_multiple_of(4)
    }

    fn table_words(&self) -> usize {
        2 * self.packed.len() + usize::from(!self.packed.is_empty()) + 3 * (self.copied.len() + self.cleared.len()) + 1
    }

    pub fn write(&self, view: &View, target: &dyn Target, out: &mut [u8], faults: &mut Vec<Fault>) {
        let (machine, start) = (view.loaded.format.machine, view.layout.addresses[self.section]);
        let table = self.table_offset(machine == Machine::Arm);
        let (mut bytes, base) = match machine {
            // adr r0, table
            Machine::Arm => ((0xa000 | (table as u16 / 4 - 1)).to_le_bytes().to_vec(), 0),
            // auipc t1, 0; addi a0, t1, table
            _ => ([0x317, 0x3_0513 | (table as u32) << 20].map(u32::to_le_bytes).concat(), start),
        };
        bytes.extend(self.code().flat_map(u16::to_le_bytes));
        bytes.resize(table, 0);

        let (mut words, mut streams) = (Vec::new(), Vec::new());
        let first_stream = start.wrapping_add((table + 4 * self.table_words()) as u64);
        for &id in &self.packed {
            let source = first_stream.wrapping_add(streams.len() as u64);
            words.extend([source, view.layout.outputs[id].address.0].map(|address| address.wrapping_sub(base)));
            streams.extend(packing::pack(&render(view, target, id, faults)));
        }
        words.extend((!self.packed.is_empty()).then_some(0));
        let copies = self.copied.iter().map(|&id| &view.layout.outputs[id]);
        let copies = copies.map(|it| [it.size, it.address.0.wrapping_sub(base), it.load_address.0.wrapping_sub(base)]);
        let clears = self.cleared.iter().map(|(id, parts)| {
            let marks = &view.layout.outputs[*id].marks[parts.clone()];
            [marks[marks.len() - 1].end.wrapping_sub(marks[0].start), marks[0].start.wrapping_sub(base), 0]
        });
        words.extend(copies.chain(clears).filter(|span| span[0] > 0).flatten());
        words.resize(self.table_words(), 0);
        let reaches = machine != Machine::Rv64 || words.iter().all(|&word| i32::try_from(word as i64).is_ok());
        bytes.extend(words.into_iter().flat_map(|word| (word as u32).to_le_bytes()).chain(streams));
        match out.get_mut(..bytes.len()).filter(|_| reaches) {
            Some(out) => out.copy_from_slice(&bytes),
            None => faults.push(Fault {
                section: self.section,
                relocation: Relocation { offset: table as u64, kind: 0, symbol: 0, addend: 0 },
                kind: FaultKind::Unusable(
                    "stands for the table of `__barelink_init_memory`, which cannot describe this layout",
                ),
            }),
        }
    }
}
