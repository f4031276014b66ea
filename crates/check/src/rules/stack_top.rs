//! Whether a stack pointer is a good one: in RAM, aligned, and clear of data. The proof asks the same of the stack
//! pointers that it sees.

use barelink_chips::MemoryKind;
use barelink_diag::Diagnostic;
use barelink_diag::catalog::boot::{BAD_STACK, BOOT_ROM_RULE};
use barelink_image::{RunAddress, Symbol};

use crate::memory_map::{Medium, run_range};
use crate::program::Program;
use crate::wording::{hex, span};
use crate::{Finding, names};

/// An array that serves as a stack is entered within this many bytes of its end.
const TOP_SLACK: u64 = 64;
const SMALLEST_STACK: u64 = 128;
/// Chip data can miss a whole bank. An address this near to a listed one is no other bank, but past its end.
const BANK_SPACING: u64 = 1 << 20;

pub fn check(program: &Program, findings: &mut Vec<Finding>) {
    // With zero there, the reset handler may set the stack pointer itself. The proof sees whether it does.
    if let Some(top) = program.start().table().map(|table| table.words[0]).filter(|&top| top != 0) {
        let what = "the initial stack pointer";
        findings
            .extend(misplaced(program, top, what).or_else(|| misaligned(program, top, 8, what)).map(Finding::fault));
    }
}

fn about(program: &Program, top: u64, what: &str, problem: &str) -> Diagnostic {
    let message = format!("{what}, {}, {problem}", program.labelled_stack(top));
    program.at_label(Diagnostic::error(&BAD_STACK, message), program.stack_origin(top))
}

pub fn misaligned(program: &Program, top: u64, alignment: u64, what: &str) -> Option<Diagnostic> {
    (!top.is_multiple_of(alignment)).then(|| {
        about(program, top, what, &format!("is not a multiple of {alignment}"))
            .note("compiled code counts on that alignment, and misreads wide variable arguments without it")
            .help("round it down; a push lowers the pointer first, so the very end of RAM is valid")
    })
}

pub fn misplaced(program: &Program, top: u64, what: &str) -> Option<Diagnostic> {
    outside_ram(program, top, what)
        .or_else(|| inside_data(program, top, what))
        .or_else(|| at_wrong_end(program, top, what))
        .or_else(|| inside_iap(program, top, what))
}

pub fn outside_ram(program: &Program, top: u64, what: &str) -> Option<Diagnostic> {
    let pushed = top.wrapping_sub(1) & program.firmware.header.encoding.address_mask();
    let chip_ram = || program.chip.iter().flat_map(|chip| &chip.memory).filter(|it| it.kind != MemoryKind::Flash);
    if chip_ram().any(|memory| memory.range.contains(&pushed)) {
        return None;
    }
    let is_past_chip = chip_ram().any(|memory| pushed.wrapping_sub(memory.range.end) < BANK_SPACING);
    // Variables in a bank that the chip's data misses show that there is one.
    let is_by_unlisted_ram = || {
        let mut ram = program.map.areas.iter().filter(|area| area.medium == Some(Medium::Ram));
        ram.any(|area| pushed.wrapping_sub(area.range.end) < BANK_SPACING)
    };
    let is_outside = match program.map.area_at(pushed) {
        Some(area) => is_past_chip || area.medium == Some(Medium::Flash),
        // The Cortex-M architecture keeps these addresses for peripherals.
        None if program.firmware.regions.is_empty() && !is_past_chip && is_by_unlisted_ram() => false,
        None => program.map.is_bounded || program.is_cortex_m() && matches!(pushed >> 28, 4 | 5 | 0xa..),
    };
    if !is_outside {
        return None;
    }
    let mut diagnostic = about(program, top, what, "is not in RAM");
    let regions = program.firmware.regions.iter().filter(|it| program.map.medium_at(it.origin) == Some(Medium::Ram));
    if let Some(region) = regions.min_by_key(|region| region.end().abs_diff(top)) {
        diagnostic = diagnostic.note(format!("region `{}` is {}", region.name, span(&(region.origin..region.end()))));
    }
    if let Some((chip, ram)) = program.chip.zip(chip_ram().min_by_key(|memory| memory.range.end.abs_diff(top))) {
        diagnostic = diagnostic.note(format!("the {} has RAM at {}", chip.name, span(&ram.range)));
    }
    Some(diagnostic.help("derive it from the region, as in `ORIGIN(RAM) + LENGTH(RAM)`, and check that length"))
}

/// The variable that holds `address`, unless it is named as room for a stack.
pub fn variable_at<'p>(program: &Program<'p>, address: u64) -> Option<&'p Symbol<'p>> {
    program.firmware.section_at(RunAddress(address)).filter(|section| !names::is_scratch(section.name))?;
    let symbol = program.firmware.symbol_at(RunAddress(address))?;
    let is_room = names::is_stack(symbol.name) || names::is_scratch(symbol.name);
    (symbol.size > 0 && !is_room).then_some(symbol)
}

fn inside_data(program: &Program, top: u64, what: &str) -> Option<Diagnostic> {
    let variable = variable_at(program, top.checked_sub(1)?)?;
    let end = (variable.address() + variable.size).0;
    // A symbol for the stack at a variable's end shows that the script forgot to reserve room.
    let has_own_symbol = || program.labels(top, None).iter().any(|label| names::is_stack(label.as_bytes()));
    if end.wrapping_sub(top) <= TOP_SLACK && variable.size >= SMALLEST_STACK && !has_own_symbol() {
        return None;
    }
    let section = program.firmware.section_at(variable.address())?;
    let diagnostic = about(program, top, what, &format!("lies inside `{}`", section.name_text()));
    Some(
        (program.at_section(diagnostic, section))
            .note(format!(
                "the first push overwrites `{}`, {}",
                barelink_diag::demangle(variable.name),
                span(&(variable.address().0..end))
            ))
            .help("start the stack at the end of RAM, or reserve a section for it"),
    )
}

/// The pointer marks the bottom of the room that was reserved for it, just above other contents.
fn at_wrong_end(program: &Program, top: u64, what: &str) -> Option<Diagnostic> {
    let room = program.firmware.section_at(RunAddress(top)).filter(|section| section.run_address.0 == top)?;
    let below = (1..=TOP_SLACK).find_map(|gap| program.firmware.section_at(RunAddress(top.wrapping_sub(gap))))?;
    let holds_variables = names::is_data(below.name) || names::is_zeroed(below.name);
    // Several stacks may lie in a row, and the first may be an array at the end of `.bss`.
    let holds_stack =
        || program.symbols().iter().any(|it| run_range(below).contains(&it.value) && names::is_stack(it.name));
    (names::is_stack(room.name) && holds_variables && !holds_stack()).then(|| {
        let diagnostic = about(program, top, what, &format!("is at the bottom of `{}`", room.name_text()));
        (program.at_section(diagnostic, room))
            .note(format!("a stack grows down, so it overwrites `{}`", below.name_text()))
            .help("define that symbol after the reserved room")
    })
}

fn inside_iap(program: &Program, top: u64, what: &str) -> Option<Diagnostic> {
    let ram = super::chip::iap_ram(program).filter(|ram| ram.contains(&top.wrapping_sub(1)))?;
    let message = format!("{what}, {}, is in the RAM that the ROM's flash routines overwrite", program.labelled(top));
    let diagnostic = program.at_label(Diagnostic::error(&BOOT_ROM_RULE, message), top);
    Some(
        diagnostic
            .note(format!("the program calls IAP, which uses {}", span(ram)))
            .help(format!("start the stack at {}", hex(ram.start))),
    )
}
