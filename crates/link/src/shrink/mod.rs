//! `--shrink`: a smaller image that behaves the same.
//!
//! It runs between the plan and the layout, and speaks the link's own terms: pieces in the offset map, added sections,
//! and the order of the plan's inputs. Invariants:
//! - Whatever cannot be shown safe from relocations, symbols and decoded instructions is left alone: see [`survey`].
//! - An input offset keeps its meaning, so symbols, relocations and debug data follow through the one offset map.
//! - Debug data never influences the image.
//! - The savings are differences between real layouts.

mod alignment;
mod debug;
mod fold;
mod identity;
mod init;
mod order;
mod pack;
mod partition;
mod reach;
mod relocation;
mod riscv;
mod strings;
mod stubs;
mod summary;
mod survey;
mod technique;
mod unwind;
mod work;

use barelink_diag::catalog::general::USAGE;
use barelink_diag::{Diagnostic, Result};
use barelink_image::elf::abi;

pub use init::supply;
pub use riscv::Jump;
pub use technique::{Switches, Technique};
pub use work::Work;

use crate::bytes::{Bytes, Map};
use crate::ids::{OutputId, SectionId};
use crate::log::Log;
use crate::target::{Fault, Target};
use crate::view::View;
use work::Trial;

/// Bytes of RISC-V code whose rewriting repays starting threads.
const MUCH_CODE: u64 = 24 << 10;

/// What `--shrink` did. Without it, this is empty.
#[derive(Default)]
pub struct Shrunk {
    pub savings: Vec<(Technique, i64)>,
    pub folds: Vec<Fold>,
    labels: Vec<Label>,
    /// The RISC-V jumps that relaxation sizes and [`finish`] writes, in order of offset.
    jumps: Map<SectionId, Vec<Jump>>,
    /// Corrections to the debug and unwind data of code that was rewritten.
    patches: Map<SectionId, Vec<debug::Patch>>,
    /// For a part of an output section, the alignment that its end had in the plain link and keeps.
    pub end_alignments: Map<(OutputId, usize), u64>,
    /// gp points at constants, and the code that may run without it has lost its marks for relaxation.
    pub has_moved_gp: bool,
    init: Option<init::Init>,
    /// Counts the trial layouts, and the changes to code between them.
    edition: u32,
}

#[derive(Clone, Copy)]
pub struct Fold {
    pub section: SectionId,
    pub into: SectionId,
}

/// A local symbol in a section that was added.
struct Label {
    name: Bytes,
    section: SectionId,
    /// With the Thumb bit.
    offset: u64,
    /// A function fills its section.
    kind: abi::SymbolType,
}

impl Label {
    fn function(name: Bytes, section: SectionId, thumb: bool) -> Self {
        Self { name, section, offset: thumb.into(), kind: abi::STT_FUNC }
    }

    fn marker(name: Bytes, section: SectionId, offset: u64) -> Self {
        Self { name, section, offset, kind: abi::STT_NOTYPE }
    }
}

impl Shrunk {
    pub fn jumps(&self, id: SectionId) -> &[Jump] {
        self.jumps.get(&id).map_or(&[], Vec::as_slice)
    }

    pub fn labels(&self, view: &View) -> impl Iterator<Item = crate::target::Label> {
        let placed = self.labels.iter().filter(|label| view.plan.is_placed(label.section));
        placed.map(|&Label { name, section, offset, kind }| {
            let size = if kind == abi::STT_FUNC { view.size(section) } else { 0 };
            crate::target::Label {
                name,
                section,
                value: view.layout.addresses[section].wrapping_add(offset),
                size,
                kind,
            }
        })
    }
}

/// The latest trial, and what each technique has taken off.
struct Progress {
    trial: Trial,
    savings: Vec<(Technique, i64)>,
}

impl Progress {
    /// Runs a technique that is switched on. `step` returns whether the trial is out of date.
    fn run(
        &mut self,
        work: &mut Work,
        technique: Technique,
        step: impl FnOnce(&mut Work, &mut Trial) -> Result<bool>,
    ) -> Result<()> {
        if work.options.shrink.allows(technique) {
            let before = self.trial.flash;
            if step(work, &mut self.trial)? {
                work.update(&mut self.trial)?;
            }
            self.savings.push((technique, before.wrapping_sub(self.trial.flash) as i64));
        }
        Ok(())
    }
}

pub fn run(mut work: Work, log: &mut Log) -> Result<()> {
    let (options, work) = (work.options, &mut work);
    init::plan(work)?;
    // Builds pass the same flags to their partial links, where there is nothing to do yet.
    if !options.shrink.is_on || options.is_relocatable() {
        return Ok(());
    }
    if options.emit_relocations {
        return Err(Diagnostic::error(&USAGE, "--shrink cannot be combined with --emit-relocs")
            .help("the relocations of the inputs do not describe rewritten code; leave one of the two out"));
    }
    // The layouts that follow are each worth sharing out, in a link that alone would not be.
    let code: u64 = work.code().map(|id| work.section(id).size).sum();
    crate::parallel::threads(!work.is_arm() && code > MUCH_CODE);
    let mut progress = Progress { trial: work.fresh_trial()?, savings: Vec::new() };
    let before = progress.trial.flash;
    let facts = &mut survey::survey(work, before);
    alignment::keep(work, facts, &progress.trial);
    let mut dropped_frames = None;
    progress.run(work, Technique::Unwind, |work, _| {
        dropped_frames = unwind::drop_unused(work)?;
        Ok(dropped_frames.is_some())
    })?;
    if !work.is_arm() {
        riscv::precautions::align_handlers(work, facts);
    }
    progress.run(work, Technique::Strings, |work, trial| strings::pool(work, facts, trial).map(|()| false))?;
    progress.run(work, Technique::Fold, |work, _| Ok(fold::fold(work, facts)))?;
    progress.run(work, Technique::Order, |work, trial| Ok(order::order(work, facts, trial)))?;
    let bodies = if work.is_arm() { Vec::new() } else { riscv::shrink(work, facts, &mut progress)? };
    let mut unpacked = Vec::new();
    if work.loaded.shrunk.init.is_some() {
        progress.run(work, Technique::Compress, |work, trial| {
            unpacked = init::compress(work, trial)?;
            Ok(false)
        })?;
    }

    let Progress { trial, savings } = progress;
    work.loaded.shrunk.savings = savings;
    log.stdout.extend(summary::table(&work.loaded.shrunk.savings, before).bytes());
    let record = summary::record(work, facts, &trial, unpacked);
    debug::mend(work, &trial, &dropped_frames.unwrap_or_default(), &bodies);
    work.add_unloaded(record);
    work.hand_over(trial);
    Ok(())
}

/// Completes a section whose bytes are copied and relocated.
#[inline]
pub fn finish(view: &View, target: &dyn Target, id: SectionId, out: &mut [u8], faults: &mut Vec<Fault>) {
    let shrunk = &view.loaded.shrunk;
    if view.options.shrink.is_on {
        shrunk.jumps(id).iter().for_each(|jump| jump.write(view, id, out, faults));
        shrunk.patches.get(&id).into_iter().flatten().for_each(|patch| patch.apply(view, id, out));
    }
    if let Some(init) = shrunk.init.as_ref().filter(|init| init.section == id) {
        init.write(view, target, out, faults);
    }
}
