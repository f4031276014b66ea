//! Will this image start? Static rules read it, and the proof runs it from reset to `main`.
//!
//! Invariants:
//! - A check answers pass, fault or unknown. What the image, the script and the chip do not settle is no fault.
//! - Rules judge addresses and behaviour. Names only excuse a section (`.noinit`), or word a message.
//! - The static rules read symbols and debug data only once something looks wrong, so a sound link pays little.

mod code;
mod memory_map;
mod names;
mod program;
mod proof;
mod report;
mod rules;
mod script;
pub mod stack;
mod start;
mod target;
mod wording;

use barelink_chips::Chip;
use barelink_diag::Result;
use barelink_image::Firmware;
use barelink_image::record::{LinkRecord, ScriptText};

use program::Program;
pub use report::{Finding, Gravity, Proof, Report, Verdict};
pub use script::Script;

/// An image, and whatever else is known about it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub firmware: &'a Firmware<'a>,
    pub chip: Option<&'a Chip>,
    pub record: Option<&'a dyn LinkRecord>,
    pub script: Option<&'a dyn ScriptText>,
}

/// The rules that run on every link. An image that cannot be checked has no findings.
pub fn static_rules(subject: Subject) -> Vec<Finding> {
    Program::new(subject).map(|program| rules::apply(&program, false)).unwrap_or_default()
}

/// The static rules and the proof by execution, which runs to `until` or else to `main`.
pub fn check(subject: Subject, until: Option<&str>) -> Result<Report> {
    let program = Program::new(subject)?;
    let goal = proof::Goal::find(&program, until)?;
    let mut findings = rules::apply(&program, true);
    let proof = proof::run(&program, &goal, &mut findings);
    Ok(Report { findings, proof })
}

/// The core of `chip` that runs this image, with whatever the chip's data leaves open. `None` if it has none.
pub fn core_for(chip: &Chip, firmware: &Firmware) -> Option<barelink_sim::Core> {
    target::of_chip(chip, &target::of_image(firmware))
}

/// Where a Cortex-M image's vector table is stored.
pub fn vector_table<'a>(chip: &'a Chip, firmware: &'a Firmware<'a>) -> Option<u64> {
    let program = Program::new(Subject { firmware, chip: Some(chip), record: None, script: None }).ok()?;
    program.start().table().map(|table| table.load_address)
}
